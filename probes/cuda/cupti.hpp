// As much of NVIDIA's CUPTI as the probe needs, so that the build needs no toolkit. These parts are
// the same in CUDA 12 and 13; a test holds them to the headers of 13.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace mpitally::cuda {

enum class Kind : std::uint32_t {  // NOLINT(performance-enum-size)
  copy = 1,
  fill = 2,
  kernel = 10,  // the kind that lets kernels overlap
  peer_copy = 22,
};

// How every record of those kinds begins.
struct Record {
  Kind kind;
  std::uint8_t direction;  // of a copy
  std::uint64_t bytes;     // not of a kernel
  std::uint64_t start;     // 0 if unknown, as is `end`
  std::uint64_t end;
};

struct TransferRecord : Record {
  std::uint32_t device;
  std::uint32_t unused[2];
  std::uint32_t call;  // but not of a peer copy
  std::uint32_t unused_too[3];
  std::uint32_t peer_call;
};

struct KernelRecord : Record {
  std::uint64_t completed;
  std::uint32_t device;
  std::uint32_t unused[12];
  std::uint32_t call;
  std::int64_t grid;
  const char* name;
};

// A call of the driver's, as it begins or ends.
struct DriverCall {
  std::uint32_t has_ended;
  const void* unused[7];
  std::uint32_t number;  // the `call` of its records
};

using CallHandler = void(void*, std::uint32_t domain, std::uint32_t function, const DriverCall*);
using BufferSource = void(std::byte** buffer, std::size_t* size, std::size_t* most_records);
using BufferSink = void(void*, std::uint32_t, std::byte* buffer, std::size_t, std::size_t used);

inline constexpr std::uint32_t driver_domain = 1;

// Each returns 0 if it succeeds.
struct Cupti {
  int (*version)(std::uint32_t*);
  int (*subscribe)(void** subscriber, CallHandler*, void*);
  int (*unsubscribe)(void* subscriber);
  int (*name_function)(std::uint32_t domain, std::uint32_t function, const char**);
  int (*watch)(std::uint32_t on, void* subscriber, std::uint32_t domain, std::uint32_t function);
  int (*set_buffers)(BufferSource*, BufferSink*);
  int (*enable)(Kind);
  int (*disable)(Kind);
  int (*flush)(std::uint32_t also_unfinished);
  int (*next_record)(std::byte* buffer, std::size_t used, const Record**);
  int (*take_dropped)(void*, std::uint32_t, std::size_t*);
  // The driver's own.
  int (*device_model)(char*, int size, std::uint32_t device);
  int (*device_uuid)(unsigned char*, std::uint32_t device);
};

// Neither library is ever closed, and loading the driver's does not start the driver.
bool load_driver(Cupti& cupti);
bool load_cupti(const std::string& path, Cupti& cupti);

}  // namespace mpitally::cuda
