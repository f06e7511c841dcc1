// What sampling costs a compute-bound process. Each round times the same work without and with a
// sampler, whose own work is done on the same CPU, as on a host that the job fills.
//
// Usage: sampling_cost [RATE [ROUNDS]]
#include <sched.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <thread>

#include "collector/sampling/process_sampler.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using namespace mpitally;

void compute() {
  double value = 1;
  for (long turn = 0; turn < 100'000'000; ++turn) {
    value = value * 0.999 + 1;
    asm volatile("" : : "g"(value));
  }
}

struct Run {
  double seconds = 0;
  std::uint64_t samples = 0;
};

Run time_child(const std::optional<sampling::Request>& request, sampling::Host& host) {
  int ends[2];
  if (::pipe(ends) != 0) std::abort();
  const FileDescriptor from_child(ends[0]);
  const FileDescriptor to_parent(ends[1]);
  Run run;
  const pid_t child = ::fork();
  if (child == 0) {
    ::raise(SIGSTOP);
    const auto start = Clock::now();
    compute();
    run.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    ::_exit(::write(to_parent.get(), &run, sizeof run) > 0 ? 0 : 1);
  }
  ::waitpid(child, nullptr, WUNTRACED);
  std::optional<sampling::ProcessSampler> sampler;
  if (request) sampler.emplace(child, *request, host);
  ::kill(child, SIGCONT);
  while (::waitpid(child, nullptr, sampler ? WNOHANG : 0) == 0) {
    std::this_thread::sleep_for(sampler->drain());
  }
  if (::read(from_child.get(), &run, sizeof run) <= 0) std::abort();
  run.samples = sampler ? sampler->samples() : 0;
  return run;
}

}  // namespace

int main(int argc, char** argv) {
  sampling::Request request;
  if (argc > 1) request.rate = static_cast<std::uint32_t>(std::atoi(argv[1]));
  const int rounds = std::max(argc > 2 ? std::atoi(argv[2]) : 60, 1);
  cpu_set_t one_cpu{};
  CPU_SET(::sched_getcpu(), &one_cpu);
  ::sched_setaffinity(0, sizeof one_cpu, &one_cpu);

  Symbolizer symbolizer;
  sampling::Host host(symbolizer);
  std::vector<double> ratios;
  std::uint64_t samples = 0;
  for (int round = 0; round < rounds; ++round) {
    const Run plain = time_child(std::nullopt, host);
    const Run sampled = time_child(request, host);
    ratios.push_back(sampled.seconds / plain.seconds);
    samples += sampled.samples;
  }
  std::sort(ratios.begin(), ratios.end());
  const std::size_t count = ratios.size();
  std::printf("%u Hz, %ju samples: sampled / plain = %.4f (quartiles %.4f and %.4f)\n",
              request.rate, std::uintmax_t{samples}, ratios[count / 2], ratios[count / 4],
              ratios[count * 3 / 4]);
  return samples > 0 ? 0 : 1;
}
