// Amounts as people type them, read the same in every locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace mpitally {

// Without surrounding white space and quotes.
std::string_view without_padding(std::string_view text);

// "2", "0.5", "0,5", "250ms", "1 min", "2h".
std::optional<double> parse_seconds(std::string_view text);

// "65536", "512k", "64 MB", "1.5GiB". Every prefix is a power of 1,024.
std::optional<std::uint64_t> parse_bytes(std::string_view text);

// "99", "500 Hz", "1kHz", and "off" for 0.
std::optional<double> parse_rate(std::string_view text);

// "1", "on", "yes", "true" and their opposites.
std::optional<bool> parse_switch(std::string_view text);

}  // namespace mpitally
