// One-sided calls count at the origin, when they are issued.
#include "pmpi/rule.hpp"

namespace mpitally::pmpi::rules {
namespace {

bool reaches_target(Call& call, int target_at) {
  return call.forward() && call.integer(target_at) != MPI_PROC_NULL;
}

// With MPI_NO_OP, the origin's buffer, count and type are ignored.
bool only_fetches(const Call& call, int op_at) {
  return call.handle<MPI_Op>(op_at) == mpi.no_op;
}

}  // namespace

MPITALLY_RULE(put) {
  if (reaches_target(call, 3)) count_traffic(call.site(), call.bytes(1), 0);
}

MPITALLY_RULE(get) {
  if (reaches_target(call, 3)) count_traffic(call.site(), 0, call.bytes(1));
}

MPITALLY_RULE(get_accumulate) {
  if (!reaches_target(call, 6)) return;
  count_traffic(call.site(), only_fetches(call, 10) ? 0 : call.bytes(1), call.bytes(4));
}

MPITALLY_RULE(fetch_and_op) {
  if (!reaches_target(call, 3)) return;
  const std::uint64_t size = call.bytes(1, call.handle<MPI_Datatype>(2));
  count_traffic(call.site(), only_fetches(call, 5) ? 0 : size, size);
}

// Sends the new value and the one to compare with.
MPITALLY_RULE(compare_and_swap) {
  if (!reaches_target(call, 4)) return;
  const std::uint64_t size = call.bytes(1, call.handle<MPI_Datatype>(3));
  count_traffic(call.site(), 2 * size, size);
}

}  // namespace mpitally::pmpi::rules
