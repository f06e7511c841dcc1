#include "cli/launch/job.hpp"

#include <fmt/format.h>

#include "cli/launch/child.hpp"
#include "cli/launch/launcher.hpp"
#include "collector/outside_root.hpp"

namespace mpitally::launch {
namespace {

std::string why_no_profile(const std::string& obstacle, int code) {
  if (!obstacle.empty()) return "no profile: " + obstacle;
  return fmt::format(
      "no profile: the command ended{} and mpitally saw no rank call MPI_Init in a shared MPI "
      "library",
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
  const bool has_root = root.is_running();
  for (const auto& [name, value] : root.variables()) launch.variables[name] = value;
  const std::string obstacle = reach_ranks(launch);
  const int code = relay.run(launch);

  std::vector<std::string> lines = root.finish();
  // Without our root, the ranks have chosen one of their own, which has had its say.
  if (lines.empty() && (has_root || !obstacle.empty())) lines = {why_no_profile(obstacle, code)};
  for (const std::string& line : lines) say(line);
  return code;
}

}  // namespace mpitally::launch
