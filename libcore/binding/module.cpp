#include "libcore/binding/module.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace mpitally::rank::binding {
namespace {

#ifdef __x86_64__
enum : std::uint32_t {
  call_relocation = R_X86_64_JUMP_SLOT,
  table_relocation = R_X86_64_GLOB_DAT,
  word_relocation = R_X86_64_64,
  copy_relocation = R_X86_64_COPY,
};
#else
enum : std::uint32_t {
  call_relocation = R_AARCH64_JUMP_SLOT,
  table_relocation = R_AARCH64_GLOB_DAT,
  word_relocation = R_AARCH64_ABS64,
  copy_relocation = R_AARCH64_COPY,
};
#endif

std::uint32_t gnu_hash_of(const char* name) {
  std::uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  return hash;
}

std::uint32_t old_hash_of(const char* name) {
  std::uint32_t hash = 0;
  for (; *name != '\0'; ++name) {
    hash = (hash << 4) + static_cast<unsigned char>(*name);
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

}  // namespace

Module::Module(const dl_phdr_info& loaded)
    : base_(loaded.dlpi_addr),
      path_(loaded.dlpi_name),
      file_name_(std::strrchr(path_, '/') != nullptr ? std::strrchr(path_, '/') + 1 : path_),
      segments_(loaded.dlpi_phdr, loaded.dlpi_phnum) {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_DYNAMIC) dynamic_ = at<const Elf64_Dyn>(segment.p_vaddr);
  }
  // All modules are read anew whenever one is loaded, so this takes one pass. The GNU tags that are
  // used here differ in their low bytes from each other and from the standard ones.
  std::array<std::uint64_t, 256> values{};
  for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    const Elf64_Sxword tag = entry->d_tag;
    if (tag < DT_NUM || tag == DT_GNU_HASH || (tag >= DT_VERSYM && tag <= DT_VERNEEDNUM))
      values[tag & 0xff] = entry->d_un.d_val;
  }
  const auto number = [&](Elf64_Sxword tag) { return values[tag & 0xff]; };
  // The loader has added the base to these, unless they are read-only.
  const auto table = [&]<class Entry>(const Entry*& start, Elf64_Sxword tag) {
    const std::uint64_t value = number(tag);
    start = value == 0 ? nullptr : at<const Entry>(value < base_ ? value : value - base_);
  };
  table(symbols_, DT_SYMTAB);
  table(names_, DT_STRTAB);
  table(versions_, DT_VERSYM);
  // The loader leaves these two as they are in the file.
  if (const std::uint64_t list = number(DT_VERDEF)) defined_versions_ = at<const char>(list);
  if (const std::uint64_t list = number(DT_VERNEED)) needed_versions_ = at<const char>(list);
  table(gnu_hash_, DT_GNU_HASH);
  table(old_hash_, DT_HASH);
  if (const std::uint64_t soname = number(DT_SONAME)) soname_ = names_ + soname;
  const Elf64_Rela* first = nullptr;
  table(first, DT_JMPREL);
  if (first != nullptr) call_relocations_ = {first, number(DT_PLTRELSZ) / sizeof *first};
  table(first, DT_RELA);
  // Those that name no symbol come first.
  if (first != nullptr)
    data_relocations_ = {first + number(DT_RELACOUNT), first + number(DT_RELASZ) / sizeof *first};
}

const Elf64_Phdr* Module::segment_of(const void* address, std::uint32_t type) const {
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - base_;
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == type && offset - segment.p_vaddr < segment.p_memsz) return &segment;
  }
  return nullptr;
}

bool Module::contains(const void* address) const {
  return segment_of(address, PT_LOAD) != nullptr;
}

bool Module::is_called(const char* needed) const {
  return std::strcmp(needed, soname_) == 0 || std::strcmp(needed, file_name_) == 0 ||
         std::strcmp(needed, path_) == 0;
}

bool Module::needs(const Module& other) const {
  bool found = false;
  for_each_needed([&](const char* needed) { found = found || other.is_called(needed); });
  return found;
}

bool Module::is_definition(std::uint32_t index, const char* name) const {
  constexpr Elf64_Half old_version = 0x8000;
  const Elf64_Sym& symbol = symbols_[index];
  return symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) != STT_TLS &&
         (versions_ == nullptr || (versions_[index] & old_version) == 0) &&
         std::strcmp(names_ + symbol.st_name, name) == 0;
}

const Elf64_Sym* Module::find(const char* name) const {
  if (gnu_hash_ != nullptr && gnu_hash_[0] != 0) {
    const std::size_t bucket_count = gnu_hash_[0], first = gnu_hash_[1], filter = gnu_hash_[2];
    const std::uint32_t* buckets = gnu_hash_ + 4 + 2 * filter;
    const std::uint32_t hash = gnu_hash_of(name);
    for (std::uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
      // Its lowest bit marks the end of a bucket.
      const std::uint32_t listed = buckets[bucket_count + index - first];
      if ((listed | 1) == (hash | 1) && is_definition(index, name)) return symbols_ + index;
      if ((listed & 1) != 0) break;
    }
  } else if (old_hash_ != nullptr && old_hash_[0] != 0) {
    const std::uint32_t* buckets = old_hash_ + 2;
    const std::uint32_t* chain = buckets + old_hash_[0];
    for (auto index = buckets[old_hash_of(name) % old_hash_[0]]; index != 0; index = chain[index]) {
      if (is_definition(index, name)) return symbols_ + index;
    }
  }
  return nullptr;
}

void* Module::definition(const char* name) const {
  const Elf64_Sym* symbol = find(name);
  if (symbol == nullptr) return nullptr;
  if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return at<void>(symbol->st_value);
  return at<void*(unsigned long)>(symbol->st_value)(::getauxval(AT_HWCAP));
}

