#pragma once

#include <map>
#include <string>

#include "collector/journal/sections.hpp"
#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

// Follows a rank's use of CPU, memory and I/O through /proc, at no cost to the rank.
class ProcessWatch {
 public:
  // The last two are what the rank read of itself when it started.
  ProcessWatch(pid_t pid, const ProcessUsage& usage, const std::vector<ThreadUsage>& threads);

  // Looking at each thread costs more than the rest together, so it is not done every time.
  void look(double age_seconds, bool at_threads);

  // What the profiler has read in the rank so far, which later looks leave out.
  void set_own_read_bytes(std::uint64_t bytes) { own_read_bytes_ = bytes; }

  // Since the rank started, as of the last look at which it lived.
  const ProcessUsage& usage() const { return usage_; }
  const pages::Scheduling& scheduling() const { return scheduling_; }
  const std::string& affinity() const { return affinity_; }
  struct Wanted {
    double running = 0;
    double queued = 0;
  };
  // For how long each thread has wanted a CPU; none where the kernel does not say.
  std::map<pid_t, Wanted> wanted_seconds() const;

 private:
  struct Thread {
    ThreadUsage first;
    ThreadUsage last;
  };
  void look_at_threads(double age_seconds);

  pid_t pid_;
  // Kept open, since finding them anew would cost more than reading them.
  FileDescriptor stat_file_;
  FileDescriptor io_file_;
  ProcessUsage first_;
  ProcessUsage usage_;
  std::uint64_t own_read_bytes_ = 0;
  std::map<pid_t, Thread> threads_;
  pages::Scheduling scheduling_;
  std::string affinity_;
  std::int32_t busy_for_affinity_ = 0;  // a look that finds fewer busy threads does not change it
};

}  // namespace mpitally
