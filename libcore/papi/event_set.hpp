#pragma once

#include <papi.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "libcore/events/counter_set.hpp"
#include "libcore/events/event_definition.hpp"
#include "libcore/papi/histogram.hpp"

namespace mpitally::papi {

// One of the program's event sets. Functions give PAPI's codes. Callers check the set's state, in
// the order that PAPI does, and hold its lock.
class EventSet {
 public:
  struct Member {
    int code = 0;
    events::EventDefinition definition;
    std::uint64_t overflow_threshold = 0;
    std::shared_ptr<const Histogram> histogram;  // for its overflows, instead of the handler
  };

  struct Options {
    int domain = PAPI_DOM_USER;
    bool multiplexed = false;
    bool inherits = false;
    pid_t attached_thread = 0;
    unsigned long attached_id = 0;  // as the program gave it
    PAPI_overflow_handler_t overflow_handler = nullptr;
  };

  explicit EventSet(int handle) : handle_(handle) {}
  EventSet(const EventSet&) = delete;
  EventSet& operator=(const EventSet&) = delete;
  ~EventSet() { abandon_counters(); }

  bool is_bound() const { return bound_; }
  bool is_running() const { return running_; }
  int state() const;
  const std::vector<Member>& members() const { return members_; }
  std::optional<std::size_t> position_of(int code) const;
  const Options& options() const { return options_; }

  void bind(int domain);
  // Tries the events under these options, and changes nothing if they cannot be counted so.
  int configure(std::vector<Member> members, const Options& options);
  void clear();

  int start();
  int stop();
  enum class Reading : std::uint8_t { copy, accumulate };
  int read(long long* values, Reading how);
  int reset();

  // Closes the counters without stopping them, as a forked child must.
  void abandon_counters() noexcept;

 private:
  using Readings = std::array<events::CounterReading, events::max_counters>;

  bool overflows() const;
  int open_counters(pid_t thread);
  int route_overflows();
  int sample(Readings& readings);

  int handle_;
  bool bound_ = false;
  bool running_ = false;
  std::vector<Member> members_;
  Options options_;
  events::EventPlan plan_;

  // Kept from one start to the next while the same thread is counted.
  std::unique_ptr<events::CounterSet> counters_;
  pid_t counted_thread_ = 0;
  Readings zero_;
  Readings latest_;
  std::uint64_t zero_time_ = 0;
  std::uint64_t stop_time_ = 0;
};

// PAPI_OK if this user may count that thread.
int check_observable(pid_t thread);

}  // namespace mpitally::papi
