#pragma once

#include <string>
#include <vector>

namespace mpitally::events {

struct Cache {
  int level = 0;
  std::string type;  // Data, Instruction or Unified
  int bytes = 0;
  int line_bytes = 0;
  int ways = 0;
};

// This host, as PAPI describes one. A number that is not known is 0.
struct Hardware {
  std::string vendor;
  std::string model_name;
  int vendor_code = 0;  // PAPI's
  int family = 0;
  int model = 0;
  int stepping = 0;
  int max_megahertz = 0;
  int min_megahertz = 0;
  int cpus = 0;
  int threads_per_core = 1;
  int cores_per_socket = 1;
  int sockets = 1;
  int numa_nodes = 1;
  bool is_virtual = false;
  std::vector<Cache> caches;  // of the first CPU
};

Hardware describe_hardware();

// How many hardware events one thread can count at once, found by trying.
int count_hardware_counters();
// Whether the kernel lets a thread read its hardware counters without a system call.
bool allows_user_reads();

}  // namespace mpitally::events