std::string_view Module::version_of(const Elf64_Sym& symbol) const {
  const int number = versions_ != nullptr ? versions_[&symbol - symbols_] & 0x7fff : 0;
  if (number <= VER_NDX_GLOBAL) return {};
  // Each entry of these lists has the distance to the next.
  const auto after = [](const char* entry, Elf64_Word distance) {
    return distance != 0 ? entry + distance : nullptr;
  };
  for (const char* entry = defined_versions_; entry != nullptr;) {
    const auto& version = *reinterpret_cast<const Elf64_Verdef*>(entry);
    if (version.vd_ndx == number)
      return names_ + reinterpret_cast<const Elf64_Verdaux*>(entry + version.vd_aux)->vda_name;
    entry = after(entry, version.vd_next);
  }
  for (const char* entry = needed_versions_; entry != nullptr;) {
    const auto& library = *reinterpret_cast<const Elf64_Verneed*>(entry);
    for (const char* part = after(entry, library.vn_aux); part != nullptr;) {
      const auto& version = *reinterpret_cast<const Elf64_Vernaux*>(part);
      if ((version.vna_other & 0x7fff) == number) return names_ + version.vna_name;
      part = after(part, version.vna_next);
    }
    entry = after(entry, library.vn_next);
  }
  return {};
}

bool Module::read(const Elf64_Rela& relocation, Reference& reference) const {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  if (type == call_relocation) {
    reference.kind = Reference::Kind::call;
  } else if (type == table_relocation || type == word_relocation) {
    reference.kind = Reference::Kind::address;
  } else if (type == copy_relocation) {
    reference.kind = Reference::Kind::copy;
  } else {
    return false;
  }
  reference.symbol = symbols_ + ELF64_R_SYM(relocation.r_info);
  reference.name = names_ + reference.symbol->st_name;
  if (reference.name[0] == '_' && reference.name[1] == 'Z') return false;
  reference.place = at<void*>(relocation.r_offset);
  reference.addend = relocation.r_addend;
  reference.is_in_table = type == table_relocation;
  return true;
}

// Code reaches a slot by its distance from the end of the instruction. Every four bytes of code are
// tried as such a distance; a false match only leaves a reference out.
[[gnu::no_sanitize("address", "thread")]] std::span<Reference> Module::only_called(
    std::span<Reference> references) const {
#ifdef __x86_64__
  // A module with a linkage table has slots like these only for addresses that it takes.
  constexpr std::size_t few_calls = 16;
  constexpr std::size_t most_code_bytes = 32 << 20;
  if (references.empty() || call_relocations_.size() > few_calls) return {};
  const auto place_of = [](const Reference& each) {
    return reinterpret_cast<std::uintptr_t>(each.place);
  };
  const auto [first, last] = std::ranges::minmax_element(references, {}, place_of);
  const std::uintptr_t lowest = place_of(*first);
  const std::uintptr_t range = place_of(*last) - lowest;
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    if ((segment.p_flags & PF_R) == 0 || segment.p_filesz > most_code_bytes) return {};
    const auto* code = at<const unsigned char>(segment.p_vaddr);
    for (std::size_t end = 6; end <= segment.p_filesz; ++end) {
      std::int32_t distance = 0;
      std::memcpy(&distance, code + end - 4, sizeof distance);
      const std::uintptr_t target = base_ + segment.p_vaddr + end + distance;
      if (target - lowest > range || (code[end - 5] & 0xc7) != 0x05) continue;
      const bool is_call =
          code[end - 6] == 0xff && (code[end - 5] == 0x15 || code[end - 5] == 0x25);
      const auto taken = std::ranges::find(references, target, place_of);
      if (is_call || taken == references.end()) continue;
      *taken = references.back();
      references = references.first(references.size() - 1);
    }
  }
  return references;
#else
  return references.first(0);
#endif
}

void Module::rebind(const Reference& reference, void* value) const {
  const std::uintptr_t word = reinterpret_cast<std::uintptr_t>(value) + reference.addend;
  overwrite(static_cast<void*>(reference.place), &word, sizeof word);
}

void Module::overwrite(void* place, const void* bytes, std::size_t size) const {
  const Elf64_Phdr* loaded = segment_of(place, PT_LOAD);
  if (loaded == nullptr || (loaded->p_flags & PF_W) == 0) return;

  // The loader has made this segment read-only, up to its last whole page.
  const std::uintptr_t page_mask = ~(::getauxval(AT_PAGESZ) - 1);
  std::uintptr_t sealed_from = 0;
  std::size_t sealed_size = 0;
  if (const Elf64_Phdr* sealed = segment_of(place, PT_GNU_RELRO)) {
    sealed_from = sealed->p_vaddr & page_mask;
    sealed_size = ((sealed->p_vaddr + sealed->p_memsz) & page_mask) - sealed_from;
  }
  const auto protect = [&](int access) {
    return sealed_size == 0 || ::mprotect(at<void>(sealed_from), sealed_size, access) == 0;
  };
  if (!protect(PROT_READ | PROT_WRITE)) return;
  // Other threads may be calling through it.
  if (size == sizeof(void*) && reinterpret_cast<std::uintptr_t>(place) % size == 0) {
    void* word = nullptr;
    std::memcpy(static_cast<void*>(&word), bytes, size);
    __atomic_store_n(static_cast<void**>(place), word, __ATOMIC_RELEASE);
  } else {
    std::memcpy(place, bytes, size);
  }
  protect(PROT_READ);
}

}  // namespace mpitally::rank::binding
