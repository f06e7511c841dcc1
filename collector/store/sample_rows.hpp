// The rows of the tables of hot functions, with the conventions of rows.hpp.
//
// Samples are of CPU time in user mode, over all of a rank's threads. Where another event was
// sampled, every `seconds` here is NaN, and `event_count` is the estimate.
#pragma once

#include <cstdint>
#include <string>

#include "collector/store/rows.hpp"

namespace mpitally {

// A share that rests on fewer samples has a standard error above a fifth of itself.
inline constexpr std::int64_t few_samples = 25;

enum class CodeCategory : std::uint8_t { application, mpi, openmp, maths, other };
inline constexpr std::size_t code_categories = 5;

// Defines a function_id.
struct SymbolRow {
  std::int32_t function_id = 0;
  std::string function;  // "app+0x1a20" without a name; "(other)" for those too cold to list
  std::string module;
  CodeCategory category = CodeCategory::other;
};

// One for each rank that was sampled.
struct SamplingRow {
  std::int32_t rank = 0;
  std::string event;  // cpu-clock, or the event as the user gave it
  double rate = 0;    // samples a second of each thread's CPU time
  std::int64_t samples = 0;
  std::int64_t lost_samples = 0;
  std::int32_t threads = 0;
  std::int32_t unsampled_threads = 0;
  double seconds = not_measured;  // the sum of the next five
  double application_seconds = not_measured;
  double mpi_seconds = not_measured;
  double openmp_seconds = not_measured;  // in the runtime, where threads spin while they wait
  double maths_seconds = not_measured;
  double other_seconds = not_measured;
  // The threads beside the main one that worked in a rank that ran OpenMP code.
  std::int32_t workers = 0;
  double worker_seconds = not_measured;         // the sum of their lives
  double worker_asleep_seconds = not_measured;  // neither running nor ready to
};

// Samples in the function itself, not in those that it calls.
struct FunctionRow {
  std::int32_t rank = 0;
  std::int32_t function_id = 0;
  std::int64_t samples = 0;
  double seconds = not_measured;
  double event_count = not_measured;
};

// Over all ranks, hottest first.
struct LineRow {
  std::int32_t function_id = 0;
  std::string file;
  std::int32_t line = 0;
  std::int64_t samples = 0;
  double seconds = not_measured;
  double event_count = not_measured;
};

// Over all ranks, sorted by `stack`. Every sample is in one row.
struct StackRow {
  std::string stack;             // function names from the outermost known caller in, joined by ;
  std::int32_t function_id = 0;  // of the last of them
  std::int64_t samples = 0;
  double seconds = not_measured;
  double event_count = not_measured;
};

// One for each function that has samples, hottest first.
struct FunctionSummaryRow {
  std::int32_t function_id = 0;
  std::int32_t ranks = 0;  // that have samples in it
  std::int64_t samples = 0;
  double share = 0;  // of all that was sampled
  Spread seconds;    // over all sampled ranks, so also those that never ran it
};

}  // namespace mpitally
