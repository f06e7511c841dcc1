#include "collector/sampling/code_category.hpp"

#include <span>

namespace mpitally::sampling {
namespace {

// Names with a space after each. A final * stands for any ending.
struct Family {
  CodeCategory category;
  std::string_view names;
};

// A file's name counts up to its first dot or hyphen.
constexpr Family libraries[] = {
    {CodeCategory::mpi,
     "libmpi libmpi_* libmpich* libmpifort* libmpicxx libopen mca_* libmca_* libompi* libpmi* "
     "libucp libuct* libucs libucm libucc* libfabric libpsm* libibverbs librdmacm libmlx* "
     "libhcoll libsharp* libxpmem libcxi libefa libugni libportals libevent_core "
     "libevent_pthreads libhwloc "},
    {CodeCategory::openmp, "libgomp libomp libiomp5 libnvomp libcraymp libxlsmp "},
    {CodeCategory::maths,
     "libm libmvec libquadmath libblas* libcblas libopenblas* libscipy_openblas* libflexiblas* "
     "libblis* libflame libatlas libsatlas libtatlas liblapack* libscalapack* libmkl_* libfftw* "
     "libgsl* libsci_* libarmpl* libamath libamdlibm libalm libessl* libnvpl_* libsvml libimf "
     "libsleef* libxsmm* libelpa* libarpack libparpack libcublas* libcufft* librocblas "},
    {CodeCategory::other,
     "ld ld64 libc libc++* libstdc++ libgcc_s libpthread librt libdl libatomic libnuma libgfortran "
     "libifcore* libintlc libirc libflang* libnvf libjemalloc libtcmalloc* libmpitally "
     "libasan libtsan libubsan liblsan "},
};

constexpr Family functions[] = {
    {CodeCategory::mpi,
     "MPI_* PMPI_* MPID_* MPIDI_* MPIDIG_* MPIDU_* MPIR_* MPL_* ompi_* opal_* mca_* "},
    {CodeCategory::openmp, "GOMP_* gomp_* __kmp* "},
    {CodeCategory::maths,
     "mkl_* fftw_* fftwf_* cblas_* bli_* gsl_* __svml_* __libm_* __ieee754_* dgemm* sgemm* zgemm* "
     "cgemm* dgemv* dtrsm* ztrsm* "},
};

CodeCategory category_among(std::span<const Family> families, std::string_view name) {
  for (const Family& family : families) {
    for (std::string_view rest = family.names; !rest.empty();) {
      const std::string_view pattern = rest.substr(0, rest.find(' '));
      rest.remove_prefix(pattern.size() + 1);
      if (pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                 : name == pattern) {
        return family.category;
      }
    }
  }
  return CodeCategory::application;
}

}  // namespace

CodeCategory category_of_module(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  if (file.find(".so") == std::string_view::npos) return CodeCategory::application;
  return category_among(libraries, file.substr(0, file.find_first_of(".-")));
}

CodeCategory category_of_function(std::string_view name, bool file_holds_mpi) {
  // These libraries have no namespaces, classes or modules.
  if (name.find("::") != std::string_view::npos) return CodeCategory::application;
  const CodeCategory category = category_among(functions, name);
  return category == CodeCategory::mpi && !file_holds_mpi ? CodeCategory::application : category;
}

bool is_header(std::string_view file) {
  file.remove_prefix(file.rfind('/') + 1);
  const std::size_t dot = file.rfind('.');
  if (dot == std::string_view::npos) return true;  // as in <vector>
  const std::string_view type = file.substr(dot + 1);
  return type.starts_with('h') || type == "H" || type == "tcc" || type == "ipp" || type == "inl";
}

bool is_worth_naming(std::string_view inlined_function, std::string_view file) {
  return (file.empty() || !is_header(file)) && !inlined_function.empty() &&
         inlined_function != "[unknown]" &&
         inlined_function.find("operator()") == std::string_view::npos;
}

}  // namespace mpitally::sampling
