#pragma once

#include <string>

#include "cli/launch/environment.hpp"
#include "cli/launch/program.hpp"

namespace mpitally::launch {

// What gets the wrappers into a program.
struct Preload {
  // Each goes before what the variable already holds, with a colon between.
  Variables additions;
  // Why the program will not be profiled, if it will not.
  std::string obstacle;

  // With no family known it has the wrappers of both, and those that do not fit pass calls on.
  static Preload of(const Program& program);

  void apply(Variables& variables) const;
};

}  // namespace mpitally::launch
