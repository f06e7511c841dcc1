#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <vector>

#include "collector/journal/thinned.hpp"
#include "collector/sampling/code_category.hpp"
#include "collector/sampling/kernel_estimate.hpp"
#include "collector/sampling/sample_tally.hpp"
#include "collector/sampling/sampled_threads.hpp"
#include "collector/sampling/team_stacks.hpp"
#include "collector/store/stack_text.hpp"
#include "collector/unwinding/unwind.hpp"

namespace mpitally::sampling {

// What the samplers of one host share.
struct Host {
  // Naming samples may keep the collector from its other work for `stretch`.
  explicit Host(Symbolizer& symbolizer,
                std::chrono::milliseconds stretch = std::chrono::milliseconds(5))
      : unwind_tables(symbolizer), catalog(stretch) {}

  // A frame for each of the stack's, innermost first, and then (truncated) unless it is whole.
  void name_frames(const unwinding::Stack& stack, std::vector<SharedCode>& frames);

  unwinding::UnwindTables unwind_tables;
  CodeCatalog catalog;
  StackPool stacks{catalog};
  RingBudget budget = RingBudget::of_this_host();
  std::size_t waiting_bytes = 0;  // in samples that are not yet named
  SharedCode truncated = catalog.mark(truncated_frame_name);
  SharedCode kernel = catalog.mark(kernel_frame_name);
};

// Samples every thread of another process, which notices nothing but the timer's interrupts. What
// cannot be sampled is explained in its description.
class ProcessSampler {
 public:
  ProcessSampler(pid_t pid, const Request& request, Host& host);
  ProcessSampler(const ProcessSampler&) = delete;
  ProcessSampler& operator=(const ProcessSampler&) = delete;
  ~ProcessSampler();

  // Takes in what the rings hold, also after the process has ended, and attaches new threads.
  // Samples that there is no time to name wait for a later call. Returns how soon to make it.
  std::chrono::milliseconds drain();
  // The same, but none waits: those that there is no time for get no line or inlined function.
  void flush();
  std::uint64_t samples() const { return samples_; }
  std::map<pid_t, Pursuit> pursuits() const { return threads_.pursuits(); }
  sent::SamplingRow describe();
  // `ranks` is the size of the job. The host's `stacks` then have the frames that these need.
  std::vector<sent::SampleRow> rows(std::size_t ranks) const { return tally_.rows(ranks, timed_); }

  // Up to `most` of the main thread's samples, evenly chosen. Their `time` is CLOCK_MONOTONIC's.
  std::vector<sent::TimedSampleRow> timed_rows(std::size_t most);

  // What a sample showed. Times are nanoseconds of CLOCK_MONOTONIC.
  struct Sighting {
    pid_t tid;
    std::uint64_t time;
    double seconds;  // that it stands for; 0 unless time is sampled
    const unwinding::Stack& stack;
    const unwinding::StackMemory& memory;
  };
  // May change a sample's frames, as Host::name_frames gives them, before it is counted.
  std::function<void(const Sighting&, std::vector<SharedCode>& frames)> amend_frames;

  struct Latest {
    SharedStack stack;  // without [kernel]
    std::uint64_t time = 0;
    KernelEstimate kernel;
    bool is_starting = false;  // it made a system call within MPI_Init, and is still there
  };
  // Each thread's last sample, also after its end.
  const std::map<pid_t, Latest>& latest() const { return latest_; }
  unwinding::CodeMap& code() { return code_; }

 private:
  using Clock = std::chrono::steady_clock;

  void read_rings();
  void count_waiting(bool all);
  void pop_waiting();
  unwinding::Stack unwind_sample(const Sample& sample, unwinding::StackMemory& memory);
  void credit_runtime();
  bool count(const Sample& sample, std::uint64_t time, bool may_wait);
  void tally(const Sample& sample, Latest& latest, bool follows_system_call);

  pid_t pid_;
  bool timed_;
  Host& host_;
  SampledThreads threads_;
  std::deque<Record> waiting_;
  unwinding::CodeMap code_;
  SampleTally tally_;
  TeamStacks teams_{host_.catalog};
  std::map<pid_t, Latest> latest_;
  Thinned<std::pair<std::uint64_t, SharedStack>> timed_samples_{1024};
  std::vector<SharedCode> frames_;  // of the sample being counted
  std::uint64_t samples_ = 0;
  std::uint64_t truncated_ = 0;
  bool may_lack_mappings_ = false;
  Clock::time_point attached_at_ = Clock::now();  // the latest thread
  Clock::time_point mappings_read_at_;
};

}  // namespace mpitally::sampling
