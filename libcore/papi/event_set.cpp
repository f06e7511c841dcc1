#include "libcore/papi/event_set.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "libcore/events/open_failure.hpp"
#include "libcore/events/schedule.hpp"
#include "libcore/papi/errors.hpp"
#include "libcore/papi/library.hpp"
#include "libcore/papi/overflow.hpp"
#include "libcore/papi/threads.hpp"

namespace mpitally::papi {
namespace {

events::EventDefinition in_domain(events::EventDefinition definition, int domain) {
  if (definition.levels_are_fixed) return definition;
  for (events::Counter& counter : definition.inputs) {
    counter.levels = static_cast<std::uint8_t>(
        ((domain & PAPI_DOM_USER) != 0 ? events::user_level : 0) |
        ((domain & PAPI_DOM_KERNEL) != 0 ? events::kernel_level : 0) |
        ((domain & PAPI_DOM_SUPERVISOR) != 0 ? events::hypervisor_level : 0));
  }
  return definition;
}

bool missed_its_turn(const events::PlannedEvent& event, const events::CounterReading* readings) {
  return std::any_of(event.formula.begin(), event.formula.end(), [&](const events::Step& step) {
    return step.kind == events::Step::Kind::input && readings[step.input].running_ns == 0 &&
           readings[step.input].enabled_ns > 0;
  });
}

}  // namespace

int check_observable(pid_t thread) {
  const events::Counter nothing{"dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY};
  const auto group = events::CounterGroup::open({&nothing, 1}, {.thread = thread});
  return group ? PAPI_OK : code_for(group.refusal());
}

bool EventSet::overflows() const {
  return std::any_of(members_.begin(), members_.end(),
                     [](const Member& member) { return member.overflow_threshold != 0; });
}

int EventSet::state() const {
  const bool profiles = std::any_of(members_.begin(), members_.end(),
                                    [](const Member& member) { return member.histogram; });
  return (running_ ? PAPI_RUNNING : PAPI_STOPPED) | (overflows() ? PAPI_OVERFLOWING : 0) |
         (profiles ? PAPI_PROFILING : 0) | (options_.multiplexed ? PAPI_MULTIPLEXING : 0) |
         (options_.attached_thread != 0 ? PAPI_ATTACHED : 0);
}

std::optional<std::size_t> EventSet::position_of(int code) const {
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (members_[index].code == code) return index;
  }
  return std::nullopt;
}

void EventSet::bind(int domain) {
  if (!bound_) options_.domain = domain;
  bound_ = true;
}

int EventSet::configure(std::vector<Member> members, const Options& options) {
  // A trial run would compete with the set that this thread is running.
  events::Schedule schedule({options.multiplexed, !this_thread_runs_a_set()});
  for (const Member& member : members) {
    if (const auto refusal = schedule.add(in_domain(member.definition, options.domain))) {
      return code_for(*refusal);
    }
  }
  plan_ = schedule.plan();
  abandon_counters();
  members_ = std::move(members);
  options_ = options;
  return PAPI_OK;
}

void EventSet::clear() {
  abandon_counters();
  members_.clear();
  plan_ = {};
  options_ = {};
  bound_ = false;
}

void EventSet::abandon_counters() noexcept {
  remove_overflow_routes(handle_);
  counters_.reset();
  running_ = false;
}

int EventSet::open_counters(pid_t thread) {
  abandon_counters();
  std::vector<std::uint64_t> periods(plan_.counters.size());
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (members_[index].overflow_threshold == 0) continue;
    periods[plan_.events[index].formula.front().input] = members_[index].overflow_threshold;
  }
  using Heirs = events::GroupOptions::Heirs;
  // Pinned, so that the profiler's own counters are the ones that wait for a turn.
  auto opened = events::CounterSet::open(
      plan_, {.thread = thread,
              .heirs = options_.inherits ? Heirs::threads_and_processes : Heirs::none,
              .pinned = !options_.multiplexed,
              .read_by_its_thread = options_.attached_thread == 0 && !options_.inherits,
              .periods = periods});
  if (!opened) return code_for(opened.refusal());
  counters_ = std::move(*opened);
  counted_thread_ = thread;
  if (overflows()) return route_overflows();
  counters_->start();  // to learn now, and not at the first read, whether the PMU has room
  const int status = sample(zero_);
  counters_->stop();
  return status;
}

