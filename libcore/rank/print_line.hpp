#pragma once

#include <string>

namespace mpitally::rank {

// Prints "mpitally: TEXT" on standard error, unless this process has said so before.
void print_line(const std::string& text);

}  // namespace mpitally::rank
