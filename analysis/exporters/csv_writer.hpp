#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <string_view>

#include "collector/store/profile.hpp"

namespace mpitally::analysis {

// An integer of which -1 means that it was not measured.
struct IfMeasured {
  std::int64_t value;
};

// Writes RFC 4180 fields. Numbers keep every digit, what was not measured is empty, and text that a
// spreadsheet would take for a formula gets a leading apostrophe.
class CsvWriter {
 public:
  CsvWriter(std::ostream& out, bool terminal) : out_(out), terminal_(terminal) {}

  template <class... Values>
  CsvWriter& cells(const Values&... values) {
    (cell(values), ...);
    return *this;
  }
  // A column for each event, and then one with its coverage for each that `values` has estimates
  // of.
  CsvWriter& event_names(const Profile& profile, const EventValues& values);
  CsvWriter& event_values(const EventValues& values, std::size_t row);
  void end_row();

 private:
  void cell(std::string_view text);
  void cell(double number);
  void cell(IfMeasured number);
  void cell(std::integral auto number) { integer(number); }
  void integer(std::int64_t number);

  std::ostream& out_;
  bool terminal_;
  std::string row_;
  std::size_t events_ = 0;
  std::vector<std::size_t> estimated_events_;
};

}  // namespace mpitally::analysis
