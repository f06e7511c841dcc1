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

// What mpif.h and `use mpi` call, with a pointer for each argument. Weak, since an MPI may be built
// without Fortran.
using P = void*;
extern "C" {
[[gnu::weak]] void mpi_iprobe_(P, P, P, P, P, P), pmpi_iprobe_(P, P, P, P, P, P);
[[gnu::weak]] void mpi_allreduce_(P, P, P, P, P, P, P), pmpi_allreduce_(P, P, P, P, P, P, P);
[[gnu::weak]] void mpi_irecv_(P, P, P, P, P, P, P, P), pmpi_irecv_(P, P, P, P, P, P, P, P);
[[gnu::weak]] void mpi_isend_(P, P, P, P, P, P, P, P), pmpi_isend_(P, P, P, P, P, P, P, P);
[[gnu::weak]] void mpi_waitall_(P, P, P, P), pmpi_waitall_(P, P, P, P);
}

namespace {

// The functions whose names start with MPI_, or else those with PMPI_.
template <bool wrapped>
struct Functions {
  static constexpr auto rank = wrapped ? MPI_Comm_rank : PMPI_Comm_rank;
  static constexpr auto iprobe = wrapped ? MPI_Iprobe : PMPI_Iprobe;
  static constexpr auto allreduce = wrapped ? MPI_Allreduce : PMPI_Allreduce;
  static constexpr auto irecv = wrapped ? MPI_Irecv : PMPI_Irecv;
  static constexpr auto isend = wrapped ? MPI_Isend : PMPI_Isend;
  static constexpr auto test = wrapped ? MPI_Test : PMPI_Test;
  static constexpr auto testany = wrapped ? MPI_Testany : PMPI_Testany;
  static constexpr auto waitall = wrapped ? MPI_Waitall : PMPI_Waitall;
  static constexpr auto fortran_iprobe = wrapped ? mpi_iprobe_ : pmpi_iprobe_;
  static constexpr auto fortran_allreduce = wrapped ? mpi_allreduce_ : pmpi_allreduce_;
  static constexpr auto fortran_irecv = wrapped ? mpi_irecv_ : pmpi_irecv_;
  static constexpr auto fortran_isend = wrapped ? mpi_isend_ : pmpi_isend_;
  static constexpr auto fortran_waitall = wrapped ? mpi_waitall_ : pmpi_waitall_;
};

template <class Step>
void compare(benchmark::State& state, int calls, Step step) {
  mpitally::cost::report_added(
      state, calls, [&] { step(Functions<false>{}); }, [&] { step(Functions<true>{}); });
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

void* module_of(auto* function) {
  Dl_info module{};
  ::dladdr(reinterpret_cast<void*>(function), &module);
  return module.dli_fbase;
}

struct FortranArguments {
  MPI_Fint zero = 0, one = 1, two = 2, found = 0, error = 0;
  MPI_Fint world = MPI_Comm_c2f(MPI_COMM_WORLD), self = MPI_Comm_c2f(MPI_COMM_SELF);
  MPI_Fint type = MPI_Type_c2f(MPI_DOUBLE), sum = MPI_Op_c2f(MPI_SUM);
  MPI_Fint requests[2] = {};
  MPI_Fint statuses[2 * sizeof(MPI_Status) / sizeof(int)] = {};
  double in = 1, out = 0;
};

void compare_fortran(benchmark::State& state, int calls, auto step) {
  if (pmpi_iprobe_ == nullptr) return state.SkipWithError("this MPI has no Fortran library");
  if (module_of(mpi_iprobe_) == module_of(pmpi_iprobe_))
    return state.SkipWithError("no profiler has wrapped the Fortran call");
  FortranArguments arguments;
  compare(state, calls, [&](auto mpi) { step(mpi, arguments); });
}

void fortran_iprobe(benchmark::State& state) {
  compare_fortran(state, 1, [](auto mpi, FortranArguments& a) {
    mpi.fortran_iprobe(&a.zero, &a.one, &a.world, &a.found, a.statuses, &a.error);
  });
}

void fortran_allreduce(benchmark::State& state) {
  compare_fortran(state, 1, [](auto mpi, FortranArguments& a) {
    mpi.fortran_allreduce(&a.in, &a.out, &a.one, &a.type, &a.sum, &a.world, &a.error);
  });
}

void fortran_irecv_isend_waitall(benchmark::State& state) {
  compare_fortran(state, 3, [](auto mpi, FortranArguments& a) {
    mpi.fortran_irecv(&a.out, &a.one, &a.type, &a.zero, &a.zero, &a.self, &a.requests[0], &a.error);
    mpi.fortran_isend(&a.in, &a.one, &a.type, &a.zero, &a.zero, &a.self, &a.requests[1], &a.error);
    mpi.fortran_waitall(&a.two, a.requests, a.statuses, &a.error);
  });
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

void allreduce_on_communicators(benchmark::State& state) {
  std::vector<MPI_Comm> communicators(static_cast<std::size_t>(state.range(0)));
  for (MPI_Comm& communicator : communicators) MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
  double in = 1;
  double out = 0;
  compare(state, static_cast<int>(communicators.size()), [&](auto mpi) {
    for (MPI_Comm communicator : communicators)
      mpi.allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, communicator);
  });
  for (MPI_Comm& communicator : communicators) MPI_Comm_free(&communicator);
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
BENCHMARK(fortran_allreduce);
BENCHMARK(fortran_irecv_isend_waitall);
BENCHMARK(iprobe_from_1000_sites);
BENCHMARK(test);
BENCHMARK(testany);
BENCHMARK(allreduce);
BENCHMARK(allreduce_on_communicators)->Arg(10)->Arg(100)->Arg(1000);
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
