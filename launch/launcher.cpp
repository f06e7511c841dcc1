#include "launch/launcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "launch/preload.hpp"
#include "libcore/system/installation.hpp"

namespace mpitally::launch {
namespace {

namespace fs = std::filesystem;

enum class Launcher { none, open_mpi, hydra, srun };

Launcher identify(const std::string& word) {
  const std::string name = fs::path(word).filename();
  if (name == "srun") return Launcher::srun;
  if (!name.starts_with("mpirun") && !name.starts_with("mpiexec") && name != "orterun" &&
      name != "prterun") {
    return Launcher::none;
  }
  std::error_code ignored;
  const fs::path file = fs::canonical(find_program(word), ignored);
  if (file.filename() == "mpiexec.hydra") return Launcher::hydra;
  if (file.filename() == "orterun" || fs::exists(file.parent_path() / "ompi_info", ignored)) {
    return Launcher::open_mpi;
  }
  return fs::exists(file.parent_path() / "mpiexec.hydra", ignored) ? Launcher::hydra
                                                                   : Launcher::none;
}

// The settings, and the preload's variables with what the user has in them.
Variables rank_variables(const Variables& variables, const Preload& preload) {
  Variables wanted = profiler_settings(variables);
  for (const auto& addition : preload.additions) {
    wanted[addition.first] = value_of(variables, addition.first);
  }
  preload.apply(wanted);
  return wanted;
}

// An agent on the command line overrides the one in the environment, so ours goes before it there.
void extend_given_agent(Words& words, std::size_t launcher_at, const std::string& agent) {
  for (std::size_t at = launcher_at + 1; at + 2 < words.size() && find_program(words[at]).empty();
       ++at) {
    if (!words[at].starts_with('-') || !words[at].ends_with("mca")) continue;
    const std::string& name = words[at + 1];
    at += 2;
    if (name == "orte_fork_agent" || name == "odls_base_exec_agent")
      words[at].insert(0, agent + ' ');
  }
}

bool hydra_option_takes_value(std::string_view option) {
  constexpr std::string_view switches =
      " aps envall envnone genvall genvnone ilp64 l mps nolocal ordered-output pmi-port "
      "prepend-rank prepend-timestamp print-all-exitcodes print-rank-map profile prot rr "
      "silent-abort skip-launch-node v verbose ";
  return option.find('=') == option.npos && !option.starts_with("enable-") &&
         !option.starts_with("disable-") &&
         switches.find(fmt::format(" {} ", option)) == switches.npos;
}

// Intel MPI's -ilp64 does nothing but replace LD_PRELOAD, whatever other options say of it.
void spell_out_ilp64(Words& words, std::size_t at) {
  const auto is_preload = [](const std::string& word) { return word.starts_with("LD_PRELOAD"); };
  if (words[at] != "-ilp64" || std::ranges::any_of(words, is_preload)) return;
  words[at] = "libmpi_ilp64.so";
  words.insert(words.begin() + static_cast<std::ptrdiff_t>(at), {"-genv", "LD_PRELOAD"});
}

// Hydra's options are `-genv NAME VALUE` and `-genv NAME=VALUE`, and -env for one program.
void reach_through_hydra(Launch& launch, std::size_t launcher_at, const Preload& preload) {
  Words& words = launch.words;
  Variables wanted = rank_variables(launch.variables, preload);
  for (std::size_t at = launcher_at + 1; at + 1 < words.size(); ++at) {
    if (!words[at].starts_with('-')) {
      // A program. What follows is its own, up to the colon before the next program's options.
      while (at < words.size() && words[at] != ":") ++at;
      continue;
    }
    spell_out_ilp64(words, at);
    const std::string option = words[at].substr(words[at].starts_with("--") ? 2 : 1);
    if (hydra_option_takes_value(option)) ++at;
    if (option != "genv" && option != "env") continue;
    const std::size_t equals = words[at].find('=');
    const bool joined = equals != std::string::npos;
    const std::string name = words[at].substr(0, equals);
    if (option == "genv") wanted.erase(name);
    if (!joined) ++at;
    const std::string addition = value_of(preload.additions, name);
    if (!addition.empty() && at < words.size())
      words[at].insert(joined ? equals + 1 : 0, addition + ':');
  }
  for (const auto& [name, value] : wanted) {
    words.insert(words.begin() + static_cast<std::ptrdiff_t>(launcher_at) + 1,
                 {"-genv", name, value});
  }
}

// Adds to a list such as srun's --export takes.
void extend_exports(std::string& list, const Variables& variables, const Preload& preload) {
  const bool all = list == "ALL" || list.starts_with("ALL,");
  list = list == "NONE" ? "" : ',' + list;
  for (const auto& [name, value] : rank_variables(variables, preload)) {
    const std::string assignment = fmt::format(",{}=", name);
    const std::size_t given = list.find(assignment);
    const std::string addition = value_of(preload.additions, name);
    if (given != list.npos) {
      if (!addition.empty()) list.insert(given + assignment.size(), addition + ':');
    } else if (!addition.empty()) {
      list += assignment + value;
    } else if (!all) {
      // By name only, since a value may have commas.
      list += ',' + name;
    }
  }
  list.erase(0, 1);
}

void reach_through_srun(Launch& launch, std::size_t launcher_at, const Preload& preload) {
  Words& words = launch.words;
  constexpr std::string_view joined = "--export=";
  // What follows the program is its own.
  for (std::size_t at = launcher_at + 1; at < words.size() && find_program(words[at]).empty();
       ++at) {
    if (words[at].starts_with(joined)) {
      std::string list = words[at].substr(joined.size());
      extend_exports(list, launch.variables, preload);
      words[at] = std::string(joined) + list;
    } else if (words[at] == "--export" && at + 1 < words.size()) {
      extend_exports(words[++at], launch.variables, preload);
    }
  }
  std::string list = value_of(launch.variables, "SLURM_EXPORT_ENV");
  if (list.empty()) list = "ALL";
  extend_exports(list, launch.variables, preload);
  launch.variables["SLURM_EXPORT_ENV"] = list;
}

// The first of the words that is an MPI program stands for the job.
Program inspect_words(const Words& words, std::size_t from, std::string& obstacle) {
  for (std::size_t at = from; at < words.size(); ++at) {
    const Program program = Program::inspect(words[at]);
    if (program.family) return program;
    if (program.is_static && obstacle.empty()) obstacle = relink_advice(words[at]);
  }
  return {};
}

// The number of words if there is none.
std::size_t launcher_position(const Words& words) {
  std::size_t at = 0;
  while (at < words.size() && identify(words[at]) == Launcher::none) ++at;
  return at;
}

}  // namespace

std::string reach_through_open_mpi(Variables& variables) {
  const fs::path self = fs::read_symlink("/proc/self/exe");
  const std::string exec = self.string() + " exec";
  std::string agent = find_program(library_folder() + "/mpitally/mpitally-agent");
  // The agent's command is split at spaces, and other hosts may have only our `bin` on PATH.
  if (self.string().find(' ') != std::string::npos) {
    prepend(variables, "PATH", self.parent_path(), ':');
    agent = self.filename().string() + " exec";
  } else if (agent.empty()) {
    agent = exec;
  }
  for (const char* name : {"OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent"}) {
    // A site may have set that already.
    if (!value_of(variables, name).starts_with(exec)) prepend(variables, name, agent, ' ');
  }
  for (const auto& [name, value] : profiler_settings(variables)) {
    variables[std::string(carried_prefix) + name] = value;
  }
  variables[supervised_variable] = "1";
  return agent;
}

std::string program_name(const Words& words) {
  const std::size_t launcher_at = launcher_position(words);
  const auto first =
      words.begin() + static_cast<std::ptrdiff_t>(launcher_at < words.size() ? launcher_at + 1 : 0);
  auto found = std::find_if(first, words.end(), [](const std::string& word) {
    return Program::inspect(word).family.has_value();
  });
  if (found == words.end()) {
    found = std::find_if(first, words.end(),
                         [](const std::string& word) { return !find_program(word).empty(); });
  }
  return fs::path(found == words.end() ? words.front() : *found).filename();
}

std::string reach_ranks(Launch& launch) {
  const Words& words = launch.words;
  const std::size_t at = launcher_position(words);
  const Launcher launcher = at < words.size() ? identify(words[at]) : Launcher::none;

  std::string obstacle;
  Program program = inspect_words(words, launcher == Launcher::none ? 0 : at + 1, obstacle);
  if (!program.family && launcher == Launcher::hydra) program.family = Family::mpich;
  const Preload preload = Preload::of(program);

  switch (launcher) {
    case Launcher::open_mpi:
      extend_given_agent(launch.words, at, reach_through_open_mpi(launch.variables));
      break;
    case Launcher::hydra:
      reach_through_hydra(launch, at, preload);
      break;
    case Launcher::srun:
      reach_through_srun(launch, at, preload);
      break;
    case Launcher::none:
      // A program on its own, or a script that may call any launcher.
      reach_through_open_mpi(launch.variables);
      preload.apply(launch.variables);
      break;
  }
  return preload.obstacle.empty() ? obstacle : preload.obstacle;
}

}  // namespace mpitally::launch
