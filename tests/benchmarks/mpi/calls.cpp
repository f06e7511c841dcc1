// What the wrappers add to a call, on one rank: the quickest batch through MPI_* less the quickest
// through PMPI_*, in nanoseconds and in pairs of raw clock reads. The batches are interleaved.
#include <benchmark/benchmark.h>
#include <mpi.h>

#include <algorithm>
#include <vector>

#include "libcore/clock/clock.hpp"

namespace {

constexpr int batch = 1000;

struct Wrapped {
  static constexpr auto rank = MPI_Comm_rank;
  static constexpr auto iprobe = MPI_Iprobe;
  static constexpr auto allreduce = MPI_Allreduce;
  static constexpr auto irecv = MPI_Irecv;
  static constexpr auto isend = MPI_Isend;
  static constexpr auto test = MPI_Test;
  static constexpr auto waitall = MPI_Waitall;
};

struct Bare {
  static constexpr auto rank = PMPI_Comm_rank;
  static constexpr auto iprobe = PMPI_Iprobe;
  static constexpr auto allreduce = PMPI_Allreduce;
  static constexpr auto irecv = PMPI_Irecv;
  static constexpr auto isend = PMPI_Isend;
  static constexpr auto test = PMPI_Test;
  static constexpr auto waitall = PMPI_Waitall;
};

template <class Step>
void keep_quickest(double& nanoseconds, Step step) {
  const auto start = mpitally::read_nanoseconds(CLOCK_MONOTONIC);
  for (int round = 0; round < batch; ++round) step();
  const auto spent = mpitally::read_nanoseconds(CLOCK_MONOTONIC) - start;
  nanoseconds = std::min(nanoseconds, static_cast<double>(spent) / batch);
}

template <class Step>
void compare(benchmark::State& state, int calls, Step step) {
  double clock = 1e9;
  double bare = 1e9;
  double wrapped = 1e9;
  while (state.KeepRunning()) {
    keep_quickest(clock, [] {
      benchmark::DoNotOptimize(mpitally::read_cycle_counter());
      benchmark::DoNotOptimize(mpitally::read_cycle_counter());
    });
    keep_quickest(bare, [&] { step(Bare{}); });
    keep_quickest(wrapped, [&] { step(Wrapped{}); });
  }
  state.counters["bare_ns"] = bare;
  state.counters["added_ns"] = wrapped - bare;
  state.counters["clock_pairs_a_call"] = (wrapped - bare) / clock / calls;
}

// Receives that nothing matches, on a communicator of their own so that MPI need not look at them.
class Outstanding {
 public:
  explicit Outstanding(std::size_t count) : requests_(count) {
    MPI_Comm_dup(MPI_COMM_SELF, &communicator_);
    for (MPI_Request& request : requests_) {
      MPI_Irecv(nullptr, 0, MPI_BYTE, 0, 0, communicator_, &request);
    }
  }
  ~Outstanding() {
    for (MPI_Request& request : requests_) {
      MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, communicator_);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&communicator_);
  }

  MPI_Request* first() { return requests_.data(); }

 private:
  MPI_Comm communicator_{};
  std::vector<MPI_Request> requests_;
};

void comm_rank(benchmark::State& state) {
  int rank = 0;
  compare(state, 1, [&](auto mpi) { mpi.rank(MPI_COMM_WORLD, &rank); });
}

void iprobe(benchmark::State& state) {
  int found = 0;
  compare(state, 1, [&](auto mpi) { mpi.iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE); });
}

void test(benchmark::State& state) {
  Outstanding outstanding(1);
  int done = 0;
  compare(state, 1, [&](auto mpi) { mpi.test(outstanding.first(), &done, MPI_STATUS_IGNORE); });
}

void allreduce(benchmark::State& state) {
  double in = 1;
  double out = 0;
  compare(state, 1,
          [&](auto mpi) { mpi.allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); });
}

void irecv_isend_waitall(benchmark::State& state) {
  const Outstanding outstanding(static_cast<std::size_t>(state.range(0)));
  double in = 0;
  double out = 1;
  MPI_Request requests[2];
  compare(state, 3, [&](auto mpi) {
    mpi.irecv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[0]);
    mpi.isend(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[1]);
    mpi.waitall(2, requests, MPI_STATUSES_IGNORE);
  });
}

BENCHMARK(comm_rank);
BENCHMARK(iprobe);
BENCHMARK(test);
BENCHMARK(allreduce);
#ifdef OPEN_MPI
BENCHMARK(irecv_isend_waitall)->Arg(0)->Arg(100'000);
#else
// MPICH searches the receives of all communicators for every message.
BENCHMARK(irecv_isend_waitall)->Arg(0);
#endif

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  return MPI_Finalize();
}
