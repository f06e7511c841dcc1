// The emulated machine counts events, and needs none of the probes that the core library starts.
#include "libcore/rank/cuda_probe.hpp"
#include "libcore/rank/file_probe.hpp"
#include "libcore/rank/mpi_errors.hpp"

void mpitally::rank::start_file_probe(ThreadState& /*thread*/) noexcept {}
void mpitally::rank::start_cuda_probe(const std::string& /*library*/) noexcept {}
void mpitally::rank::finish_cuda_probe() noexcept {}
void mpitally::rank::watch_for_mpi_errors() noexcept {}
