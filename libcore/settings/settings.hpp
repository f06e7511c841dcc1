#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mpitally {

// What the user's environment variables ask for. docs/settings.md describes them.
struct Settings {
  // Only a rank needs these.
  bool enabled = true;
  std::optional<std::string> events;
  std::uint64_t memory_bytes = 128 << 20;
  bool system_clock = false;

  // These travel to the collector.
  std::string output;         // a file or a folder; empty if not given
  std::string output_folder;  // for a file that we name
  double interval_seconds = 1;
  double wait_seconds = 10;
  std::string root_file;     // holds the address of a root collector outside the job step
  double sample_rate = 99;   // 0 turns sampling off
  std::string sample_event;  // empty for CPU time

  static void fields(auto& self, auto& visit) {
    visit(self.output, self.output_folder, self.interval_seconds, self.wait_seconds, self.root_file,
          self.sample_rate, self.sample_event);
  }
};

// A bad value leaves the default in force. For it, and for a misspelt variable, a sentence is added
// to `complaints`.
Settings read_settings(std::vector<std::string>& complaints);

// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> variable(const char* name);

}  // namespace mpitally
