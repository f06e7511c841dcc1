#include "analysis/format/quantities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace mpitally::analysis {
namespace {

std::string three_digits(double value) {
  const double size = std::abs(value);
  return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

std::string with_prefix(double value, std::string_view gap) {
  for (const char prefix : std::string_view("kMGTPE")) {
    value /= 1000;
    if (std::abs(value) < 999.5) return fmt::format("{}{}{}", three_digits(value), gap, prefix);
  }
  return fmt::format("{:.3g}{}E", value, gap);
}

}  // namespace

std::string format_seconds(double seconds) {
  if (!std::isfinite(seconds)) return "-";
  const double size = std::abs(seconds);
  if (size == 0) return "0 s";
  if (size >= 0.9995) return three_digits(seconds) + " s";
  if (size >= 0.9995e-3) return three_digits(seconds * 1e3) + " ms";
  if (size >= 0.9995e-6) return three_digits(seconds * 1e6) + " us";
  return fmt::format("{:.0f} ns", seconds * 1e9);
}

std::string format_count(double count) {
  if (!std::isfinite(count)) return "-";
  if (std::abs(count) >= 9999.5) return with_prefix(count, "");
  return count == std::round(count) ? fmt::format("{:.0f}", count) : three_digits(count);
}

std::string format_bytes(double bytes) {
  if (!std::isfinite(bytes)) return "-";
  return std::abs(bytes) < 999.5 ? fmt::format("{:.0f} B", bytes) : with_prefix(bytes, " ") + "B";
}

std::string format_percent(double share) {
  if (!std::isfinite(share)) return "-";
  if (share > 0 && share < 0.0005) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * share, share != 0 && std::abs(share) < 0.0995 ? 1 : 0);
}

std::string format_ratio(double ratio) {
  return std::isfinite(ratio) ? three_digits(ratio) : "-";
}

std::string counted(std::int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); count > 9999 && end > 3; end -= 3)
    digits.insert(end - 3, 1, ',');
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

std::string name_ranks(const std::vector<std::int32_t>& ranks) {
  constexpr int most_ranges = 5;
  if (ranks.empty()) return "no rank";
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  std::size_t first = 0;
  for (int range = 0; range < most_ranges && first < ranks.size(); ++range) {
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += fmt::format("{}{}", range > 0 ? ", " : "", ranks[first]);
    if (last > first) text += fmt::format("-{}", ranks[last]);
    first = last + 1;
  }
  if (first < ranks.size()) text += fmt::format(" and {} more", ranks.size() - first);
  return text;
}

std::string name_some(const std::vector<std::string>& names, std::size_t most) {
  std::string text;
  for (std::size_t index = 0; index < std::min(most, names.size()); ++index) {
    if (index > 0) text += index + 1 == names.size() ? " and " : ", ";
    text += names[index];
  }
  if (names.size() > most) text += fmt::format(" and {} more", names.size() - most);
  return text;
}

std::string capitalised(std::string text) {
  if (!text.empty() && text[0] >= 'a' && text[0] <= 'z') text[0] += 'A' - 'a';
  return text;
}

}  // namespace mpitally::analysis
