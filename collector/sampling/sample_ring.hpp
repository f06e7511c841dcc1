#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "collector/sampling/request.hpp"
#include "collector/sampling/ring_budget.hpp"
#include "collector/symbols/code_mappings.hpp"
#include "libcore/system/file_descriptor.hpp"
#include "libcore/system/mapping.hpp"

namespace mpitally::sampling {

struct Sample {
  pid_t tid = 0;
  std::uint64_t weight = 0;              // nanoseconds, or events
  std::vector<std::uint64_t> addresses;  // where the thread was, then return addresses outwards
  std::uint64_t top_of_stack = 0;
};

struct Record {
  std::uint64_t time = 0;
  std::variant<Sample, CodeMapping> what;
};

// The sampling event of one thread of another process, and the ring that the kernel fills for it.
class SampleRing {
 public:
  // Null, with errno set, on failure: ENOMEM where there is no locked memory for it.
  static std::unique_ptr<SampleRing> open(const Request& request, pid_t tid, bool main_thread,
                                          RingBudget& budget);
  SampleRing(RingBudget& budget, std::size_t data_pages)
      : budget_(budget), data_pages_(data_pages) {}
  SampleRing(const SampleRing&) = delete;
  SampleRing& operator=(const SampleRing&) = delete;
  ~SampleRing() { budget_.give_back(data_pages_); }

  struct News {
    std::uint64_t lost = 0;
    bool threads_changed = false;
  };
  // Appends what has arrived, which outlasts the thread. Makes no system call unless it overflowed.
  News drain(std::vector<Record>& records);

 private:
  void parse(std::uint32_t type, std::vector<Record>& records, News& news);

  RingBudget& budget_;
  std::size_t data_pages_;
  FileDescriptor event_;  // empty unless it can say how many samples were lost
  Mapping ring_;
  std::uint64_t announced_lost_ = 0;  // by records in the ring
  std::uint64_t lost_ = 0;
  std::vector<std::uint64_t> words_;  // the record being read, without its header
};

}  // namespace mpitally::sampling
