#pragma once

#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <unordered_set>
#include <utility>
#include <vector>

namespace mpitally::cuda {

// The memory that CUPTI fills with records. A program that uses CUPTI itself may replace our
// callbacks, or we its own. So it must be able to free ours, and we must leave its own alone.
class Buffers {
 public:
  // One unfinished command holds back its whole buffer, so they are small.
  static constexpr std::size_t bytes = 32 << 10;

  struct Filled {
    std::unique_ptr<std::byte, decltype(&std::free)> records;
    std::size_t used;
  };

  // Null if there is no memory.
  std::byte* lend() noexcept try {
    Filled buffer{{static_cast<std::byte*>(std::malloc(bytes)), &std::free}, 0};
    const std::lock_guard lock(mutex_);
    if (buffer.records) lent_.insert(buffer.records.get());
    return buffer.records.release();
  } catch (...) {
    return nullptr;
  }

  void take_back(std::byte* records, std::size_t used) noexcept try {
    const std::lock_guard lock(mutex_);
    if (lent_.erase(records) == 0) return;
    Filled buffer{{records, &std::free}, used};
    if (used == 0) return;
    filled_.push_back(std::move(buffer));
    has_filled_ = true;
  } catch (...) {
    return;  // out of memory: its commands go uncounted
  }

  bool has_filled() const { return has_filled_; }

  std::vector<Filled> take_filled() {
    const std::lock_guard lock(mutex_);
    has_filled_ = false;
    return std::exchange(filled_, {});
  }

 private:
  std::mutex mutex_;
  std::unordered_set<std::byte*> lent_;
  std::vector<Filled> filled_;
  std::atomic<bool> has_filled_ = false;
};

}  // namespace mpitally::cuda
