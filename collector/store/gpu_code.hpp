// Tells the code of a GPU's runtime by its name.
#pragma once

#include <algorithm>
#include <string_view>

#include "collector/store/rows.hpp"

namespace mpitally {

enum class GpuCode : std::uint8_t { none, cuda_or_hip, opencl };

inline GpuCode gpu_code_of(const SymbolRow& symbol) {
  constexpr std::string_view vendors[] = {"libcuda.so", "libcudart",      "libamdhip64",
                                          "libhsakmt",  "libhsa-runtime", "libcupti"};
  constexpr std::string_view opencl[] = {"libOpenCL",       "libpocl",   "libnvidia-opencl",
                                         "libamdocl",       "libigdrcl", "libintelocl",
                                         "libRusticlOpenCL"};
  // The inner functions of a CUDA runtime that was linked statically.
  constexpr std::string_view static_cuda[] = {"libcudart_static_", "__cudart", "cudart::"};
  const auto is_among = [](std::string_view name, const auto& starts) {
    return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
  };
  const auto file = std::string_view(symbol.module).substr(symbol.module.rfind('/') + 1);
  if (is_among(file, vendors) || is_among(symbol.function, static_cuda))
    return GpuCode::cuda_or_hip;
  return is_among(file, opencl) ? GpuCode::opencl : GpuCode::none;
}

}  // namespace mpitally
