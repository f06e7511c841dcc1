// Text handling that does not depend on the application's locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpitally {

inline constexpr std::string_view blanks = " \t\r\n\v\f";

std::string upper_case(std::string_view text);
std::string lower_case(std::string_view text);
bool same_name(std::string_view first, std::string_view second);
std::string_view trim(std::string_view text, std::string_view letters = blanks);
// With the typographic quotes, hyphens and blanks of pasted text replaced by those of ASCII.
std::string plain_punctuation(std::string_view text);
// The trimmed pieces between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);
// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);
// The decimal number that follows any blanks, whatever comes after it.
std::optional<std::int64_t> leading_number(std::string_view text);
// The same after the first `label`, as in the lines of /proc/PID/status.
std::optional<std::int64_t> number_after(std::string_view text, std::string_view label);
std::string hexadecimal(std::uint64_t value);
// A user's text in quotes, cut short and without control characters, for a message.
std::string in_quotes(std::string_view text);

}  // namespace mpitally
