// Names in a profile are any bytes that a program chose. These functions keep them text.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace mpitally::analysis {

// For a terminal: ill-formed bytes, control characters and marks that reorder text are spelled out,
// as \x1b or \u202e. Doing it twice changes nothing.
std::string printable(std::string_view text);

// The columns that printable text takes in a terminal.
std::size_t display_width(std::string_view text);

// The length in bytes of the longest start of `text` that fits in `width` columns.
std::size_t fitting_bytes(std::string_view text, std::size_t width);

// Printable text of at most `width` columns, with "..." for what was cut from its middle.
std::string shortened(std::string_view text, std::size_t width);

// The same, cut at the start: the end of a path or of a qualified name tells most.
std::string shortened_at_start(std::string_view text, std::size_t width);

}  // namespace mpitally::analysis
