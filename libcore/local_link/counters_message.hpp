// How a rank hands its counters to its node collector.
#pragma once

#include "libcore/local_link/messages.hpp"

namespace mpitally::link {

struct Counters {
  static constexpr MessageType type = MessageType::counters;

  enum class News : std::uint8_t {
    // Carries the descriptors of `set`, which is a part of the rank's totals.
    part,
    // Carries a set of `events::presence_plan`. Time that it has and the parts lack was spent by
    // threads that no part counts.
    presence,
    // The parts so far cover all threads that exist. Until then there are no totals.
    whole,
    // The thread that `set` counts is ending.
    ended,
    // `set` parts ended before this collector was greeted, and had counted `readings`.
    past,
    // A thread has started that no part counts.
    missed,
    // The regions of `thread` read `set`, or else the set whose descriptors this carries.
    regions,
    // The one counter is the task clock, and is opened only after MPI_Init. Until `whole`, the
    // total
    // is the process's CPU time less the one of `readings`.
    cpu_time,
  };

  News news = News::part;
  std::uint64_t set = 0;  // parts are numbered from 1
  segment::RecordId thread = segment::RecordId::none;
  std::vector<events::CounterReading> readings;

  static void fields(auto& self, auto& visit) {
    visit(self.news, self.set, self.thread, self.readings);
  }
};

}  // namespace mpitally::link
