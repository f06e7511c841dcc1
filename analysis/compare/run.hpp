// What comparisons need of a profile, so that many large ones need not be held at once.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "collector/store/profile.hpp"

namespace mpitally::analysis {

// Something that a run spends time in.
struct Part {
  enum Kind : std::uint8_t { region, call, function } kind = region;
  std::string name;  // a region's path, an MPI function or a sampled function

  auto operator<=>(const Part&) const = default;
};

const char* name_of(Part::Kind kind);

struct PartCost {
  double seconds = 0;  // a region's on its slowest rank, the others' as the mean over ranks
  double calls = 0;    // over all ranks, without failed polls
  double bytes = 0;    // sent over all ranks; a region's include its children's
};

struct Run {
  std::string file;
  std::string job;  // tells one run from another
  std::int32_t ranks = 0;
  std::int32_t hosts = 0;
  bool complete = false;  // and it did not fail
  bool sampled = false;   // whether it has hot functions
  // What makes runs unlike, by a name such as "CPU".
  std::map<std::string, std::string> traits;

  double seconds = not_measured;  // from MPI_Init to MPI_Finalize, on the slowest rank
  double load_balance = not_measured;
  double communication = not_measured;
  double useful_seconds = not_measured;  // outside MPI, the mean over ranks
  std::map<Part, PartCost> parts;
  std::string failure;       // as "rank 3 exited with code 1"
  bool mpi_measured = true;  // false if its ranks made their calls unseen

  // Nothing if the run never entered the part.
  PartCost cost_of(const Part& part) const;
};

// Throws std::runtime_error if no rank of the profile measured any time.
Run measure_run(const Profile& profile, const std::string& file);

// Leaves one of each run that was given twice, and warns of it.
void drop_repeated_runs(std::vector<Run>& runs, std::vector<std::string>& warnings);

// Warns of each incomplete run, and of each trait that differs and is not `expected` to.
void warn_of_unlike_runs(std::span<const Run> runs, const std::vector<std::string>& expected,
                         std::vector<std::string>& warnings);

// Every part of any run. Calls and hot functions count only if all runs measured them.
std::vector<Part> parts_of(std::span<const Run> runs);

}  // namespace mpitally::analysis
