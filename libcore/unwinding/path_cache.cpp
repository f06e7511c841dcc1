#include "libcore/unwinding/path_cache.hpp"

#include <algorithm>

namespace mpitally::rank {

const Step* PathCache::find_branch(const Step* step, std::uintptr_t top,
                                   std::uintptr_t stack_pointer,
                                   std::uintptr_t frame_pointer) const noexcept {
  const Walk walk({nullptr, stack_pointer, frame_pointer}, top);
  while (walk.is_check_on_stack(*step)) {
    step = branches_.find(reinterpret_cast<std::uintptr_t>(step), walk.checked_address(*step));
    if (step == nullptr) return nullptr;
    step = walk.pass_checks(step);
    if (step->code == Step::code_for(Step::end)) return step;
  }
  return find_from(step, top, stack_pointer, frame_pointer);
}

const Step* PathCache::find_from(const Step* step, std::uintptr_t top, std::uintptr_t stack_pointer,
                                 std::uintptr_t frame_pointer) const noexcept {
  Walk walk({nullptr, stack_pointer, frame_pointer}, top);
  for (; step->action() != Step::end; step = walk.pass_checks(walk.pass_chain(step))) {
    if (step->action() != Step::check) {
      walk.move(*step++);
      continue;
    }
    const std::uintptr_t found = walk.checked_address(*step);
    step = found == step->value ? step + 1
                                : branches_.find(reinterpret_cast<std::uintptr_t>(step), found);
    if (step == nullptr) break;
  }
  return step;
}

bool PathCache::add_branch(std::uint64_t from, std::uint64_t value, std::span<const Step> steps,
                           std::uintptr_t path) noexcept {
  constexpr std::size_t bytes_to_index = 128;
  Step* run = runs_.take<Step>(steps.size() + 2);
  if (run == nullptr) return false;
  Step& end = *std::ranges::copy(steps, run).out = {Step::code_for(Step::end), path};
  note_at(end) = {};
  bytes_ += steps.size_bytes() + bytes_to_index;
  return branches_.put(from, value, run);
}

bool PathCache::add(const Caller& caller, std::span<const Step> steps,
                    std::uintptr_t path) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(caller.address);
  const Step* known = branches_.find(address, 0);
  for (std::size_t at = 0; known != nullptr && at < steps.size(); ++at) {
    if (known->code != steps[at].code) break;
    if (known->value == steps[at].value) {
      ++known;
      continue;
    }
    const auto check = reinterpret_cast<std::uintptr_t>(known);
    known = branches_.find(check, steps[at].value);
    if (known == nullptr) return add_branch(check, steps[at].value, steps.subspan(at + 1), path);
  }
  // Known steps are replaced only if the tables no longer say what they did.
  return add_branch(address, 0, steps, path);
}

bool PathCache::add_alone(const Caller& caller, std::uintptr_t path) noexcept {
  return add_branch(reinterpret_cast<std::uintptr_t>(caller.address), 1, {}, path);
}

void PathCache::clear() noexcept {
  branches_ = {};
  runs_.clear();
  bytes_ = 0;
}

}  // namespace mpitally::rank
