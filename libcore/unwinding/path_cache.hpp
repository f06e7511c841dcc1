#pragma once

#include <atomic>
#include <span>

#include "libcore/rank/pair_table.hpp"
#include "libcore/rank/private_api.hpp"
#include "libcore/unwinding/walk.hpp"

namespace mpitally::rank {

// The unwindings that one thread has made, as a tree of steps. Those that begin alike share their
// first steps, and part at the check that tells them apart. It never calls the allocator.
class PathCache {
 public:
  // The last step of the caller's path. Null if the path is new, or the caller is on another stack.
  [[gnu::always_inline]] const Step* find(const Caller& caller) const {
    if (top_ - caller.stack_pointer >= stack_bytes_.load(std::memory_order_relaxed)) [[unlikely]] {
      return nullptr;
    }
    return find_below(top_, caller);
  }

  // The same, even if the cache is closed, for a caller on the stack that ends at `top`.
  [[gnu::always_inline]] const Step* find_below(std::uintptr_t top, const Caller& caller) const {
    const Step* step = branches_.find(reinterpret_cast<std::uintptr_t>(caller.address), 0);
    if (step == nullptr) return nullptr;
    step = Walk(caller, top).pass_checks(step);
    if (step->code == Step::code_for(Step::end)) [[likely]] {
      return step;
    }
    return find_branch(step, top, caller.stack_pointer, caller.frame_pointer);
  }

  // Two words that the thread may keep beside the last step of a path. They start as 0.
  static Step& note_at(const Step& end) { return const_cast<Step&>((&end)[1]); }

  // For a caller on a stack that cannot be read, which is known only by its address.
  const Step* find_alone(const Caller& caller) const {
    return branches_.find(reinterpret_cast<std::uintptr_t>(caller.address), 1);
  }

  // These are false if memory has run out.
  bool add(const Caller& caller, std::span<const Step> steps, std::uintptr_t path) noexcept;
  bool add_alone(const Caller& caller, std::uintptr_t path) noexcept;
  void clear() noexcept;
  // About as much as it has allocated.
  std::size_t bytes() const { return bytes_; }

  // `find` serves callers less than `bytes` below `top`. Any thread may close the cache.
  void open(std::uintptr_t top, std::uintptr_t bytes) {
    top_ = top;
    stack_bytes_ = bytes;
  }
  void close() { stack_bytes_ = 0; }

 private:
  // Goes on from a step that has not passed. Inlined, it would cost every call some registers.
  MPITALLY_PRIVATE_API const Step* find_branch(const Step* step, std::uintptr_t top,
                                               std::uintptr_t stack_pointer,
                                               std::uintptr_t frame_pointer) const noexcept;
  // Goes on from the first frame whose size varies.
  [[gnu::noinline]] const Step* find_from(const Step* step, std::uintptr_t top,
                                          std::uintptr_t stack_pointer,
                                          std::uintptr_t frame_pointer) const noexcept;
  bool add_branch(std::uint64_t from, std::uint64_t value, std::span<const Step> steps,
                  std::uintptr_t path) noexcept;

  std::uintptr_t top_ = 0;
  std::atomic<std::uintptr_t> stack_bytes_ = 0;
  // The first steps by the caller's address, and later ones by a check and what it found instead.
  PairTable<const Step, Storage::pages> branches_;
  PageArena runs_;
  std::size_t bytes_ = 0;
};

}  // namespace mpitally::rank
