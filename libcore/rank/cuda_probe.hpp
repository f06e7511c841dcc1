// What the core asks of probes/cuda, which is built into the core library.
#pragma once

#include <string>

namespace mpitally::rank {

// As the run begins. `library` is the path of NVIDIA's CUPTI, or empty to look for it.
void start_cuda_probe(const std::string& library) noexcept;
// As the run ends. Does nothing unless the probe has started.
void finish_cuda_probe() noexcept;

}  // namespace mpitally::rank
