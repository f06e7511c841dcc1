#pragma once

#include <csignal>

#include "launch/environment.hpp"

namespace mpitally::launch {

// Holds back the signals that are meant for a job, from its making until this process ends, so that
// none can end this process before the profile is written. Threads started later inherit that.
class SignalRelay {
 public:
  SignalRelay();

  // Runs a command, passing the signals on to it. Returns its exit code, or 128 and its signal.
  int run(const Launch& launch) const;

 private:
  sigset_t held_{};
  sigset_t original_{};
};

}  // namespace mpitally::launch
