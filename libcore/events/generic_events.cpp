#include "libcore/events/generic_events.hpp"

#include <linux/perf_event.h>

#include <algorithm>
#include <array>

#include "libcore/system/words.hpp"

namespace mpitally::events {
namespace {

struct GenericEvent {
  std::string_view name;
  std::string_view alias;
  std::string_view preset;
  std::string_view description;
};

// Both tables are in the order of the kernel's numbers.
constexpr std::array<GenericEvent, 10> hardware_events{{
    {"cycles", "cpu-cycles", "PAPI_TOT_CYC", "Core clock cycles"},
    {"instructions", "", "PAPI_TOT_INS", "Instructions retired"},
    {"cache-references", "", "", "Cache accesses, on most CPUs to the last level"},
    {"cache-misses", "", "", "Cache misses, on most CPUs in the last level"},
    {"branches", "branch-instructions", "PAPI_BR_INS", "Branches retired"},
    {"branch-misses", "", "PAPI_BR_MSP", "Branches that were mispredicted"},
    {"bus-cycles", "", "", "Cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", "", "Cycles stalled for instructions"},
    {"stalled-cycles-backend", "idle-cycles-backend", "", "Cycles stalled for data or units"},
    {"ref-cycles", "ref-cpu-cycles", "PAPI_REF_CYC", "Cycles at the CPU's nominal rate"},
}};

constexpr std::array<GenericEvent, 12> software_events{{
    {"cpu-clock", "", "", "Nanoseconds on a CPU, by that CPU's timer"},
    {"task-clock", "", "", "Nanoseconds for which the thread ran"},
    {"page-faults", "faults", "", "Page faults"},
    {"context-switches", "cs", "", "Times that the thread left its CPU"},
    {"cpu-migrations", "migrations", "", "Times that the thread moved to another CPU"},
    {"minor-faults", "page-faults-min", "", "Page faults served from memory"},
    {"major-faults", "page-faults-maj", "", "Page faults that waited for a disk"},
    {"alignment-faults", "", "", "Unaligned accesses that the kernel fixed up"},
    {"emulation-faults", "", "", "Instructions that the kernel emulated"},
    {},
    {},
    {"cgroup-switches", "", "", "Context switches to a task of another cgroup"},
}};

constexpr std::array<std::string_view, 7> cache_names{"L1-dcache", "L1-icache", "LLC", "dTLB",
                                                      "iTLB",      "branch",    "node"};
constexpr std::array<std::string_view, 7> cache_descriptions{
    "the level 1 data cache", "the level 1 instruction cache", "the last level of cache",
    "the data TLB",           "the instruction TLB",           "the branch predictor",
    "the local NUMA node"};
constexpr std::array<std::string_view, 6> cache_actions{
    "loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses"};

std::string plain_spelling(std::string_view name) {
  std::string plain = lower_case(name);
  std::replace(plain.begin(), plain.end(), '_', '-');
  for (const std::string_view prefix : {"perf::", "perf-count-hw-", "perf-count-sw-"}) {
    if (plain.starts_with(prefix)) plain.erase(0, prefix.size());
  }
  return plain;
}

std::optional<EventDefinition> find_in_table(std::span<const GenericEvent> table,
                                             std::uint32_t type, std::string_view name) {
  for (std::size_t config = 0; config < table.size(); ++config) {
    const GenericEvent& event = table[config];
    if (name != event.name && name != event.alias) continue;
    EventDefinition definition =
        native_definition({std::string(event.name), type, config}, std::string(event.description));
    if (!event.preset.empty()) definition.meaning = event.preset;
    return definition;
  }
  return std::nullopt;
}

std::string cache_event_name(std::size_t cache, std::size_t action) {
  return std::string(cache_names[cache]) + '-' + std::string(cache_actions[action]);
}

std::optional<EventDefinition> find_cache_event(std::string_view name) {
  for (std::size_t cache = 0; cache < cache_names.size(); ++cache) {
    for (std::size_t action = 0; action < cache_actions.size(); ++action) {
      if (!same_name(name, cache_event_name(cache, action))) continue;
      const std::uint64_t config = cache | (action / 2) << 8 | (action % 2) << 16;
      return native_definition({cache_event_name(cache, action), PERF_TYPE_HW_CACHE, config},
                               "The kernel's count of " + std::string(cache_actions[action]) +
                                   " in " + std::string(cache_descriptions[cache]));
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<EventDefinition> find_generic_event(std::string_view name) {
  const std::string plain = plain_spelling(name);
  if (plain.empty()) return std::nullopt;
  if (auto found = find_in_table(hardware_events, PERF_TYPE_HARDWARE, plain)) return found;
  if (auto found = find_in_table(software_events, PERF_TYPE_SOFTWARE, plain)) return found;
  return find_cache_event(plain);
}

std::vector<std::string> generic_event_names() {
  std::vector<std::string> names;
  for (const GenericEvent& event : software_events) {
    if (!event.name.empty()) names.emplace_back(event.name);
  }
  for (const GenericEvent& event : hardware_events) names.emplace_back(event.name);
  for (std::size_t cache = 0; cache < cache_names.size(); ++cache) {
    for (std::size_t action = 0; action < cache_actions.size(); ++action) {
      names.push_back(cache_event_name(cache, action));
    }
  }
  return names;
}

}  // namespace mpitally::events
