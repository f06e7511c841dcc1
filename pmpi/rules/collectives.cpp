// Collectives, in their blocking, nonblocking and persistent forms.
#include "pmpi/byte_rules.hpp"
#include "pmpi/collective.hpp"

namespace mpitally::pmpi::rules {
namespace {

using ByteRule = bytes::Traffic(const Call&, Communicator&);

[[gnu::always_inline]] inline void record_collective(Call& call, ByteRule* rule) {
  Collective collective(call);
  if (!call.forward() || !collective.confirm(call)) return;
  const bool moves = rule != bytes::barrier;
  const bytes::Traffic traffic = rule(call, collective.communicator());
  const Entry& entry = call.entry();
  if (entry.form == Form::persistent) {
    return call.follow_persistent_request(collective.operation(),
                                          {moves, traffic.sent, traffic.received});
  }
  if (moves) count_traffic(call.site(), traffic.sent, traffic.received);
  if (entry.form == Form::nonblocking) return call.follow_request(collective.operation());
  // With nothing to receive, a rank need not wait for the others.
  if (entry.function.kind == CallKind::synchronising && (!moves || traffic.received != 0)) {
    collective.sample(call);
  }
}

[[gnu::noinline]] Word any_collective(Invocation& invocation, ByteRule* rule) {
  return intercept(invocation, invocation.is_fortran(),
                   [rule](Call& call) { record_collective(call, rule); });
}

}  // namespace

// These two can be quick enough for a call through a pointer to show.
MPITALLY_HOT_RULE(allreduce) {
  record_collective(call, bytes::allreduce);
}

MPITALLY_RULE(barrier) {
  record_collective(call, bytes::barrier);
}

#define MPITALLY_COLLECTIVE(name)                   \
  Word name(Invocation& invocation) {               \
    return any_collective(invocation, bytes::name); \
  }

MPITALLY_COLLECTIVE(bcast)
MPITALLY_COLLECTIVE(reduce)
MPITALLY_COLLECTIVE(exscan)
MPITALLY_COLLECTIVE(gather)
MPITALLY_COLLECTIVE(gatherv)
MPITALLY_COLLECTIVE(scatter)
MPITALLY_COLLECTIVE(scatterv)
MPITALLY_COLLECTIVE(allgather)
MPITALLY_COLLECTIVE(allgatherv)
MPITALLY_COLLECTIVE(alltoall)
MPITALLY_COLLECTIVE(alltoallv)
MPITALLY_COLLECTIVE(alltoallw)
MPITALLY_COLLECTIVE(reduce_scatter)
MPITALLY_COLLECTIVE(reduce_scatter_block)
MPITALLY_COLLECTIVE(neighbor_allgather)
MPITALLY_COLLECTIVE(neighbor_allgatherv)
MPITALLY_COLLECTIVE(neighbor_alltoall)
MPITALLY_COLLECTIVE(neighbor_alltoallv)
MPITALLY_COLLECTIVE(neighbor_alltoallw)

}  // namespace mpitally::pmpi::rules
