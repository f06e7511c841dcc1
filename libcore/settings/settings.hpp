#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libcore/settings/probes.hpp"

namespace mpitally {

// What the user's environment variables ask for. docs/settings.md describes them.
struct Settings {
  // Only a rank needs these.
  bool enabled = true;
  std::optional<std::string> events;
  std::uint64_t memory_bytes = 128 << 20;
  bool system_clock = false;
  bool crash_stack = false;          // it handles fatal signals
  std::optional<std::string> cupti;  // the library's path, or empty to look for it
  std::string log_folder;            // for the collectors that it starts; empty for none

  // These travel to the collector.
  std::string output;         // a file or a folder; empty if not given
  std::string output_folder;  // for a file that we name
  double interval_seconds = 1;
  double wait_seconds = 10;
  std::string root_file;     // holds the address of a root collector outside the job step
  double sample_rate = 99;   // 0 turns sampling off
  std::string sample_event;  // empty for CPU time
  Probes probes;
  bool trace = false;                     // every call is kept
  std::uint64_t trace_bytes = 128 << 20;  // for the whole job

  static void fields(auto& self, auto& visit) {
    visit(self.output, self.output_folder, self.interval_seconds, self.wait_seconds, self.root_file,
          self.sample_rate, self.sample_event, self.probes, self.trace, self.trace_bytes);
  }
};

// A bad value leaves the default in force. For it, and for a misspelt variable, a sentence is added
// to `complaints`.
Settings read_settings(std::vector<std::string>& complaints);

// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> variable(const char* name);

}  // namespace mpitally
