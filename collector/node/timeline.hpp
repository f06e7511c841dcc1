#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "collector/journal/sections.hpp"

namespace mpitally {

// Evenly spaced readings of a rank. When it is full, every other one is dropped and the spacing
// doubles. Readings are totals, so nothing is lost but detail.
class Timeline {
 public:
  // The more ranks, the fewer readings of each: about two million in all.
  explicit Timeline(std::int32_t ranks)
      : capacity_(2 * static_cast<std::size_t>(std::clamp((1 << 20) / ranks, 8, 128))) {}

  void offer(const pages::Moment& moment) {
    if (++offered_ % stride_ != 0) return;
    moments_.push_back(moment);
    if (moments_.size() < capacity_) return;
    for (std::size_t kept = 0; kept < capacity_ / 2; ++kept)
      moments_[kept] = std::move(moments_[2 * kept + 1]);
    moments_.resize(capacity_ / 2);
    stride_ *= 2;
    first_change_ = 0;
  }

  // The index of the first moment that is new since the last call.
  std::size_t take_first_change() { return std::exchange(first_change_, moments_.size()); }

  const std::vector<pages::Moment>& moments() const { return moments_; }

 private:
  std::size_t capacity_;
  std::vector<pages::Moment> moments_;
  std::size_t first_change_ = 0;
  std::uint64_t offered_ = 0;
  std::uint64_t stride_ = 1;
};

}  // namespace mpitally
