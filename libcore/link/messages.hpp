// What a rank and its node collector say to each other. Both are of one release.
#pragma once

#include <string>
#include <vector>

#include "libcore/clock/clock.hpp"
#include "libcore/events/event_plan.hpp"
#include "libcore/link/launch.hpp"
#include "libcore/segment/layout.hpp"
#include "libcore/settings/settings.hpp"
#include "libcore/system/process_usage.hpp"

namespace mpitally::link {

enum class MessageType : std::uint8_t {
  hello = 1,
  counters,
  done,
  output,
  progress,
  release,
  aborting
};

// The first message. It carries the segment, and the socket by which the rank holds its number.
struct Hello {
  static constexpr MessageType type = MessageType::hello;
  std::string version = MPITALLY_VERSION;
  Launch launch;
  Settings settings;
  events::EventPlan plan;
  ClockSource clock = ClockSource::system;
  ClockAnchor start;
  double started = 0;  // `start`, in seconds since 1970
  std::string program;
  std::string command;
  std::string working_folder;
  std::vector<std::string> environment;  // NAME=value, for the variables that may be recorded
  ProcessUsage usage;
  std::vector<ThreadUsage> threads;
  std::string watcher;  // the name of its socket, if `mpitally exec` left one

  static void fields(auto& self, auto& visit) {
    visit(self.version, self.launch, self.settings, self.plan, self.clock, self.start, self.started,
          self.program, self.command, self.working_folder, self.environment, self.usage,
          self.threads, self.watcher);
  }
};

// Carries the descriptors of a CounterSet.
struct Counters {
  static constexpr MessageType type = MessageType::counters;
  // The thread whose regions they count; none for one of the sets that make up the rank's totals.
  segment::RecordId thread = segment::RecordId::none;
  std::uint32_t sets = 0;  // how many make up the totals

  static void fields(auto& self, auto& visit) { visit(self.thread, self.sets); }
};

// The rank is exiting, and waits to be released.
struct Done {
  static constexpr MessageType type = MessageType::done;
  std::int32_t exit_code = 0;
  Ticks ended{};

  static void fields(auto& self, auto& visit) { visit(self.exit_code, self.ended); }
};

// The rank is in MPI_Abort, which may get its collector killed too. It waits for a Progress.
struct Aborting {
  static constexpr MessageType type = MessageType::aborting;

  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// Where the profile goes, for the rank to name should its collector be lost.
struct Output {
  static constexpr MessageType type = MessageType::output;
  std::string path;

  static void fields(auto& self, auto& visit) { visit(self.path); }
};

// The collector is getting on with what a rank waits for.
struct Progress {
  static constexpr MessageType type = MessageType::progress;

  static void fields(auto& /*self*/, auto& /*visit*/) {}
};

// The collector has no terminal, so it gives one rank its lines to print.
struct Release {
  static constexpr MessageType type = MessageType::release;
  std::vector<std::string> lines;

  static void fields(auto& self, auto& visit) { visit(self.lines); }
};

}  // namespace mpitally::link
