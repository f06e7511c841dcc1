#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace mpitally::rank::binding {

// A place in a module that the loader fills in from a symbol.
struct Reference {
  enum class Kind : std::uint8_t {
    call,     // of the procedure linkage table, and perhaps not bound before the first call
    address,  // of a function or a variable
    copy,     // the program's own copy of a library's variable
  };

  Kind kind;
  const char* name;
  const Elf64_Sym* symbol;
  void** place;
  std::int64_t addend;
  bool is_in_table;  // the global offset table, and not among the module's variables

  void* value() const {
    std::uintptr_t word = 0;
    std::memcpy(&word, static_cast<const void*>(place), sizeof word);
    return reinterpret_cast<void*>(word - addend);  // NOLINT(performance-no-int-to-ptr)
  }
};

// A loaded program or library, read from its own tables. To ask the loader would take a handle, and
// dlopen runs any constructors that are still to come, out of their order.
class Module {
 public:
  explicit Module(const dl_phdr_info& loaded);

  const char* path() const { return path_; }
  const char* file_name() const { return file_name_; }
  const char* soname() const { return soname_; }
  bool contains(const void* address) const;

  // Whether its list of needed libraries has the other.
  bool needs(const Module& other) const;
  bool is_called(const char* needed) const;
  void for_each_needed(const auto& visit) const {
    for (const Elf64_Dyn* entry = dynamic_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED) visit(names_ + entry->d_un.d_val);
    }
  }

  // Each is null if it does not define the name.
  const Elf64_Sym* find(const char* name) const;
  void* definition(const char* name) const;
  // The version that one of its symbols has or asks for; empty if none.
  std::string_view version_of(const Elf64_Sym& symbol) const;

  // Leaves out the names that C++ has mangled, which are most of a large program's.
  void for_each_reference(const auto& visit) const {
    for (const std::span<const Elf64_Rela> table : {data_relocations_, call_relocations_}) {
      for (const Elf64_Rela& relocation : table) {
        Reference reference;
        if (read(relocation, reference)) visit(reference);
      }
    }
  }

  // Whether the loader will bind it at its first call.
  bool is_unbound(const Reference& reference) const {
    return reference.kind == Reference::Kind::call && contains(reference.value()) &&
           reference.value() != definition(reference.name);
  }

  // Moves to the front, and returns, those references of the global offset table through which the
  // module's code only calls, as after -fno-plt. It can tell so only on x86-64.
  std::span<Reference> only_called(std::span<Reference> references) const;

  // Each does nothing where the system forbids it.
  void rebind(const Reference& reference, void* value) const;
  void overwrite(void* place, const void* bytes, std::size_t size) const;

 private:
  bool read(const Elf64_Rela& relocation, Reference& reference) const;
  bool is_definition(std::uint32_t index, const char* name) const;
  const Elf64_Phdr* segment_of(const void* address, std::uint32_t type) const;
  template <class Value>
  Value* at(std::uintptr_t offset) const {
    return reinterpret_cast<Value*>(base_ + offset);  // NOLINT(performance-no-int-to-ptr)
  }

  std::uintptr_t base_;
  const char* path_;
  const char* file_name_;
  const char* soname_ = "";
  std::span<const Elf64_Phdr> segments_;
  const Elf64_Dyn* dynamic_ = nullptr;
  const Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const Elf64_Half* versions_ = nullptr;
  const char* defined_versions_ = nullptr;
  const char* needed_versions_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* old_hash_ = nullptr;
  std::span<const Elf64_Rela> data_relocations_;
  std::span<const Elf64_Rela> call_relocations_;
};

}  // namespace mpitally::rank::binding
