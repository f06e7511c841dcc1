#include "pmpi/rules/collectives.hpp"

namespace mpitally::pmpi::rules {
namespace {

[[gnu::noinline]] Word any_collective(Invocation& invocation, ByteRule* rule) {
  return intercept(invocation, [rule](Call& call) { record_collective(call, rule); });
}

}  // namespace

#define MPITALLY_COLLECTIVE(name)                   \
  Word name(Invocation& invocation) {               \
    return any_collective(invocation, bytes::name); \
  }

MPITALLY_COLLECTIVE(barrier)
MPITALLY_COLLECTIVE(allreduce)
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