int EventSet::route_overflows() {
  const std::vector<int> descriptors = counters_->descriptors();
  for (std::size_t index = 0; index < members_.size(); ++index) {
    if (members_[index].overflow_threshold == 0) continue;
    const int status =
        add_overflow_route({descriptors[plan_.events[index].formula.front().input], handle_,
                            static_cast<long long>(1ULL << index), options_.overflow_handler,
                            members_[index].histogram.get()});
    if (status != PAPI_OK) return status;
  }
  return PAPI_OK;
}

int EventSet::sample(Readings& readings) {
  const bool is_own = counted_thread_ == this_thread_id();
  if (is_own ? counters_->read(readings) : counters_->read_from_kernel(readings)) return PAPI_OK;
  return code_for(events::explain_open_failure(plan_.counters.back(), errno, 0));
}

int EventSet::start() {
  const bool attached = options_.attached_thread != 0;
  const pid_t thread = attached ? options_.attached_thread : this_thread_id();
  // An attached thread may have ended, heirs keep old counters, and periods must begin afresh.
  const bool reusable =
      counters_ && thread == counted_thread_ && !attached && !options_.inherits && !overflows();
  int status = reusable ? PAPI_OK : open_counters(thread);
  if (status == PAPI_OK) status = reset();
  running_ = true;
  if (status == PAPI_OK && !counters_->start()) status = PAPI_ESYS;
  if (status != PAPI_OK) abandon_counters();
  return status;
}

int EventSet::stop() {
  const bool stopped = counters_->stop();
  running_ = false;
  stop_time_ = read_nanoseconds(CLOCK_MONOTONIC);
  return stopped ? PAPI_OK : PAPI_ESYS;
}

int EventSet::reset() {
  stop_time_ = zero_time_ = read_nanoseconds(CLOCK_MONOTONIC);
  return counters_ ? sample(zero_) : PAPI_OK;
}

int EventSet::read(long long* values, Reading how) {
  if (!counters_) {
    if (how == Reading::copy) std::fill_n(values, members_.size(), 0);
    return PAPI_OK;
  }
  int status = sample(latest_);
  if (status != PAPI_OK) {
    if (!running_) abandon_counters();  // the kernel has put them in a state of error
    return status;
  }
  const auto since = [](std::uint64_t now, std::uint64_t then) {
    return now - std::min(now, then);
  };
  for (std::size_t index = 0; index < plan_.counters.size(); ++index) {
    const events::CounterReading now = latest_[index];
    const events::CounterReading zero = zero_[index];
    latest_[index] = {since(now.value, zero.value), since(now.enabled_ns, zero.enabled_ns),
                      since(now.running_ns, zero.running_ns)};
    if (how == Reading::accumulate) zero_[index] = now;
  }
  const std::uint64_t time = running_ ? read_nanoseconds(CLOCK_MONOTONIC) : stop_time_;
  const double seconds = static_cast<double>(since(time, zero_time_)) * 1e-9;
  if (how == Reading::accumulate) zero_time_ = time;
  for (const events::PlannedEvent& event : plan_.events) {
    const auto counted = events::evaluate_exactly(event, latest_, seconds);
    long long value = counted ? std::llround(counted->value) : 0;
    if (!counted && missed_its_turn(event, latest_.data())) {
      status = with_reason(PAPI_ECLOST, "the interval was too short for multiplexing");
      if (how == Reading::copy) value = -1;
    }
    *values = how == Reading::copy ? value : *values + value;
    ++values;
  }
  return status;
}

}  // namespace mpitally::papi
