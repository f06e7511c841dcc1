// The little that is kept of each of many jobs. docs/jobs.md defines the values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "collector/store/profile.hpp"

namespace mpitally::analysis::jobs {

// A host's part in a job.
struct HostPart {
  std::string name;
  std::int64_t cores = 0;
  // The time of its median rank outside MPI, over that on the job's other hosts of its kind.
  double slowness = not_measured;
  double delay_seconds = 0;  // by how much it exceeded the slowest of those

  static void fields(auto& self, auto& visit) {
    visit(self.name, self.cores, self.slowness, self.delay_seconds);
  }
};

// Its texts are valid UTF-8, and short.
struct JobRecord {
  // These two come from the file system, and not from what the profile says.
  std::string file;
  std::string user;

  std::string id;
  std::string program;
  std::string command;
  std::uint64_t workload = 0;  // a hash of the arguments and the processor models
  double started = 0;
  double seconds = 0;
  double run_seconds = not_measured;  // from MPI_Init to MPI_Finalize
  std::int64_t ranks = 0;
  std::int64_t cores = 0;
  double bytes_sent = 0;
  std::string status;  // as in a report
  std::string ending;  // finished, failed, running, hang, crash, out_of_memory, killed or unknown
  double parallel = not_measured;
  double load_balance = not_measured;
  double communication = not_measured;
  double hybrid = not_measured;
  double lost_seconds = not_measured;
  double stalled_seconds = 0;
  std::string cause;                  // "none" if nothing is lost; empty if that is not known
  std::vector<HostPart> hosts;        // by their lowest ranks
  std::vector<std::string> software;  // sorted; each is a kind and a name, as "module fftw/3.3"
  bool is_live = false;

  double core_hours(double time) const { return static_cast<double>(cores) * time / 3600; }

  static void fields(auto& self, auto& visit) {
    visit(self.id, self.program, self.command, self.workload, self.started, self.seconds,
          self.run_seconds, self.ranks, self.cores, self.bytes_sent, self.status, self.ending,
          self.parallel, self.load_balance, self.communication, self.hybrid, self.lost_seconds,
          self.stalled_seconds, self.cause, self.hosts, self.software, self.is_live);
  }
};

// How far a job is looked into. An outline lacks the tables that explain lost time.
enum class Scrutiny { outline, findings, critical_path };

// Throws std::runtime_error if the profile's times cannot be those of a job.
JobRecord record_job(const Profile& profile, Scrutiny scrutiny);

// Of an id such as 4711.10, the batch job and the step, which is empty if it has none.
std::pair<std::string, std::string> job_and_step(const std::string& id);

}  // namespace mpitally::analysis::jobs
