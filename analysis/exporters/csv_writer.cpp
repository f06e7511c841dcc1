#include "analysis/exporters/csv_writer.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>

#include "analysis/format/safe_text.hpp"
#include "collector/store/valid_text.hpp"

namespace mpitally::analysis {
namespace {

bool starts_formula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != text.npos && std::string_view("=+-@").find(text[first]) != text.npos;
}

bool needs_no_care(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != ',' && byte != ';';
  });
}

void append_number(std::string& row, auto number) {
  char digits[32];
  row.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
}

}  // namespace

void CsvWriter::cell(std::string_view text) {
  const std::string_view guard = starts_formula(text) ? "'" : "";
  if (needs_no_care(text)) {
    row_.append(guard).append(text) += ',';
    return;
  }
  row_.append("\"").append(guard);
  for (const char byte : terminal_ ? printable(text) : valid_text(text)) {
    row_.append(byte == '"' ? 2 : 1, byte);
  }
  row_ += "\",";
}

void CsvWriter::cell(double number) {
  // The shortest form of a round count has an exponent, which is no integer to its readers.
  if (number == std::trunc(number) && std::abs(number) < 9e18) {
    append_number(row_, static_cast<std::int64_t>(number));
  } else if (std::isfinite(number)) {
    append_number(row_, number);
  }
  row_ += ',';
}

void CsvWriter::cell(IfMeasured number) {
  if (number.value != -1) append_number(row_, number.value);
  row_ += ',';
}

void CsvWriter::integer(std::int64_t number) {
  append_number(row_, number);
  row_ += ',';
}

CsvWriter& CsvWriter::event_names(const Profile& profile, const EventValues& values) {
  events_ = profile.events.size();
  for (const EventRow& event : profile.events) cell(event.name);
  for (std::size_t event = 0; event < values.columns; ++event) {
    for (std::size_t index = event; index < values.values.size(); index += values.columns) {
      if (std::isnan(values.values[index]) || values.coverage[index] >= 1) continue;
      estimated_events_.push_back(event);
      cell(profile.events[event].name + " coverage");
      break;
    }
  }
  return *this;
}

CsvWriter& CsvWriter::event_values(const EventValues& values, std::size_t row) {
  for (std::size_t event = 0; event < events_; ++event) cell(values.value_at(row, event));
  for (const std::size_t event : estimated_events_) {
    cell(std::isnan(values.value_at(row, event)) ? not_measured : values.coverage_at(row, event));
  }
  return *this;
}

void CsvWriter::end_row() {
  row_.back() = '\n';
  out_ << row_;
  row_.clear();
}

}  // namespace mpitally::analysis
