#pragma once

#include <cstdint>
#include <string>

#include "libcore/local_link/launcher_signs.hpp"
#include "libcore/settings/settings.hpp"

namespace mpitally::link {

// This process's place in a job step.
struct Launch {
  std::string launcher;  // empty for a process that is a job by itself
  std::string name;      // short, and fit for a file's name
  wire::Digest key;      // the same for all ranks of the step
  wire::Digest group;    // the same for those of them that share a node collector
  std::int32_t rank = 0;
  std::int32_t ranks = 1;
  // The most ranks that the group may have, and whether it surely has that many.
  std::int32_t group_ranks = 1;
  bool group_is_counted = true;
  // The key is made of circumstances that another job step could share.
  bool key_is_guessed = false;
  // The process is a job by itself, until MPI_Init makes it a rank of a larger one.
  bool is_provisional = false;

  static void fields(auto& self, auto& visit) {
    visit(self.launcher, self.name, self.key, self.group, self.rank, self.ranks, self.group_ranks,
          self.group_is_counted, self.key_is_guessed, self.is_provisional);
  }
};

// For a rank whose number and job's size are known, from the launcher or from MPI.
Launch launch_of(const LauncherSigns& signs, std::int32_t rank, std::int32_t ranks,
                 const Settings& settings);

// This process as a job of one rank.
Launch lone_launch();

}  // namespace mpitally::link
