// What a region's begin and end cost together. MPITALLY_EVENTS=none gives the time-only figures.
//
//     benchmark_regions [--benchmark_...] [LIBRARY BEGIN END]
//
// With a library, and its two functions that take a region's name, `peer_pair` times those.
#include <dlfcn.h>
#include <mpitally/mpitally.h>

#include <cstdio>
#include <cstring>
#include <mpitally/mpitally.hpp>
#include <string>
#include <vector>

#include "tests/benchmarks/cost/batches.hpp"

// What `use mpitally` calls.
extern "C" void mpitally_region_begin_(const char* name, int* ierror, std::size_t length);
extern "C" void mpitally_region_end_(const char* name, int* ierror, std::size_t length);

namespace {

template <class Step>
void report_pairs(benchmark::State& state, int pairs, Step step) {
  mpitally::cost::report_added(
      state, pairs, [] {}, step);
}

void begin_and_end(const char* name) {
  mpitally_region_begin(name);
  mpitally_region_end(name);
}

std::vector<std::string> numbered_names(std::int64_t count) {
  std::vector<std::string> names;
  for (std::int64_t at = 0; at < count; ++at) names.push_back("step " + std::to_string(at));
  return names;
}

void pair(benchmark::State& state) {
  report_pairs(state, 1, [] { begin_and_end("solve"); });
}

void guard(benchmark::State& state) {
  report_pairs(state, 1, [] { const mpitally::Region region("solve"); });
}

void fortran_pair(benchmark::State& state) {
  report_pairs(state, 1, [] {
    mpitally_region_begin_("solve", nullptr, 5);
    mpitally_region_end_("solve", nullptr, 5);
  });
}

// The names come in an order that repeats only after 1,000, so the next is hardly ever guessed.
void one_buffer(benchmark::State& state) {
  std::vector<std::string> names = numbered_names(16);
  std::vector<const char*> order;
  for (std::uint32_t seed = 1; order.size() < mpitally::cost::batch;) {
    seed = seed * 1664525 + 1013904223;
    order.push_back(names[seed >> 28].c_str());
  }
  report_pairs(state, mpitally::cost::batch, [&] {
    char buffer[8];
    for (const char* name : order) {
      std::memcpy(buffer, name, sizeof buffer);
      begin_and_end(buffer);
    }
  });
}

void many_regions(benchmark::State& state) {
  const std::vector<std::string> names = numbered_names(state.range(0));
  report_pairs(state, static_cast<int>(names.size()), [&] {
    for (const std::string& name : names) begin_and_end(name.c_str());
  });
}

void depth(benchmark::State& state) {
  const int levels = static_cast<int>(state.range(0));
  report_pairs(state, levels, [levels] {
    for (int level = 0; level < levels; ++level) mpitally_region_begin("level");
    for (int level = 0; level < levels; ++level) mpitally_region_end("level");
  });
}

BENCHMARK(pair)->Threads(1)->Threads(2);
BENCHMARK(guard);
BENCHMARK(fortran_pair);
BENCHMARK(one_buffer);
BENCHMARK(many_regions)->Arg(10'000);
BENCHMARK(depth)->Arg(256);

bool add_peer(const char* path, const char* begin_name, const char* end_name) {
  using Mark = void (*)(const char*);
  void* library = ::dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) return false;
  const auto begin = reinterpret_cast<Mark>(::dlsym(library, begin_name));
  const auto end = begin == nullptr ? nullptr : reinterpret_cast<Mark>(::dlsym(library, end_name));
  if (end == nullptr) return false;
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library keeps what it registers
  benchmark::RegisterBenchmark("peer_pair", [begin, end](benchmark::State& state) {
    report_pairs(state, 1, [begin, end] {
      begin("solve");
      end("solve");
    });
  });
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 4 && benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  if (argc == 4 && !add_peer(argv[1], argv[2], argv[3])) {
    std::fprintf(stderr, "benchmark_regions: %s\n", ::dlerror());
    return 1;
  }
  benchmark::RunSpecifiedBenchmarks();
}
