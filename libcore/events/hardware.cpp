#include "libcore/events/hardware.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "libcore/events/counter_group.hpp"
#include "libcore/events/generic_events.hpp"
#include "libcore/events/machine.hpp"
#include "libcore/system/small_file.hpp"
#include "libcore/system/words.hpp"

namespace mpitally::events {
namespace {

constexpr const char* cpu_folder = "/sys/devices/system/cpu/";

int small_number(const std::string& path) {
  return static_cast<int>(number_in_file(path).value_or(0));
}

int cpu_number(std::string_view x86_key, std::string_view arm_key) {
  const auto number = parse_unsigned(cpu_information(x86_key));
  return static_cast<int>(number ? *number : parse_unsigned(cpu_information(arm_key)).value_or(0));
}

std::vector<std::string> numbered_entries(const std::string& folder, std::string_view prefix) {
  std::vector<std::string> paths;
  for (const std::string& name : folder_entries(folder)) {
    if (name.starts_with(prefix) && parse_unsigned(name.substr(prefix.size()))) {
      paths.push_back(folder + name);
    }
  }
  return paths;
}

void count_cores(Hardware& hardware) {
  std::set<int> sockets;
  std::set<std::pair<int, int>> cores;
  for (const std::string& cpu : numbered_entries(cpu_folder, "cpu")) {
    const int socket = small_number(cpu + "/topology/physical_package_id");
    sockets.insert(socket);
    cores.emplace(socket, small_number(cpu + "/topology/core_id"));
  }
  if (cores.empty()) return;
  hardware.sockets = static_cast<int>(sockets.size());
  hardware.cores_per_socket = static_cast<int>(cores.size() / sockets.size());
  hardware.threads_per_core = std::max(hardware.cpus / static_cast<int>(cores.size()), 1);
}

Counter instruction_counter() {
  return find_generic_event("instructions").value_or(native_definition({}, "")).inputs.front();
}

}  // namespace

Hardware describe_hardware() {
  Hardware hardware{cpu_vendor(), cpu_model()};
  hardware.vendor_code = cpu_number("", "CPU implementer");
  if (hardware.vendor == "GenuineIntel") hardware.vendor_code = 1;
  if (hardware.vendor == "AuthenticAMD") hardware.vendor_code = 2;
  hardware.family = cpu_number("cpu family", "CPU architecture");
  hardware.model = cpu_number("model", "CPU part");
  hardware.stepping = cpu_number("stepping", "CPU revision");
  hardware.max_megahertz = static_cast<int>(cpu_hertz() / 1e6);
  const std::string first_cpu = std::string(cpu_folder) + "cpu0/";
  const int least = small_number(first_cpu + "cpufreq/cpuinfo_min_freq") / 1000;
  hardware.min_megahertz = least > 0 ? least : hardware.max_megahertz;
  hardware.cpus = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  count_cores(hardware);
  hardware.numa_nodes =
      std::max(static_cast<int>(numbered_entries("/sys/devices/system/node/", "node").size()), 1);
  hardware.is_virtual = cpu_information("flags").find(" hypervisor") != std::string::npos;
  for (const std::string& cache : numbered_entries(first_cpu + "cache/", "index")) {
    hardware.caches.push_back({small_number(cache + "/level"),
                               std::string(trim(read_small_file(cache + "/type").value_or(""))),
                               small_number(cache + "/size") * 1024,
                               small_number(cache + "/coherency_line_size"),
                               small_number(cache + "/ways_of_associativity")});
  }
  return hardware;
}

int count_hardware_counters() {
  std::vector<Counter> group{instruction_counter()};
  while (group.size() < max_counters && !try_group(group)) group.push_back(instruction_counter());
  return static_cast<int>(group.size()) - 1;
}

bool allows_user_reads() {
  const Counter counter = instruction_counter();
  const auto group = CounterGroup::open({&counter, 1}, {.read_by_its_thread = true});
  return group && (*group)->reads_in_user_space();
}

}  // namespace mpitally::events
