#include <fmt/format.h>
#include <sys/resource.h>

#include "cli/counters/checks.hpp"
#include "libcore/clock/clock.hpp"
#include "libcore/events/catalogue.hpp"
#include "libcore/events/hardware.hpp"
#include "libcore/events/machine.hpp"
#include "libcore/events/presets.hpp"
#include "libcore/events/schedule.hpp"

namespace mpitally::counters {
namespace {

using enum Check::Outcome;

std::optional<events::Refusal> try_named(std::string_view name) {
  return events::try_event(events::Catalogue("", "").find(name));
}

Check check_permission() {
  const auto paranoia = events::perf_event_paranoid();
  if (const auto refusal = try_named("task-clock")) {
    return {failed, "permission", refusal->reason,
            paranoia > 2 ? "as root: sysctl kernel.perf_event_paranoid=2"
                         : "allow perf_event_open; for Docker, run with --cap-add PERFMON"};
  }
  return {
      ok, "permission",
      fmt::format("this user may count (kernel.perf_event_paranoid is {})", paranoia.value_or(2))};
}

Check check_kernel_events() {
  if (!try_named("context-switches")) return {ok, "kernel events", "these may be counted too"};
  return {warning, "kernel events", "context-switches, cpu-migrations and :k cannot be counted",
          "if you need them, as root: sysctl kernel.perf_event_paranoid=1"};
}

Check check_pmu() {
  if (const auto refusal = try_named("instructions")) {
    return {warning, "PMU", refusal->reason,
            refusal->cause == events::Cause::no_pmu
                ? "use a bare-metal host, or turn on the virtual PMU; times and 'os' events work"
                : ""};
  }
  const std::string counters =
      fmt::format("{} events can be counted at once", events::count_hardware_counters());
  if (events::core_pmus().size() > 1) {
    return {warning, "PMU", counters + ", on only one of this CPU's types of core",
            "bind ranks to the fast cores"};
  }
  if (events::number_in_file("/proc/sys/kernel/nmi_watchdog") == 1) {
    return {warning, "PMU", counters + "; the NMI watchdog holds another counter",
            "to free it, as root: sysctl kernel.nmi_watchdog=0"};
  }
  return {ok, "PMU", counters};
}

Check check_user_reads() {
  if (try_named("instructions")) return {skipped, "fast reads", "there are no hardware counters"};
  if (events::allows_user_reads()) return {ok, "fast reads", "counters are read in user space"};
  const bool is_arm = events::number_in_file("/proc/sys/kernel/perf_user_access").has_value();
  return {warning, "fast reads", "each region boundary costs a system call",
          is_arm ? "as root: sysctl kernel.perf_user_access=1"
                 : "as root: echo 1 >/sys/bus/event_source/devices/cpu/rdpmc"};
}

Check check_event_names() {
  const auto tables = events::native_tables();
  if (!tables) return {failed, "event names", tables.refusal().reason, "install mpitally again"};
  const std::vector<events::NativePmu> pmus = (*tables)->pmus();
  for (const events::NativePmu& pmu : pmus) {
    if (!events::presets_of(pmu.name).empty()) {
      return {ok, "event names", fmt::format("libpfm4 knows this CPU as {}", pmu.name)};
    }
  }
  return {warning, "event names",
          pmus.empty() ? "libpfm4 does not know this CPU" : "only the generic presets fit this CPU",
          "use the names of 'mpitally avail --native', or raw codes"};
}

Check check_clock() {
  const std::string fault = cycle_counter_fault();
  if (fault.empty()) return {ok, "clock", "the cycle counter is steady"};
  return {warning, "clock", fault + ", so the slower clock_gettime is used",
          "in a virtual machine, pass the host's invariant counter through"};
}

Check check_limit(int resource, const char* subject, rlim_t wanted, const char* need,
                  const char* remedy) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  const std::string value =
      limit.rlim_cur == RLIM_INFINITY ? "no limit" : fmt::format("limit {}", limit.rlim_cur);
  if (limit.rlim_cur >= wanted) return {ok, subject, value};
  return {warning, subject, value + "; " + need, remedy};
}

}  // namespace

std::vector<Check> check_system() {
  std::vector<Check> checks{
      check_permission(),
      check_kernel_events(),
      check_pmu(),
      check_user_reads(),
      check_event_names(),
      check_clock(),
      check_limit(RLIMIT_NOFILE, "open files", 1024, "each event of each thread takes one",
                  "ulimit -n 4096"),
      check_limit(RLIMIT_MEMLOCK, "locked memory", 1 << 20, "sampling and fast reads use some",
                  "ulimit -l 8192"),
      check_limit(RLIMIT_FSIZE, "file size", 1 << 30, "it also caps a rank's shared memory",
                  "ulimit -f unlimited")};
  for (const std::string& fault : events::Catalogue::from_environment().faults()) {
    checks.push_back({failed, "user events", fault, "mend the file of PAPI_USER_EVENTS_FILE"});
  }
  return checks;
}

}  // namespace mpitally::counters
