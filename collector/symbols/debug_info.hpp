#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "collector/symbols/address_ranges.hpp"
#include "collector/symbols/elf_file.hpp"
#include "collector/symbols/source_location.hpp"

namespace mpitally {

// A file's DWARF, of which only the compilation units that are asked about are parsed. It uses
// libdw and not libdwfl, whose search for files asks debuginfod servers.
class DebugInfo {
 public:
  explicit DebugInfo(const ElfFile& file);

  // The innermost inlined function first, and the one that holds the code last. Each outer frame
  // has the line of its call.
  std::vector<SourceLocation> frames_at(std::uint64_t address);

 private:
  struct Unit {
    Dwarf_Die lines;
    Dwarf_Die entries;  // differs from `lines` where the unit is split into a .dwo file
    bool indexed = false;
    AddressRanges<Dwarf_Die> functions;
  };

  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  std::vector<Unit> units_;
  AddressRanges<std::size_t> unit_ranges_;
};

}  // namespace mpitally
