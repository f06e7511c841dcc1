#include "libcore/settings/quantity.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <string>

#include "libcore/system/words.hpp"

namespace mpitally {
namespace {

struct Unit {
  std::string_view spellings;  // each between spaces
  double factor;
};

bool is_among(std::string_view word, std::string_view spellings) {
  return word.find(' ') == std::string_view::npos &&
         spellings.find(' ' + lower_case(word) + ' ') != std::string_view::npos;
}

// "0,5" is a half wherever it is written, but "1,000" may be one or a thousand, and is left to
// fail.
std::string with_decimal_point(std::string_view text) {
  std::string result(text);
  const std::size_t comma = result.find(',');
  if (comma == std::string::npos) return result;
  const std::size_t end = std::min(result.find_first_not_of("0123456789", comma + 1), text.size());
  if (end - comma != 4 || result.starts_with("0,")) result[comma] = '.';
  return result;
}

std::optional<double> parse_amount(std::string_view text, std::initializer_list<Unit> units) {
  const std::string pointed = with_decimal_point(without_padding(text));
  text = pointed;
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || !std::isfinite(number) || number < 0) return std::nullopt;
  const std::string_view unit =
      without_padding(text.substr(static_cast<std::size_t>(end - text.data())));
  if (unit.empty()) return number;
  for (const auto& [spellings, factor] : units) {
    if (is_among(unit, spellings)) return number * factor;
  }
  return std::nullopt;
}

}  // namespace

std::string_view without_padding(std::string_view text) {
  return trim(text, " \t\r\n\"'");
}

std::optional<double> parse_seconds(std::string_view text) {
  return parse_amount(text, {{" ms msec msecs millisecond milliseconds ", 1e-3},
                             {" s sec secs second seconds ", 1},
                             {" m min mins minute minutes ", 60},
                             {" h hr hrs hour hours ", 3600}});
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  const auto bytes = parse_amount(text, {{" b byte bytes ", 1},
                                         {" k kb ki kib ", 0x1p10},
                                         {" m mb mi mib ", 0x1p20},
                                         {" g gb gi gib ", 0x1p30}});
  if (!bytes || *bytes >= 0x1p63) return std::nullopt;
  return static_cast<std::uint64_t>(*bytes);
}

std::optional<double> parse_rate(std::string_view text) {
  if (parse_switch(text) == false) return 0;
  return parse_amount(text, {{" hz /s ", 1}, {" k khz ", 1000}});
}

std::optional<bool> parse_switch(std::string_view text) {
  if (is_among(without_padding(text), " 1 on yes true ")) return true;
  if (is_among(without_padding(text), " 0 off no false ")) return false;
  return std::nullopt;
}

}  // namespace mpitally
