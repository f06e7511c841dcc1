#pragma once

#include <sys/types.h>

#include "libcore/events/counter.hpp"
#include "libcore/events/refusal.hpp"

namespace mpitally::events {

// What it means that perf_event_open failed so, for the caller (`thread` 0) or another thread.
Refusal explain_open_failure(const Counter& counter, int error_number, pid_t thread);

Refusal no_pmu_refusal();

}  // namespace mpitally::events
