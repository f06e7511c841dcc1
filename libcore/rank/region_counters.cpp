#include "libcore/rank/region_counters.hpp"

#include <algorithm>

#include "libcore/rank/lifecycle.hpp"
#include "libcore/rank/session.hpp"

namespace mpitally::rank {
namespace {

using events::CounterReading;
using segment::SharedReading;

void give_up_counting(Thread& thread) {
  thread.counting = false;
  thread.record->uncounted.set(1);
  count_incident(segment::Incident::uncounted_thread);
}

bool read_into(Thread& thread, CounterReading* readings) {
  if (thread.counters->read({readings, thread.counter_count})) [[likely]] {
    return true;
  }
  give_up_counting(thread);
  return false;
}

SharedReading* own_events(const Thread& thread) {
  return segment::tail<SharedReading>(thread.record);
}

inline void add_difference(SharedReading& sum, const CounterReading& later,
                           const CounterReading& earlier) {
  // A value read partly in user space can trail the kernel's by a little; totals never go back.
  const auto growth = [](std::uint64_t to, std::uint64_t from) {
    return static_cast<std::uint64_t>(
        std::max<std::int64_t>(0, static_cast<std::int64_t>(to - from)));
  };
  sum.value.add(growth(later.value, earlier.value));
  sum.enabled_ns.add(growth(later.enabled_ns, earlier.enabled_ns));
  sum.running_ns.add(growth(later.running_ns, earlier.running_ns));
}

CounterReading programs_share(const CounterReading& reading, const SharedReading& own) {
  return {reading.value - own.value.get(), reading.enabled_ns - own.enabled_ns.get(),
          reading.running_ns - own.running_ns.get()};
}

void store(SharedReading& place, const CounterReading& reading) {
  place.value.set(reading.value);
  place.enabled_ns.set(reading.enabled_ns);
  place.running_ns.set(reading.running_ns);
}

Ticks cost_of_two_readings(Thread& thread) {
  std::uint64_t least = UINT64_MAX;
  for (int attempt = 0; attempt < 3 && thread.counting; ++attempt) {
    const Ticks before = read_clock(thread.clock);
    read_into(thread, thread.readings);
    least = std::min(least, count(elapsed(before, read_clock(thread.clock))));
  }
  return Ticks{2 * least};
}

}  // namespace

void start_counting(Thread& thread) noexcept {
  thread.record->region_cost.set(thread.record->clock_cost.get());
  Session* session = current_session();
  if (session == nullptr || thread.counter_count == 0) return;
  const Interlude interlude;
  try {
    const std::lock_guard lock(session->mutex);
    thread.counters = events::CounterSet::for_this_thread(session->plan);
    if (thread.counters) {
      session->collector.send({.thread = thread.record->head.id}, thread.counters->descriptors());
    }
  } catch (...) {
    thread.counters.reset();
  }
  if (!thread.counters) {
    give_up_counting(thread);
    return;
  }
  for (std::size_t index = 0; index < thread.counter_count; ++index)
    store(own_events(thread)[index], {});
  thread.counting = true;
  thread.record->region_cost.set(
      Ticks{count(thread.record->clock_cost.get()) + count(cost_of_two_readings(thread))});
}

Ticks count_begin(Thread& thread, segment::RegionRecord& region) noexcept {
  Ticks begins{};
  if (!thread.counters->read_at_begin(thread.readings, begins)) [[unlikely]] {
    give_up_counting(thread);
  }
  if (thread.clock != ClockSource::cycle_counter) begins = read_clock(thread.clock);
  auto* counters = segment::tail<segment::RegionCounter>(&region);
  for (std::size_t index = 0; index < thread.counter_count; ++index) {
    store(counters[index].boundary,
          programs_share(thread.readings[index], own_events(thread)[index]));
  }
  return begins;
}

void count_end(Thread& thread, segment::RegionRecord& region, Ticks ended) noexcept {
  if (thread.clock != ClockSource::cycle_counter) ended = read_cycle_counter();
  if (!thread.counters->read_at_end(thread.readings, ended)) [[unlikely]] {
    give_up_counting(thread);
    return;
  }
  // Whoever sees a total grow must also see that the region has stopped.
  std::atomic_thread_fence(std::memory_order_release);
  auto* counters = segment::tail<segment::RegionCounter>(&region);
  for (std::size_t index = 0; index < thread.counter_count; ++index) {
    SharedReading& boundary = counters[index].boundary;
    const CounterReading now = programs_share(thread.readings[index], own_events(thread)[index]);
    add_difference(counters[index].total, now,
                   {boundary.value.get(), boundary.enabled_ns.get(), boundary.running_ns.get()});
    store(boundary, now);
  }
}

OwnWork::OwnWork(Thread& thread) noexcept
    : thread_(thread),
      counted_(thread.counting && thread.region != &thread.top &&
               read_into(thread, thread.before_own_work)) {}

OwnWork::~OwnWork() {
  if (!counted_ || !read_into(thread_, thread_.readings)) return;
  for (std::size_t index = 0; index < thread_.counter_count; ++index) {
    add_difference(own_events(thread_)[index], thread_.readings[index],
                   thread_.before_own_work[index]);
  }
}

}  // namespace mpitally::rank
