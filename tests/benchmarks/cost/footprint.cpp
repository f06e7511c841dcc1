// What a wrapper's data costs in the caches and the TLB. It is preloaded, and times MPI_Testany
// with a store to more places than mpitally's wrapper uses. With a STRIDE of 0 all are in one cache
// line; the same instructions with a STRIDE of more than a page give each a line and a page.
#include <mpi.h>

#include <array>

#include "libcore/clock/clock.hpp"

namespace {

constexpr std::size_t places = 24;  // mpitally's poll uses 17 lines, in 12 pages
constexpr std::size_t stride = STRIDE / sizeof(std::uint64_t);
std::array<volatile std::uint64_t, places * stride + 1> words;

}  // namespace

int MPI_Testany(int size, MPI_Request* requests, int* index, int* done, MPI_Status* status) {
  const std::uint64_t entered = count(mpitally::read_cycle_counter());
  const int code = PMPI_Testany(size, requests, index, done, status);
  const std::uint64_t ticks = count(mpitally::read_cycle_counter()) - entered;
#pragma GCC unroll 24
  for (std::size_t place = 0; place < places; ++place) words[place * stride] = ticks;
  return code;
}
