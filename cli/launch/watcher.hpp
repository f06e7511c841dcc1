#pragma once

#include <string>

#include "cli/launch/environment.hpp"

namespace mpitally::launch {

// Leaves a process behind to have the last word once the program that this process is about to
// become has ended: `reason` if it never reached MPI, or the path of a profile that no rank lived
// to announce. The program keeps this process's id and gains no child.
void leave_watcher(Variables& variables, const std::string& reason);

}  // namespace mpitally::launch
