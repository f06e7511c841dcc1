// What a profiler adds to an MPI call, on one rank: the time through MPI_* less that through
// PMPI_*. It links no profiler, so that it serves for any that can be preloaded:
//
//     mpitally exec benchmark_openmpi_calls [--benchmark_...] [threads]
//
// With `threads` it asks for MPI_THREAD_MULTIPLE, and has benchmarks on two threads as well.
#include <dlfcn.h>
#include <mpi.h>

#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/benchmarks/cost/batches.hpp"

// What mpif.h and `use mpi` call. Weak, since an MPI may be built without Fortran.
using FortranIprobe = void(MPI_Fint* source, MPI_Fint* tag, MPI_Fint* communicator, MPI_Fint* found,
                           MPI_Fint* status, MPI_Fint* ierror);
extern "C" [[gnu::weak]] FortranIprobe mpi_iprobe_, pmpi_iprobe_;

namespace {

struct Wrapped {
  static constexpr auto rank = MPI_Comm_rank;
  static constexpr auto iprobe = MPI_Iprobe;
  static constexpr auto fortran_iprobe = mpi_iprobe_;
  static constexpr auto allreduce = MPI_Allreduce;
  static constexpr auto irecv = MPI_Irecv;
  static constexpr auto isend = MPI_Isend;
  static constexpr auto test = MPI_Test;
  static constexpr auto testany = MPI_Testany;
  static constexpr auto waitall = MPI_Waitall;
};

struct Bare {
  static constexpr auto rank = PMPI_Comm_rank;
  static constexpr auto iprobe = PMPI_Iprobe;
  static constexpr auto fortran_iprobe = pmpi_iprobe_;
  static constexpr auto allreduce = PMPI_Allreduce;
  static constexpr auto irecv = PMPI_Irecv;
  static constexpr auto isend = PMPI_Isend;
  static constexpr auto test = PMPI_Test;
  static constexpr auto testany = PMPI_Testany;
  static constexpr auto waitall = PMPI_Waitall;
};

template <class Step>
void compare(benchmark::State& state, int calls, Step step) {
  mpitally::cost::report_added(
      state, calls, [&] { step(Bare{}); }, [&] { step(Wrapped{}); });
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

void* module_of(FortranIprobe* function) {
  Dl_info module{};
  ::dladdr(reinterpret_cast<void*>(function), &module);
  return module.dli_fbase;
}

void fortran_iprobe(benchmark::State& state) {
  if (pmpi_iprobe_ == nullptr) return state.SkipWithError("this MPI has no Fortran library");
  if (module_of(mpi_iprobe_) == module_of(pmpi_iprobe_))
    return state.SkipWithError("no profiler has wrapped the Fortran call");
  MPI_Fint source = 0, tag = 1, world = MPI_Comm_c2f(MPI_COMM_WORLD), found = 0, error = 0;
  MPI_Fint status[sizeof(MPI_Status) / sizeof(int)];
  compare(state, 1,
          [&](auto mpi) { mpi.fortran_iprobe(&source, &tag, &world, &found, status, &error); });
}

template <class Mpi, std::size_t... tag>
void probe_from_each_site(std::index_sequence<tag...> /*tags*/) {
  int found = 0;
  const std::array<int, sizeof...(tag)> codes{
      Mpi::iprobe(0, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE)...};
  benchmark::DoNotOptimize(codes.back());
}

void iprobe_from_1000_sites(benchmark::State& state) {
  constexpr int sites = 1000;
  compare(state, sites,
          [](auto mpi) { probe_from_each_site<decltype(mpi)>(std::make_index_sequence<sites>()); });
}

void testany(benchmark::State& state) {
  Outstanding outstanding(1);
  int index = 0;
  int done = 0;
  compare(state, 1,
          [&](auto mpi) { mpi.testany(1, outstanding.first(), &index, &done, MPI_STATUS_IGNORE); });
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
BENCHMARK(fortran_iprobe);
BENCHMARK(iprobe_from_1000_sites);
BENCHMARK(test);
BENCHMARK(testany);
BENCHMARK(allreduce);
#ifdef OPEN_MPI
BENCHMARK(irecv_isend_waitall)->Arg(0)->Arg(100'000);
#else
// MPICH searches the receives of all communicators for every message.
BENCHMARK(irecv_isend_waitall)->Arg(0);
#endif

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const bool threads = argc == 2 && std::string_view(argv[1]) == "threads";
  if (!threads && benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  if (threads) {
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    benchmark::RegisterBenchmark("comm_rank", comm_rank)->Threads(2);
  } else {
    MPI_Init(&argc, &argv);
  }
  benchmark::RunSpecifiedBenchmarks();
  return MPI_Finalize();
}
