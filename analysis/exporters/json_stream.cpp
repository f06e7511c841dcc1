#include "analysis/exporters/json_stream.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>

#include "analysis/json/json.hpp"

namespace mpitally::analysis {

JsonStream& JsonStream::token(std::string_view characters) {
  pending_.append(separator_).append(characters);
  separator_ = ",";
  return *this;
}

JsonStream& JsonStream::begin(char opening, char closing) {
  token({&opening, 1});
  closings_ += closing;
  separator_ = "";
  return *this;
}

JsonStream& JsonStream::end() {
  constexpr std::size_t batch_bytes = 1 << 16;
  pending_ += closings_.back();
  closings_.pop_back();
  separator_ = closings_.size() <= 2 ? ",\n" : ",";  // a line for each row
  if (closings_.empty()) pending_ += '\n';
  if (closings_.empty() || pending_.size() >= batch_bytes) {
    out_ << pending_;
    pending_.clear();
  }
  return *this;
}

JsonStream& JsonStream::key(std::string_view name) {
  text(name);
  separator_ = ":";
  return *this;
}

JsonStream& JsonStream::text(std::string_view value) {
  const bool plain = std::all_of(value.begin(), value.end(), [](char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
  });
  if (!plain) return token(json_string(value));
  token("\"");
  pending_.append(value) += '"';
  return *this;
}

JsonStream& JsonStream::real(double value) {
  if (!std::isfinite(value)) return null();
  char digits[32];
  return token({digits, std::to_chars(digits, std::end(digits), value).ptr});
}

JsonStream& JsonStream::whole(std::int64_t value) {
  char digits[32];
  return token({digits, std::to_chars(digits, std::end(digits), value).ptr});
}

}  // namespace mpitally::analysis
