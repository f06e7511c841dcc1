#pragma once

#include <cerrno>

#include "libcore/system/cancellation_delay.hpp"

namespace mpitally::rank {

// Held while we make system calls on a thread of the program. They must neither change what it
// finds in errno nor act on its cancellation.
class Interlude {
 public:
  ~Interlude() { errno = saved_; }

 private:
  int saved_ = errno;
  CancellationDelay delay_;
};

}  // namespace mpitally::rank
