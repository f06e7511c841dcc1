#include "collector/cpython/recent_calls.hpp"

#include <algorithm>

namespace mpitally::python {

bool RecentCalls::confirm(std::span<const Call> calls) {
  ++copies_;
  const auto is_stale = [&](const auto& entry) {
    return copies_ - entry.second > copies_remembered;
  };
  if (copies_ % copies_remembered == 0) std::erase_if(last_copy_with_, is_stale);
  const bool are_known = std::ranges::all_of(calls, [&](const Call& call) {
    const auto entry = last_copy_with_.find(call);
    return entry != last_copy_with_.end() && !is_stale(*entry);
  });
  for (const Call& call : calls) last_copy_with_[call] = copies_;
  return are_known;
}

}  // namespace mpitally::python
