#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace mpitally::cli {

// The words after the subcommand's name.
using Arguments = std::vector<std::string>;

// Gives exit code 2. Any other exception gives 1.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Command {
  std::string_view name;
  std::string_view summary;
  int (*run)(const Arguments&);
};

}  // namespace mpitally::cli
