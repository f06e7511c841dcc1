#include "cli/launch/program.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "cli/launch/environment.hpp"
#include "libcore/system/file_descriptor.hpp"

namespace mpitally::launch {
namespace {

bool has_interpreter(Elf* elf) {
  GElf_Phdr segment;
  for (int index = 0; ::gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type == PT_INTERP) return true;
  }
  return false;
}

Words needed_libraries(Elf* elf) {
  Words names;
  for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (::gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNAMIC) continue;
    Elf_Data* data = ::elf_getdata(section, nullptr);
    GElf_Dyn entry;
    for (int index = 0; ::gelf_getdyn(data, index, &entry) != nullptr; ++index) {
      if (entry.d_tag != DT_NEEDED) continue;
      if (const char* name = ::elf_strptr(elf, header.sh_link, entry.d_un.d_val)) {
        names.emplace_back(name);
      }
    }
  }
  return names;
}

// A program may be dynamic and still have its MPI linked in.
bool contains_mpi(Elf* elf) {
  for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (::gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_SYMTAB) continue;
    Elf_Data* data = ::elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int index = 0; ::gelf_getsym(data, index, &symbol) != nullptr; ++index) {
      const char* name = ::elf_strptr(elf, header.sh_link, symbol.st_name);
      if (symbol.st_shndx == SHN_UNDEF || name == nullptr) continue;
      if (std::string_view(name).starts_with("PMPI_Init")) return true;
    }
  }
  return false;
}

bool needs_any(const Words& names, std::initializer_list<std::string_view> beginnings) {
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    return std::any_of(beginnings.begin(), beginnings.end(),
                       [&](std::string_view beginning) { return name.starts_with(beginning); });
  });
}

}  // namespace

Program Program::inspect(const std::string& word) {
  ::elf_version(EV_CURRENT);
  const FileDescriptor file(::open(find_program(word).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return {};
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(::elf_begin(file.get(), ELF_C_READ, nullptr),
                                                ::elf_end);
  if (!elf || ::elf_kind(elf.get()) != ELF_K_ELF) return {};

  const Words names = needed_libraries(elf.get());
  Program program;
  program.is_static = !has_interpreter(elf.get());
  program.uses_address_sanitizer = needs_any(names, {"libasan.", "libclang_rt.asan"});
  if (needs_any(names, {"libmpi.so.40", "libmpi_mpifh.", "libmpi_usempi"})) {
    program.family = Family::openmpi;
  } else if (needs_any(names, {"libmpi.so.12", "libmpich", "libmpifort."})) {
    program.family = Family::mpich;
  } else if (contains_mpi(elf.get())) {
    program.is_static = true;
  }
  return program;
}

std::string relink_advice(const std::string& word) {
  return word +
         " is statically linked, so its MPI calls cannot be intercepted; relink it against a "
         "shared MPI, with `pkg-config --libs mpitally-openmpi` or `mpitally-mpich`";
}

}  // namespace mpitally::launch
