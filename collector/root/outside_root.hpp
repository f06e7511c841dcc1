#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libcore/settings/settings.hpp"
#include "libcore/system/file_descriptor.hpp"

namespace mpitally {

// A root collector that runs outside the job step, and so outlives it. If it does not come up, the
// ranks choose a root among themselves, as they do under a plain launcher.
class OutsideRoot {
 public:
  // Waits for nothing, and touches no folder of the job's. `program` goes into the profile's name
  // if the settings give none.
  OutsideRoot(Settings settings, const std::string& program);

  // The value of MPITALLY_COLLECTOR_FILE that every rank needs; empty if there is no such root.
  const std::string& address_file() const { return settings_.root_file; }

  // Once the launcher has returned: waits for the profile, and gives the lines to print after
  // "mpitally: ". There are none if no rank reported, and nothing if the ranks were left to
  // themselves, and so have had their say. If it `expects_a_host`, it waits for a first one.
  std::optional<std::vector<std::string>> finish(bool expects_a_host);

 private:
  Settings settings_;
  FileDescriptor socket_;
};

}  // namespace mpitally
