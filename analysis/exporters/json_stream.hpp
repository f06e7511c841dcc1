#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace mpitally::analysis {

// Writes JSON as it goes, for exports of more rows than a document in memory could hold. The
// output is ASCII, and NaN is null.
class JsonStream {
 public:
  explicit JsonStream(std::ostream& out) : out_(out) {}

  JsonStream& begin_object() { return begin('{', '}'); }
  JsonStream& begin_array() { return begin('[', ']'); }
  // Of the innermost object or array. The outermost one's end writes out all that is pending.
  JsonStream& end();

  JsonStream& key(std::string_view name);
  JsonStream& text(std::string_view value);
  JsonStream& real(double value);
  JsonStream& whole(std::int64_t value);
  JsonStream& boolean(bool value) { return token(value ? "true" : "false"); }
  JsonStream& null() { return token("null"); }

 private:
  JsonStream& begin(char opening, char closing);
  JsonStream& token(std::string_view characters);

  std::ostream& out_;
  std::string pending_;
  std::string closings_;
  std::string_view separator_;
};

}  // namespace mpitally::analysis
