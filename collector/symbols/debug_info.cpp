#include "collector/symbols/debug_info.hpp"

#include <dwarf.h>

#include <utility>

#include "collector/symbols/readable_name.hpp"

namespace mpitally {
namespace {

constexpr std::size_t deepest_entry = 200;

template <class Value>
void add_ranges(Dwarf_Die& entry, const Value& value, AddressRanges<Value>& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
    ranges.add(start, end, value);
  }
}

// Functions nest in Fortran's `contains`, in OpenMP regions and in lambdas' local classes.
void index_functions(Dwarf_Die& parent, bool local, std::size_t depth,
                     AddressRanges<Dwarf_Die>& functions) {
  Dwarf_Die entry;
  if (depth > deepest_entry || dwarf_child(&parent, &entry) != 0) return;
  do {
    switch (dwarf_tag(&entry)) {
      case DW_TAG_subprogram:
        add_ranges(entry, entry, functions);
        index_functions(entry, true, depth + 1, functions);
        break;
      case DW_TAG_structure_type:
      case DW_TAG_class_type:
        if (local) index_functions(entry, local, depth + 1, functions);
        break;
      case DW_TAG_namespace:
      case DW_TAG_module:
      case DW_TAG_lexical_block:
        index_functions(entry, local, depth + 1, functions);
        break;
      default:
        break;
    }
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

// Appends the inlined calls within `parent` that hold the address, outermost first.
bool find_inlined(Dwarf_Die parent, std::uint64_t address, std::size_t depth,
                  std::vector<Dwarf_Die>& calls) {
  Dwarf_Die entry;
  if (depth > deepest_entry || dwarf_child(&parent, &entry) != 0) return false;
  do {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&entry, address) == 1) {
      calls.push_back(entry);
      find_inlined(entry, address, depth + 1, calls);
      return true;
    }
    // A block need not have addresses of its own.
    if (tag == DW_TAG_lexical_block && find_inlined(entry, address, depth + 1, calls)) return true;
  } while (dwarf_siblingof(&entry, &entry) == 0);
  return false;
}

const char* text_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

std::string function_name(Dwarf_Die& entry) {
  const char* linked = text_of(entry, DW_AT_linkage_name);
  if (linked == nullptr) linked = text_of(entry, DW_AT_MIPS_linkage_name);
  if (linked != nullptr) {
    // Where the linker's name adds a scope, it is the better one.
    std::string name = readable_name(linked, false);
    if (name != linked && name != fortran_main_program) return name;
  }
  const char* written = text_of(entry, DW_AT_name);
  return written != nullptr ? readable_name(written, false) : "";
}

SourceLocation place_of_call(Dwarf_Die& call, Dwarf_Die& unit) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr(&call, DW_AT_call_file, &attribute), &file) != 0 ||
      dwarf_formudata(dwarf_attr(&call, DW_AT_call_line, &attribute), &line) != 0 ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  const char* path = dwarf_filesrc(files, file, nullptr, nullptr);
  if (path == nullptr) return {};
  return {"", path, static_cast<std::int32_t>(line)};
}

SourceLocation place_of_address(Dwarf_Die& unit, std::uint64_t address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  const char* path = dwarf_linesrc(row, nullptr, nullptr);
  int line = 0;
  if (path == nullptr || dwarf_lineno(row, &line) != 0) return {};
  return {"", path, line};
}

}  // namespace

// Clang writes no .debug_aranges, so the units' own ranges are used.
DebugInfo::DebugInfo(const ElfFile& file)
    : dwarf_(dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr), &dwarf_end) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die entry;
  while (dwarf_ &&
         dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &entry, nullptr) == 0) {
    add_ranges(entry, units_.size(), unit_ranges_);
    units_.push_back({entry, entry});
  }
  unit_ranges_.sort();
}

std::vector<SourceLocation> DebugInfo::frames_at(std::uint64_t address) {
  const auto units = unit_ranges_.find(address);
  if (units.empty()) return {};
  Unit& unit = units_[units.front().value];
  if (!std::exchange(unit.indexed, true)) {
    std::uint8_t type = 0;
    Dwarf_Die split{};
    dwarf_cu_info(unit.lines.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
    if (type == DW_UT_skeleton && split.addr != nullptr) unit.entries = split;
    index_functions(unit.entries, false, 0, unit.functions);
    unit.functions.sort();
  }

  SourceLocation place = place_of_address(unit.lines, address);
  const auto functions = unit.functions.find(address);
  if (functions.empty()) return {place};
  std::vector<Dwarf_Die> scopes{functions.front().value};
  find_inlined(scopes.front(), address, 0, scopes);
  std::vector<SourceLocation> frames;
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    place.function = function_name(*scope);
    frames.push_back(std::exchange(place, place_of_call(*scope, unit.lines)));
  }
  return frames;
}

}  // namespace mpitally
