// What the layer knows of the program's queues, devices and unfinished commands.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "probes/opencl/call.hpp"

namespace mpitally::opencl {

struct Queue {
  // The program's. An entry outlasts them, since the queue's events may.
  std::uint64_t references = 1;
  bool hides_profiling = false;
  bool has_other_list = false;
  std::vector<std::uint64_t> given_list;  // of properties, if the runtime got another
};

// We hold one reference to its event.
struct Pending {
  Word event;
  gpus::Command command;
};

struct Lane {
  bool is_in_order = true;
  std::deque<Pending> commands;
};

// The runtime may hold its own locks when it calls the program, which may then call us. So it is
// never called with this lock held.
struct Books {
  std::mutex mutex;
  std::map<Word, Queue> queues;
  std::map<Word, gpus::Device*> devices;  // never freed; only the thread that collects writes times
  std::map<Word, Lane> lanes;  // by queue; only the thread that collects removes anything
  std::atomic<std::size_t> pending = 0;
  std::atomic<bool> is_collecting = false;
  std::atomic<bool> should_collect = false;
};

// Made before the layer's first call. It outlasts `exit`, during which calls still come.
inline constinit Books* books = nullptr;

}  // namespace mpitally::opencl
