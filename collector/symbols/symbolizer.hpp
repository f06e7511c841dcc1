#pragma once

#include <cstdint>
#include <string>

namespace mpitally {

// Members are empty, or 0, where the module does not say.
struct SourceLocation {
  std::string function;  // demangled
  std::string file;
  std::int32_t line = 0;
};

// Names addresses in the programs and libraries of this host, reading each file once.
class Symbolizer {
 public:
  // The call that returns to `offset`, an address in the ELF file `module`. Never throws for a file
  // that is missing or damaged.
  SourceLocation call_site(const std::string& module, std::uint64_t offset);
};

}  // namespace mpitally
