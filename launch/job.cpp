#include "launch/job.hpp"

#include <fmt/format.h>

#include "collector/root/outside_root.hpp"
#include "launch/child.hpp"
#include "launch/launcher.hpp"
#include "launch/watcher.hpp"

namespace mpitally::launch {
namespace {

std::string why_no_profile(const std::string& obstacle, bool has_profiled_rank, int code) {
  if (has_profiled_rank) {
    return "no profile: the ranks ended before their collector had started. If this machine is "
           "slow "
           "to start programs, raise MPITALLY_WAIT";
  }
  if (!obstacle.empty()) return "no profile: " + obstacle;
  return fmt::format(
      "no profile: the command ended{} and mpitally saw no rank call MPI_Init. If the program did "
      "start, 'mpitally doctor PROGRAM' checks whether it can be profiled",
      code == 0 ? "" : fmt::format(" with code {},", code));
}

}  // namespace

int run_job(Launch launch) {
  // The first rank reports the bad ones.
  std::vector<std::string> complaints;
  const Settings settings = read_settings(complaints);
  // Relinked ranks on other hosts have to be told.
  if (!settings.enabled) reach_through_open_mpi(launch.variables);
  if (!settings.enabled || find_program(launch.words.front()).empty()) return become(launch);

  const SignalRelay relay;
  OutsideRoot root(settings, program_name(launch.words));
  launch.variables.erase("MPITALLY_COLLECTOR_FILE");
  if (!root.address_file().empty())
    launch.variables["MPITALLY_COLLECTOR_FILE"] = root.address_file();
  RunWatcher watcher(launch.variables);
  const std::string obstacle = reach_ranks(launch);
  const int code = relay.run(launch);

  watcher.listen();
  // Ranks that are killed cannot wait for their collector, and a launcher may still return 0.
  const auto told = root.finish(watcher.has_profiled_rank());
  watcher.listen();
  std::vector<std::string> lines = told.value_or(std::vector<std::string>());
  if (lines.empty() && (told || !obstacle.empty()) && !watcher.was_cause_told())
    lines = {why_no_profile(obstacle, watcher.has_profiled_rank(), code)};
  for (const std::string& line : lines) say(line);
  return code;
}

}  // namespace mpitally::launch
