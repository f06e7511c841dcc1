#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "collector/sampling/sample_pages.hpp"
#include "collector/sampling/sample_ring.hpp"

namespace mpitally::sampling {

// A ring for each thread of a process. The kernel cannot let new threads inherit a thread's ring,
// so each is attached when its creator's ring tells of it.
class SampledThreads {
 public:
  SampledThreads(pid_t pid, Request request, RingBudget& budget);

  struct News {
    bool lost = false;
    bool attached = false;
  };
  News drain(std::vector<Record>& records);
  // The thread ran the application's code or the OpenMP runtime's, so it is no library's helper.
  void mark_working(pid_t tid);
  // Fills in all but the functions.
  void describe(FunctionPage& page, bool ran_openmp);

 private:
  struct Life {
    std::uint64_t elapsed_ns = 0;
    std::uint64_t awake_ns = 0;  // running, or waiting for a CPU
  };
  struct Thread {
    std::unique_ptr<SampleRing> ring;  // null if it could not be sampled
    bool working = false;
    std::optional<Life> first;
    std::optional<Life> latest;
  };
  struct Workers {
    std::uint64_t elapsed_ns = 0;
    std::uint64_t asleep_ns = 0;
    void add(const Thread& thread);
  };

  bool attach(pid_t tid);
  std::optional<Life> read_life(pid_t tid) const;

  pid_t pid_;
  Request request_;
  RingBudget& budget_;
  std::map<pid_t, Thread> threads_;
  bool changed_ = false;
  std::uint64_t lost_ = 0;
  std::uint32_t sampled_ = 0;
  std::uint32_t unsampled_ = 0;
  int error_ = 0;
  std::uint32_t most_workers_ = 0;
  Workers ended_workers_;
};

}  // namespace mpitally::sampling
