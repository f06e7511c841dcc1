// large_profile RANKS FILE: writes the profile of a job with 100 ranks a host, 100 regions and 100
// call sites a rank, a timeline, sampled collectives and one slow host, to time `report` on.
#include <cstdio>
#include <stdexcept>

#include "collector/store/hdf5_profile.hpp"
#include "tests/unit/store/sample_profile.hpp"

namespace {

using namespace mpitally;

void describe_rank(Profile& profile, RankRow& rank) {
  rank.host_id = rank.rank / 100;
  rank.affinity = std::to_string(rank.rank % 100);
  rank.started_at = rank.startup_seconds = rank.shutdown_seconds = 0;
  rank.seconds = rank.run_seconds = 600;
  rank.run_mpi_seconds = rank.host_id == 7 ? 10 : 200 + rank.rank % 5;
  for (int part = 1; part <= 32; ++part) {
    const double share = part / 32.0;
    profile.timeline.edit().rows.push_back(
        {rank.rank, 600 * share, 600 * share, rank.run_mpi_seconds * share});
    profile.collectives.edit().rows.push_back(
        {rank.rank, 0, part, 0, 0, rank.run_mpi_seconds / 1000});
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: large_profile RANKS FILE");
  const int ranks = std::stoi(argv[1]);
  Profile profile = sample_profile(ranks, 100);
  profile.job.seconds = 600;
  profile.job.complete = true;
  profile.communicators.edit().rows = {{0, "1", "MPI_COMM_WORLD", ranks}};
  profile.hosts.edit().rows.clear();
  for (int host = 0; host * 100 < ranks; ++host)
    profile.hosts.edit().rows.push_back({"node" + std::to_string(host)});
  for (RankRow& rank : profile.ranks.edit().rows) describe_rank(profile, rank);
  summarise(profile);
  write_hdf5(profile, argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
