#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>

namespace mpitally::pmpi {

// A map from MPI handles, which are never 0, to small values. It is not locked, and it has no
// destructor, since MPI may be called after static objects have been destroyed.
template <class Value>
class HandleTable {
 public:
  struct Slot {
    std::uint64_t handle = 0;
    Value value{};
  };

  // The slot is valid until the table is next changed.
  Slot* find(std::uint64_t handle) const {
    if (size_ == 0) return nullptr;
    Slot& slot = slot_for(handle);
    return slot.handle == 0 ? nullptr : &slot;
  }

  // The handle's slot, which holds Value{} if it is new. Null if memory has run out.
  Slot* insert(std::uint64_t handle) noexcept {
    if (2 * size_ >= mask_ && !grow()) [[unlikely]] {
      return nullptr;
    }
    Slot& slot = slot_for(handle);
    if (slot.handle == 0) {
      slot = {handle, Value{}};
      ++size_;
    }
    return &slot;
  }

  // Moves later slots back into the gap, so that searches stay short however many handles pass.
  void erase(Slot& slot) {
    auto gap = static_cast<std::size_t>(&slot - slots_);
    for (std::size_t at = (gap + 1) & mask_; slots_[at].handle != 0; at = (at + 1) & mask_) {
      if (((at - home(slots_[at].handle)) & mask_) >= ((at - gap) & mask_)) {
        slots_[gap] = slots_[at];
        gap = at;
      }
    }
    slots_[gap].handle = 0;
    --size_;
  }

  std::size_t size() const { return size_; }

 private:
  std::size_t home(std::uint64_t handle) const { return handle * 0x9e3779b97f4a7c15 >> shift_; }

  Slot& slot_for(std::uint64_t handle) const {
    std::size_t at = home(handle);
    while (slots_[at].handle != handle && slots_[at].handle != 0) at = (at + 1) & mask_;
    return slots_[at];
  }

  [[gnu::noinline]] bool grow() noexcept {
    const std::size_t old_capacity = slots_ == nullptr ? 0 : mask_ + 1;
    const std::size_t capacity = slots_ == nullptr ? 64 : 2 * old_capacity;
    Slot* const old = slots_;
    Slot* const larger = new (std::nothrow) Slot[capacity];
    if (larger == nullptr) return false;
    slots_ = larger;
    mask_ = capacity - 1;
    shift_ = std::countl_zero(mask_);
    for (std::size_t at = 0; at < old_capacity; ++at) {
      if (old[at].handle != 0) slot_for(old[at].handle) = old[at];
    }
    delete[] old;
    return true;
  }

  Slot* slots_ = nullptr;
  std::size_t mask_ = 0;
  std::size_t size_ = 0;
  int shift_ = 0;
};

}  // namespace mpitally::pmpi
