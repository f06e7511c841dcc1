#include "collector/symbols/elf_file.hpp"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include <boost/crc.hpp>
#include <cstring>

namespace mpitally {
namespace {

constexpr char system_debug_folder[] = "/usr/lib/debug";
// Without a build id, only a checksum of the whole debug file shows that it is the right one.
constexpr std::size_t most_checksummed_bytes = 64 << 20;

std::string path_by_build_id(std::string_view id) {
  std::string digits;
  for (const char byte : id) {
    digits += "0123456789abcdef"[static_cast<unsigned char>(byte) >> 4];
    digits += "0123456789abcdef"[byte & 15];
  }
  return system_debug_folder + ("/.build-id/" + digits.insert(2, "/")) + ".debug";
}

bool has_checksum(std::string_view bytes, std::uint32_t expected) {
  if (bytes.size() > most_checksummed_bytes) return false;
  boost::crc_32_type sum;
  sum.process_bytes(bytes.data(), bytes.size());
  return sum.checksum() == expected;
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  auto file = std::make_unique<ElfFile>();
  // Opening a device or a pipe could block, or have effects.
  if (::stat(path.c_str(), &file->status_) != 0 || !S_ISREG(file->status_.st_mode)) return nullptr;
  file->descriptor_.reset(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file->descriptor_ || ::fstat(file->descriptor_.get(), &file->status_) != 0) return nullptr;
  elf_version(EV_CURRENT);
  file->elf_.reset(elf_begin(file->descriptor_.get(), ELF_C_READ_MMAP, nullptr));
  std::size_t segments = 0;
  if (elf_kind(file->elf()) != ELF_K_ELF || elf_getphdrnum(file->elf(), &segments) != 0) {
    return nullptr;
  }
  for (std::size_t index = 0; index < segments; ++index) {
    GElf_Phdr segment;
    if (gelf_getphdr(file->elf(), static_cast<int>(index), &segment) == nullptr) break;
    if (segment.p_type == PT_LOAD) file->loaded_.push_back(segment);
    if (segment.p_type == PT_GNU_EH_FRAME) file->unwind_table_ = segment.p_vaddr;
  }
  return file;
}

bool ElfFile::unchanged() const {
  struct stat now {};
  return ::fstat(descriptor_.get(), &now) == 0 && now.st_size == status_.st_size &&
         now.st_mtim.tv_sec == status_.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == status_.st_mtim.tv_nsec;
}

Elf_Scn* ElfFile::section_of_type(std::uint32_t type) const {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type) return section;
  }
  return nullptr;
}

Elf_Scn* ElfFile::section_named(std::string_view name) const {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf(), &names) != 0) return nullptr;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type == SHT_NOBITS) continue;
    const char* found = elf_strptr(elf(), names, header.sh_name);
    if (found != nullptr && found == name) return section;
  }
  return nullptr;
}

std::uint64_t ElfFile::compressed_debug_bytes() const {
  std::uint64_t total = 0;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf(), section)) != nullptr;) {
    GElf_Chdr header;
    if (gelf_getchdr(section, &header) != nullptr) total += header.ch_size;
  }
  return total;
}

bool ElfFile::needs_fortran_runtime() const {
  Elf_Scn* section = section_of_type(SHT_DYNAMIC);
  GElf_Shdr header;
  if (section == nullptr || gelf_getshdr(section, &header) == nullptr) return false;
  Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Dyn entry;
  for (int index = 0; gelf_getdyn(data, index, &entry) != nullptr; ++index) {
    if (entry.d_tag != DT_NEEDED) continue;
    const char* name = elf_strptr(elf(), header.sh_link, entry.d_un.d_val);
    for (const char* runtime : {"libgfortran", "libifcore", "libflang", "libnvf."}) {
      if (name != nullptr && std::string_view(name).starts_with(runtime)) return true;
    }
  }
  return false;
}

std::optional<std::uint64_t> ElfFile::address_of(std::uint64_t file_offset) const {
  for (const GElf_Phdr& segment : loaded_) {
    const std::uint64_t within = file_offset - segment.p_offset;
    if (within < segment.p_filesz) return segment.p_vaddr + within;
  }
  return std::nullopt;
}

std::string_view ElfFile::bytes() const {
  std::size_t size = 0;
  const char* data = elf_rawfile(elf(), &size);
  return {data, size};
}

std::optional<std::int32_t> ElfFile::word_at(std::uint64_t address) const {
  const std::string_view all = bytes();
  for (const GElf_Phdr& segment : loaded_) {
    const std::uint64_t within = address - segment.p_vaddr;
    const std::uint64_t at = segment.p_offset + within;
    if (within >= segment.p_filesz || at >= all.size() || all.size() - at < 4) continue;
    std::int32_t word = 0;
    std::memcpy(&word, all.data() + at, 4);
    return word;
  }
  return std::nullopt;
}

// .eh_frame_hdr is a version and three encodings, a pointer, a count, and then sorted pairs of a
// function's start and its frame description, both relative to the header. Linkers write one form.
std::optional<std::uint64_t> ElfFile::function_start(std::uint64_t address) const {
  constexpr std::int32_t usual_form = 1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 |
                                      DW_EH_PE_udata4 << 16 |
                                      (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24;
  if (!unwind_table_ || word_at(*unwind_table_) != usual_form) return std::nullopt;
  const std::uint64_t table = *unwind_table_;
  const auto relative = [&](std::uint64_t base, std::uint64_t at) {
    return base + static_cast<std::uint64_t>(std::int64_t{word_at(at).value_or(0)});
  };
  const std::uint64_t pairs = table + 12;
  std::uint64_t low = 0;
  for (std::uint64_t high = static_cast<std::uint32_t>(word_at(table + 8).value_or(0));
       low < high;) {
    const std::uint64_t middle = (low + high) / 2;
    if (relative(table, pairs + 8 * middle) <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == 0) return std::nullopt;
  const std::uint64_t start = relative(table, pairs + 8 * low - 8);
  // A description is a length, a link, the function's start and its size.
  const std::uint64_t description = relative(table, pairs + 8 * low - 4);
  if (relative(description + 8, description + 8) != start) return std::nullopt;
  if (address >= relative(start, description + 12)) return std::nullopt;
  return start;
}

std::string_view ElfFile::build_id() const {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf(), &id);
  if (size <= 0) return {};
  return {static_cast<const char*>(id), static_cast<std::size_t>(size)};
}

std::unique_ptr<ElfFile> ElfFile::open_debug_file(const std::string& own_path) const {
  const std::string_view id = build_id();
  std::vector<std::string> candidates;
  if (!id.empty()) candidates.push_back(path_by_build_id(id));
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(elf(), &checksum)) {
    const std::string folder = own_path.substr(0, own_path.rfind('/') + 1);
    for (const auto& place : {folder, folder + ".debug/", system_debug_folder + folder}) {
      if (place + link != own_path) candidates.push_back(place + link);
    }
  }
  for (const std::string& path : candidates) {
    auto file = open(path);
    if (file && (id.empty() ? has_checksum(file->bytes(), checksum) : file->build_id() == id)) {
      return file;
    }
  }
  return nullptr;
}

}  // namespace mpitally
