// Descriptions of the machine, and timers.
#include <sys/utsname.h>

#include <algorithm>
#include <cstring>

#include "libcore/clock/clock.hpp"
#include "libcore/events/catalogue.hpp"
#include "libcore/events/hardware.hpp"
#include "libcore/events/machine.hpp"
#include "libcore/papi/library.hpp"

namespace mpitally::papi {
namespace {

constexpr std::string_view component_name = "perf_event";

void add_cache(const events::Cache& cache, PAPI_mh_info_t& hierarchy) {
  if (cache.level < 1 || cache.level > PAPI_MAX_MEM_HIERARCHY_LEVELS) return;
  hierarchy.levels = std::max(hierarchy.levels, cache.level);
  for (PAPI_mh_cache_info_t& slot : hierarchy.level[cache.level - 1].cache) {
    if (slot.type != PAPI_MH_TYPE_EMPTY) continue;
    slot.type = (cache.type != "Data" ? PAPI_MH_TYPE_INST : 0) |
                (cache.type != "Instruction" ? PAPI_MH_TYPE_DATA : 0);
    slot.size = cache.bytes;
    slot.line_size = cache.line_bytes;
    slot.num_lines = cache.line_bytes > 0 ? cache.bytes / cache.line_bytes : 0;
    slot.associativity = cache.ways;
    return;
  }
}

PAPI_hw_info_t hardware_information() {
  const events::Hardware hardware = events::describe_hardware();
  PAPI_hw_info_t info{};
  info.totalcpus = hardware.cpus;
  info.sockets = hardware.sockets;
  info.cores = hardware.cores_per_socket;
  info.threads = hardware.threads_per_core;
  info.nnodes = hardware.numa_nodes;
  info.ncpu = hardware.cpus / hardware.numa_nodes;
  info.vendor = hardware.vendor_code;
  info.model = info.cpuid_model = hardware.model;
  info.cpuid_family = hardware.family;
  info.cpuid_stepping = hardware.stepping;
  info.revision = static_cast<float>(hardware.stepping);
  copy_text(hardware.vendor, info.vendor_string);
  copy_text(hardware.model_name, info.model_string);
  info.cpu_max_mhz = info.clock_mhz = hardware.max_megahertz;
  info.cpu_min_mhz = hardware.min_megahertz;
  info.mhz = static_cast<float>(hardware.max_megahertz);
  info.virtualized = hardware.is_virtual ? 1 : 0;
  for (const events::Cache& cache : hardware.caches) add_cache(cache, info.mem_hierarchy);
  return info;
}

PAPI_component_info_t component_information() {
  PAPI_component_info_t info{};
  copy_text(component_name, info.name);
  copy_text("perf", info.short_name);
  copy_text("The kernel's counters, through mpitally", info.description);
  copy_text(MPITALLY_VERSION, info.version);
  utsname system{};
  if (::uname(&system) == 0) copy_text(system.release, info.kernel_version);
  info.initialized = 1;
  info.disabled = check_observable(0);
  if (info.disabled != PAPI_OK) copy_text(pending_reason(), info.disabled_reason);
  std::size_t named = 0;
  if (const auto tables = events::native_tables()) {
    for (const events::NativePmu& pmu : (*tables)->pmus()) {
      if (named + 2 < PAPI_PMU_MAX) info.pmu_names[named++] = ::strdup(pmu.name.c_str());
    }
  }
  info.pmu_names[named] = ::strdup("perf");
  info.num_cntrs = events::count_hardware_counters();
  info.num_mpx_cntrs = static_cast<int>(events::max_counters);
  int code = PAPI_PRESET_MASK;
  info.num_preset_events = PAPI_query_event(code) == PAPI_OK ? 1 : 0;
  while (PAPI_enum_event(&code, PAPI_PRESET_ENUM_AVAIL) == PAPI_OK) ++info.num_preset_events;
  info.num_native_events = static_cast<int>(events::native_event_names().size());
  info.default_domain = PAPI_DOM_USER;
  info.available_domains = PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_SUPERVISOR;
  info.default_granularity = info.available_granularities = PAPI_GRN_THR;
  info.hardware_intr_sig = overflow_signal();
  info.attach = info.inherit = info.kernel_multiplex = info.hardware_intr = 1;
  // We need no ptrace, but PAPI says that it does, and programs wake a stopped child only then.
  info.attach_must_ptrace = 1;
  info.fast_real_timer = 1;
  info.fast_counter_read = events::allows_user_reads() ? 1 : 0;
  return info;
}

long long nanoseconds_of(clockid_t clock) {
  return static_cast<long long>(read_nanoseconds(clock));
}

}  // namespace

extern "C" {

int PAPI_num_components() {
  return 1;
}

int PAPI_get_component_index(const char* name) {
  if (name == nullptr) return fail(PAPI_EINVAL);
  return name == component_name ? 0 : fail(PAPI_ENOCMP);
}

int PAPI_disable_component(int component) {
  if (component != 0) return fail(PAPI_ENOCMP);
  return fail(with_reason(PAPI_ENOSUPP, "the only component cannot be disabled"));
}

int PAPI_disable_component_by_name(const char* name) {
  const int component = PAPI_get_component_index(name);
  return component < 0 ? component : PAPI_disable_component(component);
}

const PAPI_component_info_t* PAPI_get_component_info(int component) {
  return component == 0 ? described_once<component_information>() : nullptr;
}

const PAPI_hw_info_t* PAPI_get_hardware_info() {
  return described_once<hardware_information>();
}

int PAPI_num_cmp_hwctrs(int component) {
  if (component != 0) return fail(PAPI_ENOCMP);
  const int* const counters = described_once<events::count_hardware_counters>();
  return counters != nullptr ? *counters : PAPI_ENOINIT;
}

int PAPI_num_hwctrs() {
  return PAPI_num_cmp_hwctrs(0);
}

long long PAPI_get_real_cyc() {
  return static_cast<long long>(count(read_cycle_counter()));
}

long long PAPI_get_real_nsec() {
  return nanoseconds_of(CLOCK_MONOTONIC);
}

long long PAPI_get_real_usec() {
  return PAPI_get_real_nsec() / 1000;
}

long long PAPI_get_virt_nsec() {
  return nanoseconds_of(CLOCK_THREAD_CPUTIME_ID);
}

long long PAPI_get_virt_usec() {
  return PAPI_get_virt_nsec() / 1000;
}

long long PAPI_get_virt_cyc() {
  double hertz = 0;
  const int status =
      guarded([&] { return (hertz = events::cpu_hertz()) > 0 ? PAPI_OK : PAPI_ENOSUPP; });
  if (status != PAPI_OK) return status;
  return static_cast<long long>(static_cast<double>(PAPI_get_virt_nsec()) * 1e-9 * hertz);
}

}  // extern "C"
}  // namespace mpitally::papi
