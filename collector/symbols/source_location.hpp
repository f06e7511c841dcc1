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

}  // namespace mpitally
