// What finding its call path adds to an MPI call, on one rank. Batches with the search turned off
// and on take turns. The argument is the number of frames from main to the call. The calls that
// had no search are in the stack (other), of which the profile takes note.
#include <execinfo.h>
#include <mpi.h>

#include <array>
#include <utility>

#include "libcore/rank/thread_state.hpp"
#include "tests/benchmarks/cost/batches.hpp"

namespace {

int frames_above_main = 0;

[[gnu::noinline]] int count_frames() {
  void* addresses[256];
  return ::backtrace(addresses, 256) - 1;
}

[[gnu::noinline]] void probe() {
  int found = 0;
  MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

// Each of these calls has a path of its own.
template <int... copy>
[[gnu::always_inline]] inline void probe_from(std::integer_sequence<int, copy...> /*copies*/) {
  ((probe(), benchmark::DoNotOptimize(copy)), ...);
}

template <int callers>
[[gnu::noinline]] void measure(benchmark::State& state) {
  const auto step = [](bool has_paths) {
    return [has_paths] {
      mpitally::rank::this_thread->has_paths = has_paths;
      probe_from(std::make_integer_sequence<int, callers>());
    };
  };
  mpitally::cost::report_added(state, callers, step(false), step(true));
}

template <int callers, bool with_frame_pointer>
[[gnu::noinline]] void descend(benchmark::State& state) {
  constexpr int frames_in_measure = 3;  // its own, the batch's and the probe's
  if constexpr (with_frame_pointer) benchmark::DoNotOptimize(__builtin_frame_address(0));
  if (count_frames() - frames_above_main + frames_in_measure < state.range(0)) {
    descend<callers, with_frame_pointer>(state);
  } else {
    measure<callers>(state);
  }
  benchmark::ClobberMemory();
}

// The least that an exact path can cost: loading a word from each frame, at places that the
// compiler knows, and comparing nothing.
template <std::size_t frames>
void only_loads(benchmark::State& state) {
  constexpr std::size_t words_a_frame = 4;
  std::array<volatile std::uintptr_t, frames * words_a_frame> stack{};
  mpitally::rank::this_thread->has_paths = false;
  mpitally::cost::report_added(state, 1, probe, [&] {
    [&]<std::size_t... frame>(std::index_sequence<frame...>) {
      (static_cast<void>(+stack[frame * words_a_frame]), ...);
    }
    (std::make_index_sequence<frames>());
    probe();
  });
}

BENCHMARK(only_loads<16>)->Name("only_loads/16");
BENCHMARK(only_loads<160>)->Name("only_loads/160");
BENCHMARK(descend<1, false>)->Name("one_path")->Arg(16)->Arg(64)->Arg(160);
BENCHMARK(descend<8, false>)->Name("eight_callers_in_turn")->Arg(16);
BENCHMARK(descend<1, true>)->Name("frame_pointers")->Arg(16)->Arg(32);

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  MPI_Init(&argc, &argv);
  if (mpitally::rank::this_thread == nullptr) return 1;
  frames_above_main = count_frames() - 1;
  benchmark::RunSpecifiedBenchmarks();
  return MPI_Finalize();
}
