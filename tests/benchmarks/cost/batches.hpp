// Times steps in short batches and keeps the quickest, since other work only ever adds time.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>

#include "libcore/clock/clock.hpp"

namespace mpitally::cost {

inline constexpr int batch = 1000;

template <class Step>
[[gnu::noinline]] void keep_quickest(double& nanoseconds, int rounds, Step step) {
  const auto start = read_nanoseconds(CLOCK_MONOTONIC);
  for (int round = 0; round < rounds; ++round) step();
  const auto spent = read_nanoseconds(CLOCK_MONOTONIC) - start;
  nanoseconds = std::min(nanoseconds, static_cast<double>(spent) / rounds);
}

// Reports what `measured` takes more than `bare`, for each of the `units` that a step has: in
// nanoseconds, and in pairs of raw clock reads. Batches of the three take turns.
template <class Bare, class Measured>
void report_added(benchmark::State& state, int units, Bare bare, Measured measured) {
  const int rounds = std::max(1, batch / units);
  double clock_ns = 1e12;
  double bare_ns = 1e12;
  double measured_ns = 1e12;
  while (state.KeepRunning()) {
    keep_quickest(clock_ns, batch, [] {
      benchmark::DoNotOptimize(read_cycle_counter());
      benchmark::DoNotOptimize(read_cycle_counter());
    });
    keep_quickest(bare_ns, rounds, bare);
    keep_quickest(measured_ns, rounds, measured);
  }
  const double added_ns = (measured_ns - bare_ns) / units;
  const auto mean = benchmark::Counter::kAvgThreads;
  state.counters["added_ns"] = {added_ns, mean};
  state.counters["bare_ns"] = {bare_ns / units, mean};
  state.counters["clock_ns"] = {clock_ns, mean};
  state.counters["clock_pairs"] = {added_ns / clock_ns, mean};
}

}  // namespace mpitally::cost
