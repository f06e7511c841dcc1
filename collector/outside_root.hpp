#pragma once

#include <string>
#include <utility>
#include <vector>

#include "libcore/settings/settings.hpp"
#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

// A root collector that runs outside the job step, and so outlives it. If it cannot be started, the
// ranks choose a root among themselves, as they do under a plain launcher.
class OutsideRoot {
 public:
  // `program` goes into the profile's name if the settings give none.
  OutsideRoot(const Settings& settings, const std::string& program);

  // Names and values that every rank's environment needs.
  std::vector<std::pair<std::string, std::string>> variables() const;

  // False if the ranks are left to themselves, and one of them prints the closing line.
  bool is_running() const { return static_cast<bool>(socket_); }

  // Once the launcher has returned: waits for the profile, and gives the lines to print after
  // "mpitally: ". There are none if no rank reported to this root.
  std::vector<std::string> finish();

 private:
  FileDescriptor socket_;
  std::string output_;
  double wait_seconds_;
};

}  // namespace mpitally
