#pragma once

#include <cstdint>
#include <string>

#include "libcore/wire/codec.hpp"

namespace mpitally::link {

// This process's place in a job step. It comes from the launcher, not from MPI, so it is known
// before MPI_Init and needs no message.
struct Launch {
  std::string launcher;  // empty for a process that is a job by itself
  std::string name;      // short, and fit for a file's name
  wire::Digest key;      // the same for all ranks of the step, and for no other step
  std::int32_t rank = 0;
  std::int32_t ranks = 1;
  std::int32_t local_ranks = 1;  // on this host

  static void fields(auto& self, auto& visit) {
    visit(self.launcher, self.name, self.key, self.rank, self.ranks, self.local_ranks);
  }
};

inline constexpr std::int32_t max_ranks = 1 << 24;

Launch detect_launch();

// This process as a job of one rank.
Launch lone_launch();

}  // namespace mpitally::link
