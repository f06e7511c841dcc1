// Where the ranks of an unfinished job were at their last readings.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "analysis/format/names.hpp"
#include "analysis/stacks/stacks.hpp"

namespace mpitally::analysis {

// A job is called stalled after this long without a completed MPI call.
inline constexpr double stall_seconds = 10;
// People kill a job that prints nothing sooner than we would call it stalled.
inline constexpr double patience_with_the_dead = 2;

enum class Occupation : std::uint8_t { unknown, finished, computing, polling, in_call };

struct Position {
  Occupation occupation = Occupation::unknown;
  const ThreadRow* thread = nullptr;  // the one that tells most, which is no listener if possible
  double idle_seconds = 0;            // since the rank last completed an MPI call; less suspensions
  std::span<const ThreadRow> threads{};
  bool has_company = false;   // another thread runs outside MPI, and may yet make a call
  bool polls_seldom = false;  // it sleeps or does I/O in between, and may go on by itself

  bool waits() const {
    return occupation == Occupation::in_call || occupation == Occupation::polling;
  }
};

// One for each rank.
std::vector<Position> locate_ranks(const Profile& profile, const Stacks& stacks);

// Ranks in the same region and call.
struct Whereabouts {
  Ranks ranks;
  std::int32_t region_id = -1;
  std::int32_t site_id = -1;
  bool in_mpi = false;
  std::string description;  // "in MPI_Recv at halo.c:88, in step/halo"
  std::string path;         // of the region
};

// Of the ranks that have not finished, largest group first.
std::vector<Whereabouts> group_by_place(const Profile& profile,
                                        const std::vector<Position>& positions);

// "in MPI_Recv at halo.c:88 (from rank 12, tag 7), in step/halo"
std::string describe_position(const Profile& profile, const Position& position);

// The messages that a thread may be waiting for.
std::vector<WaitRow> waits_of(const Profile& profile, const ThreadRow& thread);

double last_reading(const RankRow& rank);
// Its collector fell silent while the rest of the job was still being read.
bool lost_contact(const Profile& profile, const RankRow& rank);

}  // namespace mpitally::analysis
