#pragma once

#include <optional>
#include <string>

namespace mpitally::launch {

enum class Family { openmpi, mpich };

// What a program's file says about how it can be profiled. A script says nothing.
struct Program {
  std::optional<Family> family;  // of the MPI that it links directly
  bool is_static = false;
  bool uses_address_sanitizer = false;

  // For a word of a command line.
  static Program inspect(const std::string& word);
};

// Why nothing can be preloaded into a static program, and what to do.
std::string relink_advice(const std::string& word);

}  // namespace mpitally::launch
