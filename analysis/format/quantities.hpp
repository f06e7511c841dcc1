// Numbers as people read them, to about three digits. What was not measured (NaN) is "-".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mpitally::analysis {

std::string format_seconds(double seconds);  // "12.3 s", "450 us"
std::string format_count(double count);      // "9999", "12.3k", "1.20G"
std::string format_bytes(double bytes);      // "8 B", "1.50 MB", in powers of 1000
std::string format_percent(double share);    // "27%", "0.4%"
std::string format_ratio(double ratio);      // "0.61"

// "1 rank", "12,800 ranks"
std::string counted(std::int64_t count, std::string_view noun);

// "rank 3", "ranks 0-31, 40", or the first ranges and how many more. `ranks` ascend.
std::string name_ranks(const std::vector<std::int32_t>& ranks);

// "a", "a and b", "a, b, c and 2 more"
std::string name_some(const std::vector<std::string>& names, std::size_t most = 3);

std::string capitalised(std::string text);

}  // namespace mpitally::analysis
