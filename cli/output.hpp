#pragma once

#include <functional>
#include <iosfwd>
#include <string>

#include "analysis/text/page.hpp"

namespace mpitally::cli {

// Gives `write` the file, or standard output if `file` is empty or "-". A profile is never
// replaced, and a failure leaves an older file as it was. Throws with the path and the cause.
void write_output(const std::string& file, const std::function<void(std::ostream&)>& write);

bool is_terminal(const std::string& file);

// At most 100 columns, and colour only on a terminal that has it and without NO_COLOR.
analysis::TextStyle text_style(const std::string& file);

// The lines that a report may take if it is to be seen whole.
std::size_t screen_height(const std::string& file);

}  // namespace mpitally::cli
