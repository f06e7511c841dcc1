#include "cli/launch/job.hpp"

#include <fmt/core.h>

#include "cli/launch/child.hpp"
#include "cli/launch/launcher.hpp"

namespace mpitally::launch {

int run_job(Launch launch) {
  if (value_of(launch.variables, "MPITALLY_ENABLE") == "0") return become(launch);
  const SignalRelay relay;
  const std::string obstacle = reach_ranks(launch);
  const int code = relay.run(launch);
  if (!obstacle.empty()) fmt::print(stderr, "mpitally: {}\n", obstacle);
  return code;
}

}  // namespace mpitally::launch
