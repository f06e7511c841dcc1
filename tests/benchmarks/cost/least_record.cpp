// The least that recording a failed poll can cost, with its totals, its path and its entry in a
// ring. It is preloaded, and has only the call that HPCC's RandomAccess makes millions of times. It
// knows one thread and no regions, follows no request, and has no collector and no file.
#include <execinfo.h>
#include <mpi.h>

#include <array>
#include <span>

#include "libcore/segment/ring.hpp"
#include "libcore/unwinding/walk.hpp"

namespace {

using namespace mpitally;

struct Path {
  rank::Caller caller{};
  std::size_t frames = 0;
  std::array<rank::Step, 32> checks{};  // their codes are addresses on the stack
};

Path path;
segment::ThreadRecord position;
segment::CallRecord record;
segment::RingEntry polls;

[[gnu::noinline]] void learn_path(const rank::Caller& caller) {
  constexpr int own_frames = 3;  // with the caller's
  std::array<void*, own_frames + std::tuple_size_v<decltype(path.checks)>> returns{};
  const int found = ::backtrace(returns.data(), returns.size());
  path = {caller};
  std::uintptr_t slot = caller.stack_pointer;
  for (int frame = own_frames; frame < found; ++frame, slot += 8) {
    const auto address = reinterpret_cast<std::uintptr_t>(returns[frame]);
    while (rank::return_address_at(slot) != address) slot += 8;
    path.checks[path.frames++] = {slot, address};
  }
}

[[gnu::always_inline]] inline bool is_on_path(const rank::Caller& caller) {
  if (caller.address != path.caller.address || caller.stack_pointer != path.caller.stack_pointer)
    return false;
  for (const rank::Step& check : std::span(path.checks).first(path.frames)) {
    if (rank::return_address_at(check.code) != check.value) return false;
  }
  return true;
}

}  // namespace

int MPI_Testany(int size, MPI_Request* requests, int* index, int* done, MPI_Status* status) {
  if (!is_on_path(MPITALLY_CALLER())) [[unlikely]] {
    learn_path(MPITALLY_CALLER());
  }
  const Ticks entered = read_cycle_counter();
  position.entered.set(entered);
  position.open_call.publish(segment::RecordId{1});
  const int code = PMPI_Testany(size, requests, index, done, status);
  const Ticks left = read_cycle_counter();
  position.open_call.set(segment::RecordId::none);
  const std::uint64_t ticks = count(left) - count(entered);
  if (ticks > record.max_ticks.get()) record.max_ticks.set(ticks);
  if (ticks < record.min_ticks.get()) record.min_ticks.set(ticks);
  record.ticks.add(ticks);
  record.calls.add(1);
  if (code != MPI_SUCCESS || *done != 0) return code;
  record.failed_polls.add(1);
  record.failed_poll_ticks.add(ticks);
  polls.head.add(ticks << 8);
  polls.second.set(count(left));
  polls.third.add(segment::halves(0, 1));
  return code;
}
