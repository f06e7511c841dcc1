#pragma once

#include <pthread.h>

namespace mpitally {

// open, read, close and their like act on a pending pthread_cancel, by unwinding, which ends the
// process at the first noexcept. While one of these lives, a cancellation waits for the program's
// own next cancellation point.
class CancellationDelay {
 public:
  CancellationDelay() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state_); }
  CancellationDelay(const CancellationDelay&) = delete;
  CancellationDelay& operator=(const CancellationDelay&) = delete;
  ~CancellationDelay() { ::pthread_setcancelstate(state_, &state_); }

 private:
  int state_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace mpitally
