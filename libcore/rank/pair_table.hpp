#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

#include "libcore/system/private_pages.hpp"

namespace mpitally::rank {

enum class Storage : std::uint8_t { heap, pages };

// A thread's private index from a pair of words to a pointer. Finding takes a multiplication and,
// nearly always, one cache line. The pair (0, 0) is never a key.
template <class Value, Storage storage = Storage::heap>
class PairTable {
 public:
  [[gnu::always_inline]] Value* find(std::uint64_t first, std::uint64_t second) const {
    if (Value* value = find_in_first_slot(first, second)) [[likely]] {
      return value;
    }
    return search_further(first, second);
  }

  // For a caller with a slow way of its own. Null also if the key is further on.
  [[gnu::always_inline]] Value* find_in_first_slot(std::uint64_t first,
                                                   std::uint64_t second) const {
    const Slot& slot = slots_[home(first, second) & mask_];
    if (slot.first != first || slot.second != second) [[unlikely]] {
      return nullptr;
    }
    if (slot.value == nullptr) __builtin_unreachable();
    return slot.value;
  }

  // Adds or replaces. False if memory has run out.
  bool put(std::uint64_t first, std::uint64_t second, Value* value) noexcept {
    // A small table is kept sparser, so that few keys are away from their first slot.
    const std::size_t slots_a_key = mask_ < 2047 ? 8 : 2;
    if (slots_a_key * (size_ + 1) > mask_ && !grow()) return false;
    Slot* slot = &slot_for(first, second);
    if (slot->value == nullptr) slot = &vacancy_for(first, second);
    size_ += slot->value == nullptr ? 1 : 0;
    *slot = {first, second, value};
    return true;
  }

  // Another thread may call this while the owner finds other keys, but not while it puts any. Keys
  // must then never start with UINT64_MAX.
  [[gnu::no_sanitize("thread")]] void forget(std::uint64_t first, std::uint64_t second) noexcept {
    Slot& slot = slot_for(first, second);
    if (slot.value == nullptr) return;
    slot.first = UINT64_MAX;
    slot.forgotten = true;
  }

  std::size_t size() const { return size_; }

 private:
  struct alignas(32) Slot {
    std::uint64_t first = 0;
    std::uint64_t second = 0;
    Value* value = nullptr;
    bool forgotten = false;  // it keeps its value, so that searches go on past it
  };

  using Slots = std::conditional_t<storage == Storage::heap, std::unique_ptr<Slot[]>,
                                   std::unique_ptr<Slot[], Unmap>>;

  static Slots new_slots(std::size_t count) noexcept {
    if constexpr (storage == Storage::heap) {
      return Slots(new (std::nothrow) Slot[count]);
    } else {
      return map_private<Slot>(count);
    }
  }

  static std::size_t home(std::uint64_t first, std::uint64_t second) {
    return (first + (second << 20)) * 0x9e3779b97f4a7c15 >> 40;
  }

  // The key's slot, or the empty one where it would go.
  Slot& slot_for(std::uint64_t first, std::uint64_t second) const {
    for (std::size_t index = home(first, second);; ++index) {
      Slot& slot = slots_[index & mask_];
      if (slot.first == first && slot.second == second) [[likely]] {
        return slot;
      }
      if (slot.value == nullptr) return slot;
    }
  }

  [[gnu::noinline]] Value* search_further(std::uint64_t first,
                                          std::uint64_t second) const noexcept {
    return slot_for(first, second).value;
  }

  Slot& vacancy_for(std::uint64_t first, std::uint64_t second) const {
    for (std::size_t index = home(first, second);; ++index) {
      Slot& slot = slots_[index & mask_];
      if (slot.value == nullptr || slot.forgotten) return slot;
    }
  }

  bool grow() noexcept {
    const std::size_t old_capacity = mask_ + 1;
    const std::size_t capacity = owned_ ? 2 * old_capacity : 64;
    Slots old = new_slots(capacity);
    if (!old) return false;
    owned_.swap(old);
    slots_ = owned_.get();
    mask_ = capacity - 1;
    for (std::size_t index = 0; old && index < old_capacity; ++index) {
      const Slot& slot = old[index];
      if (slot.forgotten) --size_;
      if (slot.value != nullptr && !slot.forgotten) slot_for(slot.first, slot.second) = slot;
    }
    return true;
  }

  static inline Slot no_slots;
  Slot* slots_ = &no_slots;
  std::size_t mask_ = 0;
  std::size_t size_ = 0;
  Slots owned_;
};

}  // namespace mpitally::rank
