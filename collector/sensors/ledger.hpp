// What one sensor has read so far. It turns raw numbers into totals, means and peaks.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collector/journal/page_maker.hpp"

namespace mpitally::sensors {

// A raw reading, or the errno that kept us from it.
struct Number {
  std::optional<std::uint64_t> value;
  int error = 0;
  bool spans_gap = false;  // it is the mean since the reading before, and not of this moment
};

struct Quantity {
  enum Kind : std::uint8_t {
    total,     // the raw number only grows
    integral,  // it is a rate, such as the power behind an energy
    mean,
    peak,
    fact,  // it does not change, so the timeline leaves it out
  };

  std::string device;
  std::string name;
  const char* unit = "";
  Kind kind = total;
  double scale = 1;  // from the raw number to the unit
  std::string about;
  std::uint64_t wraps_at = 0;   // for an energy counter that starts again from 0
  std::uint64_t sticks_at = 0;  // for a counter that stops when it is full
  bool estimated = false;
};

class Ledger {
 public:
  using Tables = std::function<void(PageMaker& pages, wire::Digest collector)>;

  // The notes that follow are of this moment: on a steady clock, and in seconds since 1970.
  void begin(double steady, double since_1970);
  void note(const Quantity& quantity, Number number);
  // For a sensor with tables of its own. The function is called on the collector's main thread.
  void publish(Tables tables) { tables_ = std::move(tables); }

  Tables take_tables() { return std::exchange(tables_, nullptr); }
  std::vector<sent::SensorRow> totals(const char* source) const;
  // What the timeline gets of the latest readings.
  std::vector<sent::SensorTimelineRow> latest(const char* source) const;

 private:
  struct Series {
    Quantity quantity;
    std::optional<std::uint64_t> last;
    std::uint64_t growth = 0;  // of a total, kept whole so that it is exact
    std::uint64_t most = 0;
    double area = 0;  // raw numbers times seconds
    double first_at = 0;
    double last_at = 0;
    double last_since_1970 = 0;
    const char* fault = nullptr;   // of the latest reading
    const char* spoilt = nullptr;  // for good

    void grow(std::uint64_t raw, double seconds);
    const char* reason() const;
    double value() const;
  };

  std::map<std::pair<std::string, std::string>, Series> series_;
  Tables tables_;
  double now_ = 0;
  double since_1970_ = 0;
};

// A host's times travel as nanoseconds.
inline Ticks host_time(double seconds) {
  return Ticks{static_cast<std::uint64_t>(seconds * 1e9)};
}

}  // namespace mpitally::sensors
