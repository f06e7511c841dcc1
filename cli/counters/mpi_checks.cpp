#include <fmt/format.h>

#include <filesystem>

#include "cli/counters/checks.hpp"
#include "cli/launch/environment.hpp"
#include "cli/launch/program.hpp"
#include "libcore/system/installation.hpp"

namespace mpitally::counters {
namespace {

using launch::Family;

std::string family_name(Family family) {
  return family == Family::openmpi ? "openmpi" : "mpich";
}

std::optional<Family> family_of_launcher(const std::string& path) {
  const std::string name = std::filesystem::weakly_canonical(path).filename();
  if (name.find("hydra") != std::string::npos) return Family::mpich;
  if (name == "orterun" || name == "prterun" || name == "mpirun") return Family::openmpi;
  return std::nullopt;
}

Check check_wrappers(const char* subject, const std::string& user, Family family) {
  const std::string name = family_name(family);
  if (std::filesystem::exists(library_folder() + "/libmpitally-" + name + ".so")) {
    return {Check::Outcome::ok, subject,
            fmt::format("{} is of {}, which has wrappers", user, name)};
  }
  return {Check::Outcome::failed, subject,
          fmt::format("{} is of {}, which mpitally was built without", user, name),
          "build mpitally again with that MPI's development files installed"};
}

Check check_program(const std::string& word, std::optional<Family> launcher) {
  if (launch::find_program(word).empty()) {
    return {Check::Outcome::failed, "program", "cannot find " + word, "give its path"};
  }
  const launch::Program program = launch::Program::inspect(word);
  if (program.is_static) {
    return {Check::Outcome::warning, "program", word + " is static", launch::relink_advice(word)};
  }
  if (!program.family) {
    return {Check::Outcome::skipped, "program", word + " does not link an MPI directly"};
  }
  if (launcher && launcher != program.family) {
    return {Check::Outcome::failed, "program",
            fmt::format("{} is of {}, but mpiexec is of {}", word, family_name(*program.family),
                        family_name(*launcher)),
            "launch it with its own MPI's mpiexec, or each rank runs as a job of one"};
  }
  return check_wrappers("program", word, *program.family);
}

}  // namespace

std::vector<Check> check_mpi(const std::string& program) {
  std::vector<Check> checks;
  const std::string launcher = launch::find_program("mpiexec");
  const auto family = launcher.empty() ? std::nullopt : family_of_launcher(launcher);
  if (family) {
    checks.push_back(check_wrappers("MPI", launcher, *family));
  } else {
    checks.push_back({Check::Outcome::warning, "MPI",
                      launcher.empty() ? "there is no mpiexec on the PATH"
                                       : launcher + " is of no MPI that mpitally knows",
                      "load Open MPI or MPICH; with srun, name a program to check instead"});
  }
  if (!program.empty()) checks.push_back(check_program(program, family));
  return checks;
}

}  // namespace mpitally::counters
