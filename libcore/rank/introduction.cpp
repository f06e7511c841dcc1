#include "libcore/rank/introduction.hpp"

#include <unistd.h>

#include <climits>

#include "libcore/settings/paths.hpp"
#include "libcore/system/watcher_notice.hpp"

namespace mpitally::rank {
namespace {

// People mail profiles around, and environments hold secrets: only these are recorded.
constexpr const char* recorded_variables[] = {
    "MPITALLY_EVENTS",
    "MPITALLY_OUTPUT",
    "MPITALLY_INTERVAL",
    "MPITALLY_MEMORY",
    "MPITALLY_WAIT",
    "MPITALLY_CLOCK",
    "PAPI_EVENTS",
    "PAPI_USER_EVENTS_FILE",
    "OMP_NUM_THREADS",
    "OMP_PROC_BIND",
    "OMP_PLACES",
    "OMP_WAIT_POLICY",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "SLURM_CLUSTER_NAME",
    "SLURM_JOB_ID",
    "SLURM_JOB_NAME",
    "SLURM_JOB_PARTITION",
    "SLURM_STEP_ID",
    "SLURM_CPUS_PER_TASK",
    "SLURM_ARRAY_JOB_ID",
    "SLURM_ARRAY_TASK_ID",
    "PBS_JOBID",
    "PBS_JOBNAME",
    "PBS_QUEUE",
    "LOADEDMODULES",
    "MPITALLY_CRASH_STACK",
    "MPITALLY_CUPTI",
};

constexpr std::size_t max_command_bytes = 16 << 10;
constexpr std::size_t max_variable_bytes = 2 << 10;

std::string shortened(std::string text, std::size_t limit) {
  if (text.size() > limit) text.replace(limit, std::string::npos, "...");
  return text;
}

std::string quoted_for_shell(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"'\\$`&|;<>()*?[]{}!#~") == std::string::npos)
    return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + '\'';
}

}  // namespace

void describe_process(link::Hello& hello) {
  const pid_t pid = ::getpid();
  const std::vector<std::string> words = read_command_line(pid);
  for (const std::string& word : words) {
    hello.command += (hello.command.empty() ? "" : " ") + quoted_for_shell(word);
  }
  hello.command = shortened(std::move(hello.command), max_command_bytes);
  hello.program =
      words.empty() ? "program" : shortened(words[0].substr(words[0].rfind('/') + 1), NAME_MAX);

  hello.working_folder = starting_folder();
  for (const char* name : recorded_variables) {
    if (const auto value = variable(name)) {
      hello.environment.push_back(std::string(name) + '=' + shortened(*value, max_variable_bytes));
    }
  }
  hello.usage = read_process_usage(pid).value_or(ProcessUsage{});
  hello.threads = read_thread_usage(pid);
  hello.watcher = own_watcher().substr(0, sizeof(sockaddr_un));
}

}  // namespace mpitally::rank
