#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "collector/store/rows.hpp"

namespace mpitally {

// The value of each of the profile's events for each row of a table.
struct EventValues {
  std::size_t columns = 0;
  std::vector<double> values;   // row after row; NaN where not counted
  std::vector<float> coverage;  // the share of the time for which each was counted

  // Adds a row in which nothing is counted.
  void add_row() {
    values.resize(values.size() + columns, not_measured);
    coverage.resize(values.size(), 0);
  }
  void set(std::size_t row, std::size_t event, double value, double covered) {
    values[row * columns + event] = value;
    coverage[row * columns + event] = static_cast<float>(covered);
  }
  double value_at(std::size_t row, std::size_t event) const {
    return event < columns ? values[row * columns + event] : not_measured;
  }
  double coverage_at(std::size_t row, std::size_t event) const {
    return event < columns ? coverage[row * columns + event] : 0;
  }
};

// Rows that are read from the file when first used, which may throw. Not thread-safe.
template <class Row>
class Table {
 public:
  struct Contents {
    std::vector<Row> rows;
    EventValues events;  // only for ranks, regions, timeline, region_summary and slow_ranks
  };

  const std::vector<Row>& rows() const { return loaded().rows; }
  const EventValues& events() const { return loaded().events; }
  Contents& edit() { return loaded(); }

  auto begin() const { return rows().begin(); }
  auto end() const { return rows().end(); }
  std::size_t size() const { return rows().size(); }
  bool empty() const { return rows().empty(); }
  const Row& operator[](std::size_t index) const { return rows()[index]; }

  void load_on_demand(std::function<Contents()> load) { load_ = std::move(load); }

 private:
  Contents& loaded() const {
    if (load_) {
      contents_ = load_();
      load_ = nullptr;
    }
    return contents_;
  }

  mutable Contents contents_;
  mutable std::function<Contents()> load_;
};

}  // namespace mpitally
