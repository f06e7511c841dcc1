// An unwinding, written down so that it can be done again in a few instructions a frame.
//
// Where a frame's return address lies follows from the return addresses inside it. So the steps of
// one unwinding are right for any stack up to and including their first check that fails, and a
// stack that passes all of them has the same path. Offsets count from a base, which starts as the
// stack pointer and moves only at a frame whose size varies.
#pragma once

#include <cstdint>
#include <cstring>

#include "libcore/unwinding/caller.hpp"

namespace mpitally::rank {

struct Step {
  enum Action : std::uint8_t {
    check,  // the return address at base + offset should be `value`
    end,    // `value` is the path
    base_from_slot,
    base_from_frame_pointer,
    base_from_frame_slot,  // to just below the address at frame pointer + offset
    frame_pointer_from_slot,
    frame_pointer_from_frame_slot,
  };

  // A check's code is its offset, and any other is greater than every stack. One comparison then
  // shows both that a step is a check and that its slot is on the stack.
  static constexpr std::uint64_t code_for(Action action, std::int32_t offset = 0) {
    return std::uint64_t{action} << 56 | static_cast<std::uint32_t>(offset);
  }
  Action action() const { return static_cast<Action>(code >> 56); }
  std::uintptr_t offset() const {
    return static_cast<std::uintptr_t>(static_cast<std::int32_t>(code));
  }

  std::uint64_t code;
  std::uintptr_t value;
};

[[gnu::always_inline]] inline std::uintptr_t stack_word(std::uintptr_t address) {
  std::uintptr_t word = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
  return word;
}

[[gnu::always_inline]] inline std::uintptr_t return_address_at(std::uintptr_t slot) {
#ifdef __aarch64__
  return stack_word(slot) & UINT64_MAX >> 16;  // without its signature
#else
  return stack_word(slot);
#endif
}

// Takes steps on the stack between a caller and `top`. It reads 0 for anything outside.
class Walk {
 public:
  static constexpr std::int32_t below_top = 8;  // for base_from_frame_slot

  Walk(const Caller& caller, std::uintptr_t top)
      : bottom_(caller.stack_pointer),
        top_(top),
        base_(caller.stack_pointer),
        frame_pointer_(caller.frame_pointer) {}

  // Passes the checks that succeed, and returns the first other step.
  [[gnu::always_inline]] const Step* pass_checks(const Step* step) const {
    const std::uintptr_t room = top_ - base_;
    const auto passes = [&](const Step& check) {
      return __builtin_expect(check.code < room, 1) &&
             __builtin_expect(return_address_at(base_ + check.code) == check.value, 1);
    };
    for (;; step += 3) {
      if (!passes(step[0])) return step;
      if (!passes(step[1])) return step + 1;
      if (!passes(step[2])) return step + 2;
    }
  }

  // The same for a chain of frame pointers, in which each frame has two steps.
  [[gnu::always_inline]] const Step* pass_chain(const Step* step) {
    for (; step->code == Step::code_for(Step::base_from_slot) && step[1].code == 8; step += 2) {
      const std::uintptr_t next = stack_word(base_);
      if (next < base_ || next >= top_ - 8 || return_address_at(next + 8) != step[1].value) break;
      base_ = next;
    }
    return step;
  }

  bool is_check_on_stack(const Step& step) const { return step.code < top_ - base_; }
  std::uintptr_t checked_address(const Step& check) const {
    return is_check_on_stack(check) ? return_address_at(base_ + check.code) : 0;
  }

  // For a step that is neither a check nor the end.
  void move(const Step& step) {
    switch (step.action()) {
      case Step::base_from_slot:
        return move_base(word_at(base_ + step.offset()));
      case Step::base_from_frame_pointer:
        return move_base(frame_pointer_);
      case Step::base_from_frame_slot:
        return move_base(word_at(frame_pointer_ + step.offset()) - below_top);
      case Step::frame_pointer_from_slot:
        frame_pointer_ = word_at(base_ + step.offset());
        return;
      default:
        frame_pointer_ = word_at(frame_pointer_ + step.offset());
    }
  }

 private:
  std::uintptr_t word_at(std::uintptr_t address) const {
    return address - bottom_ < top_ - bottom_ ? stack_word(address) : 0;
  }
  // A base that went astray stays at the top, where every check finds 0.
  void move_base(std::uintptr_t to) { base_ = to >= base_ && to < top_ ? to : top_; }

  std::uintptr_t bottom_;
  std::uintptr_t top_;  // a whole word can still be read here
  std::uintptr_t base_;
  std::uintptr_t frame_pointer_;
};

}  // namespace mpitally::rank
