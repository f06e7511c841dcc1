# mpitally_require(FOUND WHAT PACKAGE [FOUND WHAT PACKAGE]...): unless each variable FOUND is true,
# stops and names all that is missing, with the Debian packages.
function(mpitally_require)
  set(needs ${ARGN})
  set(lines "")
  set(packages "")
  while(needs)
    list(POP_FRONT needs found what package)
    if(NOT ${found})
      string(APPEND lines "  ${what}\n")
      string(APPEND packages " ${package}")
    endif()
  endwhile()
  if(lines)
    message(FATAL_ERROR "mpitally needs\n${lines}On Debian and Ubuntu:\n  apt-get install${packages}")
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(Python3 3.6 QUIET COMPONENTS Interpreter)
find_package(Boost 1.66 QUIET CONFIG COMPONENTS program_options)
if(NOT Boost_FOUND)
  # RHEL's Boost has no BoostConfig.cmake.
  if(POLICY CMP0167)
    cmake_policy(SET CMP0167 OLD)
  endif()
  set(Boost_NO_BOOST_CMAKE ON)
  find_package(Boost 1.66 QUIET MODULE COMPONENTS program_options)
endif()
find_package(HDF5 QUIET COMPONENTS C)
find_package(ZLIB QUIET)
find_package(fmt QUIET)
find_package(nlohmann_json QUIET)
find_path(LIBPFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h)
find_library(LIBPFM_LIBRARY pfm)
if(LIBPFM_INCLUDE_DIR AND LIBPFM_LIBRARY)
  set(LIBPFM_FOUND TRUE)
endif()
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(LIBDW QUIET IMPORTED_TARGET libdw)
  pkg_check_modules(LIBELF QUIET IMPORTED_TARGET libelf)
  pkg_check_modules(HWLOC QUIET IMPORTED_TARGET hwloc>=2.1)
  pkg_check_modules(NETTLE QUIET IMPORTED_TARGET nettle>=3.4 nettle<4)
  pkg_check_modules(OTF2 QUIET IMPORTED_TARGET otf2>=3.0)
endif()

mpitally_require(
  Python3_FOUND "Python 3.6 or later, to generate its wrappers" python3
  PKG_CONFIG_FOUND pkg-config pkg-config
  Boost_FOUND "Boost 1.66 or later, with Program_options" "libboost-dev libboost-program-options-dev"
  HDF5_FOUND HDF5 libhdf5-dev
  ZLIB_FOUND zlib zlib1g-dev
  fmt_FOUND "{fmt}" libfmt-dev
  nlohmann_json_FOUND nlohmann/json nlohmann-json3-dev
  LIBPFM_FOUND libpfm4 libpfm4-dev
  HWLOC_FOUND "hwloc 2.1 or later" libhwloc-dev
  LIBDW_FOUND "libdw, of elfutils" libdw-dev
  LIBELF_FOUND "libelf, of elfutils" libelf-dev
  NETTLE_FOUND "Nettle 3, from 3.4" nettle-dev)

# The headers of a parallel HDF5 include mpi.h, though we use none of its parallel calls.
if(HDF5_IS_PARALLEL)
  find_package(MPI QUIET COMPONENTS C)
  mpitally_require(MPI_C_FOUND "the MPI of its parallel HDF5, or a serial HDF5" libhdf5-dev)
  target_link_libraries(HDF5::HDF5 INTERFACE MPI::MPI_C)
endif()

# A collector starts on each host of every job, and `mpitally exec` for each rank. Debian's shared HDF5
# would bring 30 more libraries with it, for reading from the web. From an archive, the linker takes
# only what is used.
option(MPITALLY_STATIC_HDF5 "Link the programs with HDF5's archive, if that works" ON)
set(MPITALLY_HDF5_ARCHIVE "")
string(REGEX MATCH "[^;]*/libhdf5\\.so" shared_hdf5 "${HDF5_C_LIBRARIES}")
if(MPITALLY_STATIC_HDF5 AND shared_hdf5)
  include(CheckCXXSourceCompiles)
  string(REGEX REPLACE "so$" "a" archive "${shared_hdf5}")
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_LIBRARIES "${archive}" HDF5::HDF5 ZLIB::ZLIB)
  check_cxx_source_compiles("#include <hdf5.h>\nint main() { return H5open(); }" HDF5_ARCHIVE_LINKS)
  unset(CMAKE_REQUIRED_LIBRARIES)
  unset(CMAKE_REQUIRED_QUIET)
  if(HDF5_ARCHIVE_LINKS)
    set(MPITALLY_HDF5_ARCHIVE "${archive}")
  endif()
endif()

if(nlohmann_json_VERSION VERSION_LESS 3.9)
  target_compile_definitions(nlohmann_json::nlohmann_json INTERFACE MPITALLY_SORTED_JSON)
endif()
# Asio would need Boost.System's library too.
if(Boost_VERSION_STRING VERSION_LESS 1.69)
  target_compile_definitions(Boost::headers INTERFACE BOOST_ERROR_CODE_HEADER_ONLY)
endif()
