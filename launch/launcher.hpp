// Getting the wrappers and the settings through a launcher to its ranks, and to nothing else.
#pragma once

#include <string>
#include <string_view>

#include "launch/environment.hpp"

namespace mpitally::launch {

// Open MPI passes only variables that start with OMPI_ to other hosts. Settings travel under this
// prefix, and the fork agent takes it off.
inline constexpr std::string_view carried_prefix = "OMPI_MPITALLY_CARRY_";
// Tells the fork agent that `mpitally run` will say how the job ended.
inline constexpr char supervised_variable[] = "OMPI_MPITALLY_RUN";

// What to call the job of a launcher's command: its first MPI program, or else its first program.
std::string program_name(const Words& words);

// Changes a command so that its ranks are profiled with the settings in its environment. Returns
// what seems to stand in the way, if anything does.
std::string reach_ranks(Launch& launch);

// Open MPI starts each rank through mpitally-agent. Unlike -x, that reaches every program of a
// job. Returns the fork agent's command.
std::string reach_through_open_mpi(Variables& variables);

}  // namespace mpitally::launch
