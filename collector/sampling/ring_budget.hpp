#pragma once

#include <cstddef>

namespace mpitally::sampling {

// The locked memory that the rings of one host may take.
//
// The kernel charges rings to the user, in a total that also has to hold the ranks' counter pages
// and that io_uring and zero-copy sockets compare with RLIMIT_MEMLOCK. So rings take at most half
// of that limit, and half of the user's allowance for perf events.
class RingBudget {
 public:
  static RingBudget of_this_host();
  RingBudget(std::size_t pages, std::size_t cpus) : pages_(pages), free_(pages), cpus_(cpus) {}

  // Takes a ring of up to `wanted` data pages, a power of two, and its header page. Rings shrink
  // as the budget does, and its last quarter is for main threads. 0 if there is no room.
  std::size_t take(std::size_t wanted, bool main_thread);
  void give_back(std::size_t data_pages) { free_ += data_pages + 1; }

 private:
  std::size_t pages_;
  std::size_t free_;
  std::size_t cpus_;
};

std::size_t page_bytes();

}  // namespace mpitally::sampling
