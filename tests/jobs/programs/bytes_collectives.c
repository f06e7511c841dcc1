/* Every collective on three ranks, with rubbish in the arguments that MPI ignores. */
#include "ledger.h"

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL
static int out[4096], in[4096];
/* Of each persistent collective. MPICH 4.0 fails to start a scatter twice. */
static int starts = 1;
static const int counts[] = {1, 2, 3}, offsets[] = {0, 64, 128, 192};

#if MPI_VERSION >= 4
#define PERSISTENT(name, sent, received, ...)                    \
  CALL(name##_init, 0, 0, __VA_ARGS__, MPI_INFO_NULL, &request); \
  for (int round = 0; round < starts; ++round) {                 \
    CALL(Start, sent, received, &request);                       \
    CALL(Wait, 0, 0, &request, MPI_STATUS_IGNORE);               \
  }                                                              \
  CALL(Request_free, 0, 0, &request)
#else
#define PERSISTENT(...)
#endif

#define EACH_FORM(name, posted, sent, received, ...)     \
  do {                                                   \
    MPI_Request request;                                 \
    CALL(name, sent, received, __VA_ARGS__);             \
    CALL(posted, sent, received, __VA_ARGS__, &request); \
    CALL(Wait, 0, 0, &request, MPI_STATUS_IGNORE);       \
    PERSISTENT(name, sent, received, __VA_ARGS__);       \
  } while (0)

static void at_the_root(void) {
  EACH_FORM(Bcast, Ibcast, 20, 0, out, 5, MPI_INT, 1, WORLD);
  EACH_FORM(Reduce, Ireduce, 12, 12, MPI_IN_PLACE, in, 3, MPI_INT, MPI_MAX, 1, WORLD);
  EACH_FORM(Gather, Igather, 8, 24, MPI_IN_PLACE, 77, NO_TYPE, in, 2, MPI_INT, 1, WORLD);
  EACH_FORM(Gatherv, Igatherv, 8, 24, MPI_IN_PLACE, 77, NO_TYPE, in, counts, offsets, MPI_INT, 1,
            WORLD);
  EACH_FORM(Scatter, Iscatter, 48, 16, out, 4, MPI_INT, MPI_IN_PLACE, 77, NO_TYPE, 1, WORLD);
  EACH_FORM(Scatterv, Iscatterv, 24, 8, out, counts, offsets, MPI_INT, MPI_IN_PLACE, 77, NO_TYPE, 1,
            WORLD);
}

static void off_the_root(void) {
  const int own = counts[rank];
  EACH_FORM(Bcast, Ibcast, 0, 20, in, 5, MPI_INT, 1, WORLD);
  EACH_FORM(Reduce, Ireduce, 12, 0, out, NULL, 3, MPI_INT, MPI_MAX, 1, WORLD);
  EACH_FORM(Gather, Igather, 8, 0, out, 2, MPI_INT, NULL, 77, NO_TYPE, 1, WORLD);
  EACH_FORM(Gatherv, Igatherv, 4 * own, 0, out, own, MPI_INT, NULL, NULL, NULL, NO_TYPE, 1, WORLD);
  EACH_FORM(Scatter, Iscatter, 0, 16, NULL, 77, NO_TYPE, in, 4, MPI_INT, 1, WORLD);
  EACH_FORM(Scatterv, Iscatterv, 0, 4 * own, NULL, NULL, NULL, NO_TYPE, in, own, MPI_INT, 1, WORLD);
}

static void unrooted(void) {
  const int own = counts[rank];
  const int owns[] = {own, own, own}, ones[] = {1, 1, 1};
  const MPI_Datatype types[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE};
  const MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};
  const int own_size = rank == 0 ? 1 : 4 * rank;
  EACH_FORM(Barrier, Ibarrier, 0, 0, WORLD);
  EACH_FORM(Allreduce, Iallreduce, 28, 28, MPI_IN_PLACE, in, 7, MPI_INT, MPI_MAX, WORLD);
  EACH_FORM(Scan, Iscan, 8, 8, out, in, 2, MPI_INT, MPI_MAX, WORLD);
  EACH_FORM(Exscan, Iexscan, 8, rank ? 8 : 0, out, in, 2, MPI_INT, MPI_MAX, WORLD);
  EACH_FORM(Allgather, Iallgather, 8, 24, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
  CALL(Allgather, 12, 36, MPI_IN_PLACE, 77, NO_TYPE, in, 3, MPI_INT, WORLD);
  EACH_FORM(Allgatherv, Iallgatherv, 4 * own, 24, out, own, MPI_INT, in, counts, offsets, MPI_INT,
            WORLD);
  CALL(Allgatherv, 4 * own, 24, MPI_IN_PLACE, 77, NO_TYPE, in, counts, offsets, MPI_INT, WORLD);
  EACH_FORM(Alltoall, Ialltoall, 24, 24, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
  CALL(Alltoall, 36, 36, MPI_IN_PLACE, 77, NO_TYPE, in, 3, MPI_INT, WORLD);
  EACH_FORM(Alltoallv, Ialltoallv, 24, 12 * own, out, counts, offsets, MPI_INT, in, owns, offsets,
            MPI_INT, WORLD);
  CALL(Alltoallv, 12, 12, MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, ones, offsets, MPI_INT, WORLD);
  EACH_FORM(Alltoallw, Ialltoallw, 13, 3 * own_size, out, ones, offsets, types, in, ones, offsets,
            own_types, WORLD);
  EACH_FORM(Reduce_scatter, Ireduce_scatter, 24, 4 * own, out, in, counts, MPI_INT, MPI_MAX, WORLD);
  EACH_FORM(Reduce_scatter_block, Ireduce_scatter_block, 24, 8, out, in, 2, MPI_INT, MPI_MAX,
            WORLD);
#if MPI_VERSION >= 4
  const MPI_Count large_counts[] = {1, 2, 3};
  const MPI_Aint large_offsets[] = {0, 64, 128};
  CALL(Allgatherv_c, 4 * own, 24, out, own, MPI_INT, in, large_counts, large_offsets, MPI_INT,
       WORLD);
#endif
}

static void neighbours(void) {
  MPI_Comm line, star;
  const int periodic = 0, degree = rank == 1 ? 2 : 1, twos[] = {2, 2};
  const MPI_Aint places[] = {0, 64};
  const MPI_Datatype types[] = {MPI_INT, MPI_INT};
  CALL(Cart_create, 0, 0, WORLD, 1, &size, &periodic, 0, &line);
  EACH_FORM(Neighbor_allgather, Ineighbor_allgather, 12 * degree, 12 * degree, out, 3, MPI_INT, in,
            3, MPI_INT, line);
  EACH_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, 8 * degree, 8 * degree, out, 2, MPI_INT, in,
            twos, offsets, MPI_INT, line);
  EACH_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, 8 * degree, 8 * degree, out, twos, offsets,
            MPI_INT, in, twos, offsets, MPI_INT, line);
  EACH_FORM(Neighbor_alltoallw, Ineighbor_alltoallw, 8 * degree, 8 * degree, out, twos, places,
            types, in, twos, places, types, line);

  const int hub = 0, spokes[] = {1, 2}, sources = rank ? 1 : 0, destinations = rank ? 0 : 2;
  CALL(Dist_graph_create_adjacent, 0, 0, WORLD, sources, &hub, twos, destinations, spokes, twos,
       MPI_INFO_NULL, 0, &star);
  EACH_FORM(Neighbor_alltoall, Ineighbor_alltoall, 20 * destinations, 20 * sources, out, 5, MPI_INT,
            in, 5, MPI_INT, star);
}

