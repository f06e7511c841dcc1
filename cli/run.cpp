#include <fmt/format.h>

#include "cli/launch_options.hpp"
#include "collector/root/outside_root.hpp"
#include "launch/child.hpp"
#include "launch/launcher.hpp"
#include "launch/watcher.hpp"

namespace mpitally::cli {
namespace {

std::string why_no_profile(const std::string& obstacle, bool has_profiled_rank, int code) {
  if (has_profiled_rank) {
    return "no profile: the ranks ended before their collector had started. If this machine is "
           "slow to start programs, raise MPITALLY_WAIT";
  }
  if (!obstacle.empty()) return "no profile: " + obstacle;
  return fmt::format(
      "no profile: the command ended{} and mpitally saw no rank call MPI_Init. If the program did "
      "start, 'mpitally doctor PROGRAM' checks whether it can be profiled",
      code == 0 ? "" : fmt::format(" with code {},", code));
}

// Returns the command's exit code.
int run_job(launch::Launch job) {
  // The first rank reports the bad ones.
  std::vector<std::string> complaints;
  const Settings settings = read_settings(complaints);
  // Relinked ranks on other hosts have to be told.
  if (!settings.enabled) launch::reach_through_open_mpi(job.variables);
  if (!settings.enabled || launch::find_program(job.words.front()).empty()) return become(job);

  const launch::SignalRelay relay;
  OutsideRoot root(settings, launch::program_name(job.words));
  job.variables.erase("MPITALLY_COLLECTOR_FILE");
  if (!root.address_file().empty()) job.variables["MPITALLY_COLLECTOR_FILE"] = root.address_file();
  launch::RunWatcher watcher(job.variables);
  const std::string obstacle = reach_ranks(job);
  const int code = relay.run(job);

  watcher.listen();
  // Ranks that are killed cannot wait for their collector, and a launcher may still return 0.
  const auto told = root.finish(watcher.has_profiled_rank());
  watcher.listen();
  std::vector<std::string> lines = told.value_or(std::vector<std::string>());
  if (lines.empty() && (told || !obstacle.empty()) && !watcher.was_cause_told())
    lines = {why_no_profile(obstacle, watcher.has_profiled_rank(), code)};
  for (const std::string& line : lines) launch::say(line);
  return code;
}

}  // namespace

int run_command(const Arguments& arguments) {
  Options options(
      "mpitally run [OPTION]... -- LAUNCHER... PROGRAM [ARGUMENT]...",
      "Runs a job and writes its profile, which 'mpitally report' then explains. Put your usual\n"
      "mpirun, mpiexec or srun command after the --. The program need not be rebuilt.\n"
      "The exit code is the job's own.",
      "mpitally run -o app.h5 -- mpirun -n 4 ./app input.dat");
  const auto launch = parse_launch(options, arguments);
  return launch ? run_job(*launch) : 0;
}

}  // namespace mpitally::cli
