// NVIDIA's GPUs, through the library that comes with their driver. The few of its types that are
// used are spelt out here, so that the build needs no toolkit; a test holds them to nvml.h.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "collector/sensors/gpu_users.hpp"
#include "libcore/clock/clock.hpp"

namespace mpitally::sensors {
namespace {

enum NvmlStatus : std::uint8_t { nvml_success = 0, nvml_no_permission = 4, nvml_no_function = 13 };

struct NvmlProcess {
  unsigned pid;
  std::uint64_t bytes;  // all ones if unknown, like tables::no_value
  unsigned instances[2];
};

struct NvmlSample {
  std::uint64_t microseconds;  // since 1970
  unsigned value;
};

// The library is never closed or shut down: a call may still hang in it when the collector ends.
class Nvml {
 public:
  explicit operator bool() const { return library_ != nullptr; }

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library_, name));
    return function != nullptr ? function(arguments...) : nvml_no_function;
  }

  // One member of the structure, or the one number, that a function fills in.
  template <class Value, std::size_t members = 1>
  Number number(const char* name, void* gpu, std::size_t member = 0) const {
    std::array<Value, members> values{};
    const int status = call(name, gpu, values.data());
    return status == nvml_success ? Number{values[member]} : failure(status);
  }

  std::string text(const char* name, void* gpu) const {
    std::array<char, 97> letters{};
    return call(name, gpu, letters.data(), 96U) == nvml_success ? letters.data() : "";
  }

  // In hundredths of a percent. The driver keeps its own samples for some seconds, so even rare
  // readings cover the time between them. Failing that, it tells of the last fraction of a second.
  Number utilisation(void* gpu, std::uint64_t since_microseconds) const {
    constexpr unsigned of_kernels = 1;
    std::array<NvmlSample, 256> samples{};
    unsigned count = samples.size();
    int type = 0;
    if (call("nvmlDeviceGetSamples", gpu, of_kernels, since_microseconds, &type, &count,
             samples.data()) == nvml_success &&
        count > 0 && count <= samples.size()) {
      std::uint64_t sum = 0;
      for (const NvmlSample& sample : std::span(samples).first(count)) sum += sample.value;
      return {100 * sum / count, 0, true};
    }
    Number latest = number<unsigned, 2>("nvmlDeviceGetUtilizationRates", gpu);
    if (latest.value) *latest.value *= 100;
    return latest;
  }

  std::optional<GpuUsers::Holdings> holdings(void* gpu) const {
    std::vector<NvmlProcess> processes(1024);
    unsigned count = 512;
    int status = call("nvmlDeviceGetComputeRunningProcesses_v3", gpu, &count, processes.data());
    if (status == nvml_no_function)
      status = call("nvmlDeviceGetComputeRunningProcesses_v2", gpu, &count, processes.data());
    if (status != nvml_success || count > processes.size()) return std::nullopt;
    GpuUsers::Holdings all;
    for (const NvmlProcess& process : std::span(processes).first(count))
      all[static_cast<pid_t>(process.pid)] = process.bytes;
    return all;
  }

  static Number failure(int status) {
    return {std::nullopt, status == nvml_no_permission ? EACCES : EIO};
  }

 private:
  void* library_ = ::dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
};

struct NvidiaGpu {
  void* handle = nullptr;
  bool counts_energy = false;  // from Volta on
};

void note_nvidia_gpu(const Nvml& nvml, const NvidiaGpu& own, const GpuUsers::Gpu& gpu,
                     std::uint64_t since_microseconds, Ledger& ledger) {
  // The power cap, and four kinds of slowdown for heat or power.
  constexpr std::uint64_t slowdowns = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;
  const auto note = [&](const char* name, const char* unit, Quantity::Kind kind, double scale,
                        Number number) {
    ledger.note({gpu.device, name, unit, kind, scale, gpu.about}, number);
  };
  void* handle = own.handle;
  note("gpu_energy", "J", own.counts_energy ? Quantity::total : Quantity::integral, 1e-3,
       own.counts_energy ? nvml.number<std::uint64_t>("nvmlDeviceGetTotalEnergyConsumption", handle)
                         : nvml.number<unsigned>("nvmlDeviceGetPowerUsage", handle));
  note("utilisation", "", Quantity::mean, 1e-4, nvml.utilisation(handle, since_microseconds));
  std::array<std::uint64_t, 3> memory{};  // total, free and used
  const int status = nvml.call("nvmlDeviceGetMemoryInfo", handle, memory.data());
  note("memory_size", "B", Quantity::fact, 1,
       status == 0 ? Number{memory[0]} : Nvml::failure(status));
  note("memory_used", "B", Quantity::peak, 1,
       status == 0 ? Number{memory[2]} : Nvml::failure(status));
  Number reasons = nvml.number<std::uint64_t>("nvmlDeviceGetCurrentClocksEventReasons", handle);
  if (!reasons.value)
    reasons = nvml.number<std::uint64_t>("nvmlDeviceGetCurrentClocksThrottleReasons", handle);
  if (reasons.value) reasons.value = (*reasons.value & slowdowns) != 0 ? 1 : 0;
  note("throttled_seconds", "s", Quantity::integral, 1, reasons);
}

}  // namespace

Reader open_nvml(const std::string& /*root*/) {
  constexpr unsigned most_gpus = 64;
  const Nvml nvml;
  if (!nvml) return nullptr;
  unsigned count = 0;
  int status = nvml.call("nvmlInit_v2");
  if (status == nvml_success) status = nvml.call("nvmlDeviceGetCount_v2", &count);
  if (status != nvml_success) {
    return [status](Ledger& ledger, const Occasion&) {
      ledger.note({"driver", "gpus", "count", Quantity::fact}, Nvml::failure(status));
    };
  }
  std::vector<NvidiaGpu> handles;
  std::vector<GpuUsers::Gpu> gpus;
  for (unsigned index = 0; index < std::min(count, most_gpus); ++index) {
    void* handle = nullptr;
    // This fails for the GPUs of other jobs, which CUDA does not count either.
    if (nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &handle) != nvml_success) continue;
    const std::string uuid = nvml.text("nvmlDeviceGetUUID", handle);
    gpus.push_back({uuid.empty() ? fmt::format("nvidia{}", index) : uuid,
                    nvml.text("nvmlDeviceGetName", handle), static_cast<int>(gpus.size())});
    const Number energy = nvml.number<std::uint64_t>("nvmlDeviceGetTotalEnergyConsumption", handle);
    handles.push_back({handle, energy.value.has_value()});
  }
  if (gpus.empty()) return nullptr;
  return [nvml, handles, users = GpuUsers("CUDA_VISIBLE_DEVICES", gpus), read_at = unix_time()](
             Ledger& ledger, const Occasion& occasion) mutable {
    const auto since = static_cast<std::uint64_t>(1e6 * std::exchange(read_at, unix_time()));
    for (std::size_t index = 0; const NvidiaGpu& own : handles) {
      const GpuUsers::Gpu& gpu = users.gpus()[index++];
      note_nvidia_gpu(nvml, own, gpu, since, ledger);
      users.note(gpu, nvml.holdings(own.handle), occasion, ledger);
    }
    users.publish(occasion, ledger);
  };
}

}  // namespace mpitally::sensors
