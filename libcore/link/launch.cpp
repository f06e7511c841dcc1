#include "libcore/link/launch.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <utility>

#include "libcore/clock/clock.hpp"
#include "libcore/settings/settings.hpp"
#include "libcore/system/hash.hpp"
#include "libcore/system/host_name.hpp"
#include "libcore/system/process_usage.hpp"
#include "libcore/system/words.hpp"

namespace mpitally::link {
namespace {

std::int32_t number_in(const char* name) {
  const std::int64_t number = leading_number(variable(name).value_or("")).value_or(-1);
  return std::in_range<std::int32_t>(number) ? static_cast<std::int32_t>(number) : -1;
}

wire::Digest key_from(std::initializer_list<const char*> names) {
  std::uint64_t key = 0;
  for (const char* name : names) key = hash_text(key, variable(name).value_or(""));
  return {key};
}

// The scheduler's name for the job, if there is a scheduler.
std::string scheduler_job() {
  const auto array = variable("SLURM_ARRAY_JOB_ID");
  if (array) return *array + '_' + variable("SLURM_ARRAY_TASK_ID").value_or("");
  const std::string job = variable("SLURM_JOB_ID").value_or(variable("PBS_JOBID").value_or(""));
  return job.substr(0, job.find('.'));
}

std::string name_from(wire::Digest key) {
  std::string name = scheduler_job();
  if (!name.empty()) name += '.';
  for (int shift = 0; shift < 32; shift += 4) name += "0123456789abcdef"[key.bits >> shift & 15];
  return name;
}

std::optional<Launch> open_mpi_launch() {
  if (!variable("OMPI_COMM_WORLD_SIZE")) return std::nullopt;
  // Version 4's namespace can repeat between jobs, but it tells spawned programs from their
  // parents.
  const wire::Digest key = key_from({"OMPI_MCA_orte_precondition_transports", "PMIX_NAMESPACE"});
  return Launch{"Open MPI",
                name_from(key),
                key,
                number_in("OMPI_COMM_WORLD_RANK"),
                number_in("OMPI_COMM_WORLD_SIZE"),
                number_in("OMPI_COMM_WORLD_LOCAL_SIZE")};
}

// Hydra sets no variable that names the job. Its proxy, an ancestor of every rank, has the address
// of the one mpiexec and the number of the process group among its arguments.
std::optional<wire::Digest> hydra_key() {
  pid_t pid = ::getppid();
  for (int generation = 0; generation < 32 && pid > 1; ++generation) {
    const std::vector<std::string> words = read_command_line(pid);
    const auto value_of = [&](const char* option) {
      const auto found = std::find(words.begin(), words.end(), option);
      return words.end() - found > 1 ? found[1] : std::string();
    };
    const std::string address = value_of("--control-port");
    if (!address.empty()) return wire::Digest{hash_text(hash_text(0, address), value_of("--pgid"))};
    pid = static_cast<pid_t>(read_stat_field(pid, 4).value_or(0));
  }
  return std::nullopt;
}

std::optional<Launch> hydra_launch() {
  if (!variable("MPI_LOCALNRANKS")) return std::nullopt;
  const auto key = hydra_key();
  if (!key) return std::nullopt;
  return Launch{"Hydra",
                name_from(*key),
                *key,
                number_in("PMI_RANK"),
                number_in("PMI_SIZE"),
                number_in("MPI_LOCALNRANKS")};
}

std::optional<Launch> srun_launch() {
  // The batch script has no step id, and an interactive shell has one beyond 2^31.
  const std::int32_t step = number_in("SLURM_STEP_ID");
  if (step < 0) return std::nullopt;
  // What a user types into `srun --pty bash` runs in one task only, unless it is an MPI program.
  if (variable("SLURM_PTY_PORT") && ::dlsym(RTLD_DEFAULT, "PMPI_Init") == nullptr)
    return std::nullopt;
  const std::string tasks = variable("SLURM_GTIDS").value_or("");
  return Launch{"srun",
                scheduler_job() + '.' + std::to_string(step),
                key_from({"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID",
                          "SLURM_RESTART_COUNT", "SLURM_SRUN_COMM_PORT"}),
                number_in("SLURM_PROCID"),
                number_in("SLURM_STEP_NUM_TASKS"),
                static_cast<std::int32_t>(std::count(tasks.begin(), tasks.end(), ',')) + 1};
}

}  // namespace

Launch lone_launch() {
  const wire::Digest key{hash_number(hash_text(static_cast<std::uint64_t>(::getpid()), host_name()),
                                     read_nanoseconds(CLOCK_REALTIME))};
  return {"", name_from(key), key};
}

Launch detect_launch() {
  // srun comes last: the other launchers use it to start their own daemons.
  for (const auto detect : {open_mpi_launch, hydra_launch, srun_launch}) {
    std::optional<Launch> launch = detect();
    if (!launch) continue;
    if (launch->rank < 0 || launch->rank >= launch->ranks || launch->ranks > max_ranks) break;
    launch->local_ranks = std::clamp(launch->local_ranks, 1, launch->ranks);
    return *launch;
  }
  return lone_launch();
}

}  // namespace mpitally::link
