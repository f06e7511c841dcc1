#pragma once

#include <chrono>
#include <deque>
#include <vector>

#include "collector/sampling/address_space.hpp"
#include "collector/sampling/sample_tally.hpp"
#include "collector/sampling/sampled_threads.hpp"

namespace mpitally::sampling {

// What the samplers of one host share.
struct Host {
  // Naming samples may keep the collector from its other work for `stretch`.
  explicit Host(Symbolizer& symbolizer,
                std::chrono::milliseconds stretch = std::chrono::milliseconds(5))
      : catalog(symbolizer, stretch) {}

  CodeCatalog catalog;
  RingBudget budget = RingBudget::of_this_host();
};

// Samples every thread of another process, which notices nothing but the timer's interrupts. What
// cannot be sampled is explained in the snapshot.
class ProcessSampler {
 public:
  ProcessSampler(pid_t pid, const Request& request, Host& host);

  // Takes in what the rings hold, also after the process has ended, and attaches new threads.
  // Samples that there is no time to name wait for a later call. Returns how soon to make it.
  std::chrono::milliseconds drain();
  // The same, but none waits: those that there is no time for get no line or inlined function.
  void flush();
  std::uint64_t samples() const { return tally_.samples(); }
  // `ranks` is the size of the job.
  Snapshot snapshot(std::size_t ranks, bool with_details);

 private:
  using Clock = std::chrono::steady_clock;

  void read_mappings();
  void read_rings();
  void count_waiting(std::size_t most_left);
  bool count(const Sample& sample, bool may_wait);
  void add_callers(const Sample& sample, bool frameless, std::vector<SharedName>& stack);

  pid_t pid_;
  CodeCatalog& catalog_;
  SampledThreads threads_;
  std::deque<Record> waiting_;
  AddressSpace code_;
  SampleTally tally_;
  Place unknown_;
  bool ran_openmp_ = false;
  Clock::time_point attached_at_ = Clock::now();  // the latest thread
  Clock::time_point mappings_read_at_;
};

}  // namespace mpitally::sampling
