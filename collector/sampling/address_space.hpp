#pragma once

#include <cstdint>
#include <map>

#include "collector/sampling/code_catalog.hpp"
#include "collector/symbols/code_mappings.hpp"

namespace mpitally::sampling {

// Which file's code is at each address of a process.
class AddressSpace {
 public:
  AddressSpace(pid_t pid, CodeCatalog& catalog) : pid_(pid), catalog_(catalog) {}

  // It replaces whatever was mapped there.
  void add(const CodeMapping& mapping);
  // Null outside all known code. Valid until the next call.
  const Place* place_at(std::uint64_t address);

 private:
  struct Range {
    std::uint64_t end;
    std::uint64_t to_file_offset;  // added to an address
    CodeFile file;
  };

  void split_at(std::uint64_t address);

  pid_t pid_;
  CodeCatalog& catalog_;
  std::map<std::uint64_t, Range> ranges_;  // by start
};

}  // namespace mpitally::sampling
