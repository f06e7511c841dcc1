// What a wrapper's data costs in the caches and the TLB. It is preloaded, and times MPI_Testany
// after a chain of loads and stores in more places than mpitally's wrapper uses. With a STRIDE of 0
// all are in one cache line; with more than a page, the same instructions give each its own page.
#include <mpi.h>

#include <array>

#include "libcore/clock/clock.hpp"

namespace {

constexpr std::size_t places = 24;  // mpitally's poll uses 17 lines, in 12 pages
constexpr std::size_t stride = STRIDE / sizeof(std::uint64_t);
std::array<volatile std::uint64_t, places * stride + 2> words;

}  // namespace

int MPI_Testany(int size, MPI_Request* requests, int* index, int* done, MPI_Status* status) {
  std::uint64_t zero = 0;  // which each load has to wait for
#pragma GCC unroll 24
  for (std::size_t place = 0; place < places; ++place) zero = words[place * stride + zero];
  const std::uint64_t entered = count(mpitally::read_cycle_counter());
  const int code = PMPI_Testany(size, requests, index, done, status);
  const std::uint64_t ticks = count(mpitally::read_cycle_counter()) - entered;
#pragma GCC unroll 24
  for (std::size_t place = 0; place < places; ++place) words[place * stride + 1] = ticks + zero;
  return code;
}
