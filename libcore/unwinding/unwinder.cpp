#include "libcore/unwinding/unwinder.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <string_view>

#include "libcore/unwinding/careful_reader.hpp"

namespace mpitally::rank {
namespace {

// Wrong tables and smashed stacks give words that no call has pushed.
bool follows_call(std::uintptr_t address) {
#ifdef __x86_64__
  const auto before = CarefulReader(address - 8).read<std::uint64_t>();
  const auto byte = [&](int back) { return before >> (64 - 8 * back) & 0xff; };
  const auto is_indirect = [&](int length) {
    return byte(length) == 0xff && (byte(length - 1) & 0x38) == 0x10;
  };
  return byte(5) == 0xe8 ||
         std::ranges::any_of(std::initializer_list<int>{2, 3, 4, 6, 7}, is_indirect);
#else
  const auto before = CarefulReader(address - 4).read<std::uint32_t>();
  // bl, and blr with or without authentication
  return address % 4 == 0 && (before >> 26 == 0x25 || (before & 0xfefff000) == 0xd63f0000);
#endif
}

// A coroutine's first function may also say that it has no caller.
bool starts_thread(const Unwinder::Frame& frame, bool has_no_caller) {
  constexpr std::uintptr_t longest_entry = 128;
  if (frame.return_address - ::getauxval(AT_ENTRY) < longest_entry) return true;
  const std::string_view name = frame.module.name != nullptr ? frame.module.name : "";
  return has_no_caller && name.find("/libc.so") != name.npos && ::gettid() != ::getpid();
}

}  // namespace

// Turns rules into steps, and takes each as it is made.
class Unwinder::Recording {
 public:
  Recording(Unwinder& unwinder, const Caller& caller, std::uintptr_t top)
      : unwinder_(unwinder), walk_(caller, top) {}

  // The return address of the frame that has this rule, or 0 if it cannot be followed.
  std::uintptr_t leave_frame(const FrameRule& rule) {
    if (rule[Register::return_address].kind != SavedAt::from_top) return 0;
    const SavedAt& frame_pointer = rule[Register::frame];
    const bool needs_frame_pointer = rule.top_is_stored || rule.top_register == Register::spare ||
                                     frame_pointer.kind == SavedAt::from_frame_pointer;
    if (needs_frame_pointer && frame_.kind == Whereabouts::in_slot) {
      take(Step::frame_pointer_from_slot, frame_.offset);
      frame_ = {Whereabouts::in_walk};
    }
    if (!find_top(rule)) return 0;
    if (frame_pointer.kind == SavedAt::from_frame_pointer && frame_.kind == Whereabouts::in_walk) {
      take(Step::frame_pointer_from_frame_slot, frame_pointer.offset);
    } else {
      follow(frame_, frame_pointer);
    }
    follow(spare_, rule[Register::spare]);

    const std::int64_t slot = top_ + rule[Register::return_address].offset;
    if (slot < 0 || slot > INT32_MAX) return 0;
    Step& check = unwinder_.steps_[unwinder_.step_count_++];
    check.code = Step::code_for(Step::check, static_cast<std::int32_t>(slot));
    check.value = walk_.checked_address(check);
    return check.value;
  }

 private:
  // Of the value that a register has in the present frame.
  struct Whereabouts {
    enum Kind : std::uint8_t { lost, in_walk, in_slot } kind = lost;
    std::int64_t offset = 0;  // from the base
  };

  void take(Step::Action action, std::int64_t offset = 0) {
    Step& step = unwinder_.steps_[unwinder_.step_count_++];
    step = {Step::code_for(action, static_cast<std::int32_t>(offset)), 0};
    walk_.move(step);
  }

  bool find_top(const FrameRule& rule) {
    if (rule.top_register == Register::stack) {
      top_ += rule.top_offset;
      return rule.top_offset > 0;
    }
    const Whereabouts from = rule.top_register == Register::frame   ? frame_
                             : rule.top_register == Register::spare ? spare_
                                                                    : Whereabouts{};
    if (from.kind == Whereabouts::lost) return false;
    top_ = rule.top_is_stored ? Walk::below_top : rule.top_offset;
    if (rule.top_is_stored) {
      take(Step::base_from_frame_slot, rule.top_offset);
    } else if (from.kind == Whereabouts::in_slot) {
      take(Step::base_from_slot, from.offset);
    } else {
      take(Step::base_from_frame_pointer);
    }
    for (Whereabouts* moved : {&frame_, &spare_}) {
      if (moved->kind == Whereabouts::in_slot) *moved = {};
    }
    return true;
  }

  void follow(Whereabouts& whereabouts, const SavedAt& saved) const {
    if (saved.kind == SavedAt::unchanged) return;
    whereabouts = {saved.kind == SavedAt::from_top ? Whereabouts::in_slot : Whereabouts::lost,
                   top_ + saved.offset};
  }

  Unwinder& unwinder_;
  Walk walk_;
  std::int64_t top_ = 0;  // of the last frame, from the base
  Whereabouts frame_{Whereabouts::in_walk};
  Whereabouts spare_;
};

const Unwinder::Code& Unwinder::code_at(std::uintptr_t return_address) {
  Code& code = known_[(return_address * 0x9e3779b97f4a7c15 >> 32) % std::size(known_)];
  if (code.frame.return_address == return_address) return code;
  // A call that never returns may be the last instruction of its function.
  const std::uintptr_t call = return_address - 1;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const LoadedModule module = module_at(reinterpret_cast<void*>(call)).value_or(LoadedModule{});
  const std::uintptr_t index = unwind_index_of(module);
  const auto rule = index != 0 ? find_frame_rule(index, call) : std::nullopt;
  code = {{return_address, module},
          follows_call(return_address),
          rule.has_value(),
          rule.value_or(FrameRule{})};
  return code;
}

bool Unwinder::unwind(const Caller& caller, std::uintptr_t top) noexcept {
  frame_count_ = step_count_ = 0;
  Recording recording(*this, caller, top);
  for (const Code* code = &code_at(reinterpret_cast<std::uintptr_t>(caller.address));;) {
    frames_[frame_count_++] = code->frame;
    const bool is_last = code->rule[Register::return_address].kind == SavedAt::undefined;
    if (!code->has_rule || is_last) return starts_thread(code->frame, is_last);
    if (frame_count_ == most_frames) return false;
    const std::uintptr_t next = recording.leave_frame(code->rule);
    if (next == 0) return false;
    code = &code_at(next);
    if (!code->follows_call) return false;
  }
}

void Unwinder::forget_code() noexcept {
  std::ranges::fill(known_, Code{});
}

}  // namespace mpitally::rank
