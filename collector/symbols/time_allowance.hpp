#pragma once

#include <algorithm>
#include <chrono>

namespace mpitally {

// Keeps work that can be put off, or done roughly, to half of the time in the long run.
class TimeAllowance {
 public:
  using Clock = std::chrono::steady_clock;

  // After a rest, the work may go on for `stretch`.
  explicit TimeAllowance(Clock::duration stretch) : stretch_(stretch) {}

  bool is_left() const { return repaid_at_ < Clock::now() + stretch_; }
  void charge_since(Clock::time_point start) {
    repaid_at_ = std::max(repaid_at_, start) + 2 * (Clock::now() - start);
  }

 private:
  Clock::duration stretch_;
  Clock::time_point repaid_at_;  // when the time spent so far will have been made up for
};

}  // namespace mpitally
