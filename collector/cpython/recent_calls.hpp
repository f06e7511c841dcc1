#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <span>

namespace mpitally::python {

// Even one copy of a running thread's frames can be torn: between two of its cache lines, the
// thread may leave one call and make another. That shows a call which was never made. It is rare,
// so a call is believed only if another of the latest copies has it too.
class RecentCalls {
 public:
  struct Call {
    std::uint64_t caller, callee;  // their code objects
    auto operator<=>(const Call&) const = default;
  };
  static constexpr std::uint64_t copies_remembered = 128;

  // Notes the calls of one copy, and tells whether earlier copies bear them all out.
  bool confirm(std::span<const Call> calls);

 private:
  std::map<Call, std::uint64_t> last_copy_with_;
  std::uint64_t copies_ = 0;
};

}  // namespace mpitally::python
