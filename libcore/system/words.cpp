#include "libcore/system/words.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace mpitally {
namespace {

char upper_letter(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

}  // namespace

std::string upper_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) letter = upper_letter(letter);
  return result;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

bool same_name(std::string_view first, std::string_view second) {
  if (first.size() != second.size()) return false;
  for (std::size_t index = 0; index < first.size(); ++index) {
    if (upper_letter(first[index]) != upper_letter(second[index])) return false;
  }
  return true;
}

std::string_view trim(std::string_view text, std::string_view letters) {
  const std::size_t first = text.find_first_not_of(letters);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(letters) - first + 1);
}

std::string plain_punctuation(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, char>, 9> marks{{{"\u00a0", ' '},
                                                                    {"\ufeff", ' '},
                                                                    {"\u2010", '-'},
                                                                    {"\u2011", '-'},
                                                                    {"\u2013", '-'},
                                                                    {"\u2018", '\''},
                                                                    {"\u2019", '\''},
                                                                    {"\u201c", '"'},
                                                                    {"\u201d", '"'}}};
  std::string plain;
  while (!text.empty()) {
    const auto* const mark = std::find_if(marks.begin(), marks.end(), [&](const auto& other) {
      return text.starts_with(other.first);
    });
    plain += mark != marks.end() ? mark->second : text.front();
    text.remove_prefix(mark != marks.end() ? mark->first.size() : 1);
  }
  return plain;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find(separator);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base) {
  if (same_name(text.substr(0, 2), "0x")) {
    text.remove_prefix(2);
    base = 16;
  }
  std::uint64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value, base);
  if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
  return value;
}

std::optional<std::int64_t> leading_number(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  std::int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) {
    return std::nullopt;
  }
  return value;
}

std::optional<std::int64_t> number_after(std::string_view text, std::string_view label) {
  const std::size_t found = text.find(label);
  if (found == std::string_view::npos) return std::nullopt;
  return leading_number(text.substr(found + label.size()));
}

std::string hexadecimal(std::uint64_t value) {
  std::array<char, 16> digits{};
  const auto written = std::to_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return "0x" + std::string(digits.data(), written.ptr);
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string result = "'";
  for (const char letter : text.substr(0, longest)) {
    result += static_cast<unsigned char>(letter) < ' ' || letter == '\x7f' ? '?' : letter;
  }
  return result + (text.size() > longest ? "...'" : "'");
}

}  // namespace mpitally