/* Ranks 0 and 1 on one side, rank 2 on the other. */
static void between_groups(void) {
  MPI_Comm side, bridge, merged;
  const int lone = rank == 2, remote = lone ? 2 : 1;
  const int root = lone ? 0 : rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
  CALL(Comm_split, 0, 0, WORLD, lone, rank, &side);
  CALL(Intercomm_create, 0, 0, side, 0, WORLD, lone ? 0 : 2, 5, &bridge);
  MPI_Comm_set_name(side, "side");
  MPI_Comm_set_name(bridge, "bridge");
  CALL(Bcast, rank == 0 ? 12 : 0, lone ? 12 : 0, in, 3, MPI_INT, root, bridge);
  CALL(Reduce, lone ? 12 : 0, rank == 0 ? 12 : 0, out, in, 3, MPI_INT, MPI_MAX, root, bridge);
  CALL(Gather, rank == 2 ? 0 : 8, rank == 2 ? 16 : 0, out, 2, MPI_INT, in, 2, MPI_INT,
       lone ? MPI_ROOT : 0, bridge);
  CALL(Allgather, 8, 8 * remote, out, 2, MPI_INT, in, 2, MPI_INT, bridge);
  CALL(Alltoall, 4 * remote, 4 * remote, out, 1, MPI_INT, in, 1, MPI_INT, bridge);
  if (lone) {
    CALL(Send, 4, 0, out, 1, MPI_INT, 1, 0, bridge);
    note_message(1, 4);
  } else if (rank == 1) {
    CALL(Recv, 0, 4, in, 1, MPI_INT, 0, 0, bridge, MPI_STATUS_IGNORE);
  }
  CALL(Intercomm_merge, 0, 0, bridge, lone, &merged);
  MPI_Comm_set_name(merged, "merged");
}

/* Rank 0 is left out of the first, and must still agree with the others on the later ones. */
static void named(void) {
  MPI_Comm pair, copy, chosen;
  MPI_Group all, ends;
  MPI_Request request;
  const int members[] = {2, 0};
  CALL(Comm_split, 0, 0, WORLD, rank ? 0 : MPI_UNDEFINED, 0, &pair);
  if (rank) MPI_Comm_set_name(pair, "pair");
  CALL(Comm_idup, 0, 0, WORLD, &copy, &request);
  CALL(Wait, 0, 0, &request, MPI_STATUS_IGNORE);
  MPI_Comm_set_name(copy, "copy");
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 2, members, &ends);
  if (rank == 1) return;
  CALL(Comm_create_group, 0, 0, WORLD, ends, 0, &chosen);
  MPI_Comm_set_name(chosen, "ends");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  open_ledger();
  REQUIRE(size == 3);
  (rank == 1 ? at_the_root : off_the_root)();
  starts = 2;
  unrooted();
  neighbours();
  between_groups();
  named();
  return MPI_Finalize();
}
