#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>

#include "analysis/format/safe_text.hpp"
#include "cli/counters/checks.hpp"
#include "cli/options.hpp"
#include "libcore/events/machine.hpp"
#include "libcore/system/installation.hpp"

namespace mpitally::cli {
namespace {

int print_checks(std::string_view title, const std::vector<counters::Check>& checks) {
  constexpr std::array<std::string_view, 4> labels{"ok", "skipped", "warning", "FAILED"};
  int failures = 0;
  fmt::print("\n{}\n", title);
  for (const counters::Check& check : checks) {
    fmt::print("  {:<8} {:<14} {}\n", labels.at(static_cast<std::size_t>(check.outcome)),
               check.subject, analysis::printable(check.finding));
    if (!check.remedy.empty()) fmt::print("{:26}-> {}\n", "", analysis::printable(check.remedy));
    if (check.outcome == counters::Check::Outcome::failed) ++failures;
  }
  return failures;
}

}  // namespace

int doctor_command(const Arguments& arguments) {
  std::vector<std::string> program;
  Options options(
      "mpitally doctor [PROGRAM]",
      "Checks this machine's permissions, counters, clock, limits and MPI, and says how\n"
      "to mend them. With a program, checks that its MPI matches. Run it on a compute\n"
      "node, and put its output into a bug report. Returns 1 if a check failed.",
      "srun -n 1 mpitally doctor ./app");
  if (!options.command(program).parse(arguments)) return 0;
  if (program.size() > 1) throw UsageError("give at most one program");

  utsname system{};
  ::uname(&system);
  fmt::print("mpitally {} in {}\n{} {} on {}, {} ({}), as user {}\n", MPITALLY_VERSION,
             library_folder(), +system.sysname, +system.release, +system.machine,
             events::cpu_model(), events::cpu_vendor(), ::geteuid());
  int failures = print_checks("This machine", counters::check_system());
  failures += print_checks("MPI", counters::check_mpi(program.empty() ? "" : program.front()));
  failures += print_checks("Counts of known work", counters::check_counts());
  fmt::print("\n{}\n", failures == 0 ? "No check failed." : fmt::format("{} failed.", failures));
  return failures == 0 ? 0 : 1;
}

}  // namespace mpitally::cli
