// The totals of kernels and copies, whichever runtime ran them.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "libcore/rank/tally.hpp"
#include "probes/gpus/interval_union.hpp"

namespace mpitally::gpus {

#define MPITALLY_TABLES "libcore/tables/gpu.def"
#include "libcore/tables/tally_row.inc"

inline constexpr char to_device[] = "copy to device";
inline constexpr char to_host[] = "copy to host";
inline constexpr char on_device[] = "copy on device";
inline constexpr char filling[] = "fill memory";

// One thread at a time writes its times.
struct Device {
  std::int32_t number = 0;
  GpuDeviceRow* row = nullptr;
  IntervalUnion kernels;
  IntervalUnion commands;
};

using Uuid = std::array<unsigned char, 16>;  // all zero if there is none

bool has_room_for_device();
// Null if the segment is full.
std::unique_ptr<Device> make_device(rank::ThreadState& thread, std::string model, const Uuid& uuid);

// Counts nothing yet. `device` may be null, and so may the result.
GpuCommandRow* command_row(rank::ThreadState& thread, const rank::RegionNode* region,
                           std::string_view name, const Device* device);

struct Command {
  GpuCommandRow* row;
  Device* device;  // null outside the run
  bool is_kernel;
};

struct Finished {
  Command command;
  std::uint64_t start;  // in the device's nanoseconds
  std::uint64_t end;
};

// Passes over those whose times cannot be true.
void add_times(std::span<Finished> finished);

}  // namespace mpitally::gpus
