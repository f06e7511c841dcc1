#include "launch/rank.hpp"

#include <fmt/format.h>

#include "launch/launcher.hpp"
#include "launch/preload.hpp"
#include "launch/watcher.hpp"
#include "libcore/local_link/launcher_signs.hpp"
#include "libcore/settings/quantity.hpp"
#include "libcore/system/high_descriptor.hpp"

namespace mpitally::launch {
namespace {

void unpack_settings(Variables& variables) {
  for (const auto& [name, value] : Variables(variables)) {
    // One that the launcher was told to set comes first.
    if (name.starts_with(carried_prefix))
      variables.emplace(name.substr(carried_prefix.size()), value);
  }
}

std::optional<Family> launcher_family(const Variables& variables) {
  if (variables.contains("OMPI_COMM_WORLD_SIZE")) return Family::openmpi;
  if (variables.contains("MPI_LOCALNRANKS")) return Family::mpich;
  return std::nullopt;
}

}  // namespace

int become_rank(Launch launch) {
  Variables& variables = launch.variables;
  const std::string& word = launch.words.front();
  unpack_settings(variables);
  const bool enabled = parse_switch(value_of(variables, "MPITALLY_ENABLE")).value_or(true);
  if (!enabled || find_program(word).empty()) return become(launch);

  Program program = Program::inspect(word);
  if (!program.family) program.family = launcher_family(variables);
  const Preload preload = Preload::of(program);
  preload.apply(variables);
  // Libraries such as OpenBLAS start their threads before the profiler can do this.
  grow_descriptor_table(programs_descriptors);

  if (!variables.contains(supervised_variable) && link::read_launcher_signs().is_first()) {
    if (!preload.obstacle.empty()) {
      say("running unprofiled: " + preload.obstacle);
    } else if (program.is_static) {
      // It may only be a container's runtime, which goes on to start the real program.
      leave_watcher(variables, "no profile: " + relink_advice(word));
    } else {
      leave_watcher(
          variables,
          fmt::format(
              "no MPI call was recorded: {} ended without calling MPI_Init in a shared MPI library",
              word));
    }
  }
  return become(launch);
}

}  // namespace mpitally::launch
