// Counts kernels and copies as they are enqueued.
#pragma once

#include "probes/opencl/call.hpp"

namespace mpitally::opencl {

using gpus::filling, gpus::on_device, gpus::to_device, gpus::to_host;
inline constexpr char shared_memory[] = "copy of shared memory";
inline constexpr char mapping[] = "map memory";
inline constexpr char unmapping[] = "unmap memory";
inline constexpr char migration[] = "migrate memory";

// Is used only once the runtime has accepted the arguments.
using ByteRule = std::uint64_t(const Arguments&);

inline std::uint64_t no_bytes(const Arguments& /*arguments*/) {
  return 0;
}

template <std::size_t size>
std::uint64_t sized(const Arguments& arguments) {
  return arguments[size];
}

template <std::size_t region>
std::uint64_t box(const Arguments& arguments) {
  const auto* sides = as_pointer<const std::size_t>(arguments[region]);
  return sides != nullptr ? sides[0] * sides[1] * sides[2] : 0;
}

template <std::size_t image, std::size_t region>
std::uint64_t pixels(const Arguments& arguments) {
  std::size_t each = 0;
  ask(Function::clGetImageInfo, arguments[image], Info::image_element_size, each);
  return each * box<region>(arguments);
}

struct Command {
  const char* name;  // null for the name of the kernel that is the second argument
  ByteRule* bytes;
  bool is_kernel = false;
  bool returns_pointer = false;  // and its status through one more argument, after the event
};

Word enqueue(const Call& call, const Command& command);

template <const char* name, ByteRule* bytes>
Word copy(const Call& call) {
  return enqueue(call, {name, bytes});
}

template <ByteRule* bytes>
Word map(const Call& call) {
  return enqueue(call, {.name = mapping, .bytes = bytes, .returns_pointer = true});
}

inline Word launch(const Call& call) {
  return enqueue(call, {.name = nullptr, .bytes = no_bytes, .is_kernel = true});
}

inline Word launch_native(const Call& call) {
  return enqueue(call, {.name = "(native)", .bytes = no_bytes, .is_kernel = true});
}

}  // namespace mpitally::opencl
