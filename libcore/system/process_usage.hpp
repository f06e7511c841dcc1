// What /proc says of a process and its threads.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mpitally {

// Totals over all threads, living or not. -1 where the kernel does not say.
struct ProcessUsage {
  std::int64_t user_ms = -1;
  std::int64_t system_ms = -1;
  std::int64_t minor_faults = -1;
  std::int64_t major_faults = -1;
  std::int64_t read_bytes = -1;
  std::int64_t written_bytes = -1;
  std::int64_t resident_bytes = -1;
  std::int32_t threads = -1;

  static void fields(auto& self, auto& visit) {
    visit(self.user_ms, self.system_ms, self.minor_faults, self.major_faults, self.read_bytes,
          self.written_bytes, self.resident_bytes, self.threads);
  }
};

struct ThreadUsage {
  std::int32_t tid = 0;
  std::int64_t running_ns = -1;
  std::int64_t queued_ns = -1;
  std::int64_t voluntary_switches = -1;
  std::int64_t involuntary_switches = -1;
  // Of its process.
  std::int64_t peak_resident_bytes = -1;
  std::int64_t swapped_bytes = -1;

  static void fields(auto& self, auto& visit) {
    visit(self.tid, self.running_ns, self.queued_ns, self.voluntary_switches,
          self.involuntary_switches);
  }
};

// Nothing, or no threads, once the process has gone.
std::optional<ProcessUsage> read_process_usage(pid_t pid);
// The same, from the text of /proc/PID/stat and /proc/PID/io.
std::optional<ProcessUsage> parse_process_usage(std::string_view stat, std::string_view io);
std::vector<pid_t> list_threads(pid_t pid);
std::vector<ThreadUsage> read_thread_usage(pid_t pid);

// A field of /proc/PID/stat from the fourth on, numbered as in proc(5).
std::optional<std::int64_t> read_stat_field(pid_t pid, int number);

// A process's arguments; none if they cannot be read.
std::vector<std::string> read_command_line(pid_t pid);

}  // namespace mpitally
