// root_scale RANKS SECONDS FILE: a real root collector, fed over TCP by simulated hosts of 100
// ranks with 200 tree nodes each. It prints what the root cost, and leaves FILE for `report` to be
// timed on.
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <list>

#include "collector/link/root_client.hpp"
#include "collector/node/node_collector.hpp"
#include "collector/open_profile.hpp"
#include "collector/root/root.hpp"
#include "tests/unit/collector/simulated_host.hpp"

namespace {

using namespace mpitally;

constexpr int ranks_a_host = 100;

[[noreturn]] void be_root(const std::filesystem::path& file, int closing) {
  EventLoop loop;
  Root root(loop, file, 600, {[] {}, [](const std::vector<std::string>&) {}, [&] { loop.stop(); }});
  auto claim = AddressClaim::make({outside_address_place(file)});
  if (!claim || !root.serve(std::move(*claim), SimulatedHost::job_key)) ::_exit(1);
  Subscription told;
  told = loop.when_readable(closing, [&] {
    told = {};
    root.close(true);
  });
  loop.run();
  ::_exit(0);
}

double cpu_seconds(pid_t pid) {
  clockid_t clock{};
  ::clock_getcpuclockid(pid, &clock);
  return static_cast<double>(read_nanoseconds(clock)) * 1e-9;
}

struct Feeder {
  Feeder(EventLoop& loop, const RootAddress& root, int number, int ranks, double& longest_lag)
      : host(number, ranks_a_host, ranks, 100),
        client(loop, root, SimulatedHost::job_key, host.store(),
               {[this, &longest_lag](const Stored& stored) {
                  const auto step = static_cast<std::size_t>(stored.host_time);
                  if (!stored.finished)
                    longest_lag = std::max(longest_lag, steady_seconds() - sent_at[step - 1]);
                  is_stored = stored.finished;
                },
                [] {}, [] {}}) {}

  void step(bool with_trees) {
    sent_at.push_back(steady_seconds());
    client.send(host.step(with_trees));
  }

  SimulatedHost host;
  RootClient client;
  std::vector<double> sent_at;
  std::vector<PageKey> last_pages;
  bool is_stored = false;
};

void measure(int ranks, int seconds, const std::filesystem::path& file) {
  std::array<int, 2> closing{};
  if (::pipe(closing.data()) != 0) throw std::runtime_error("cannot make a pipe");
  const pid_t root = ::fork();
  if (root == 0) {
    ::close(closing[1]);
    be_root(file, closing[0]);
  }
  std::optional<RootAddress> address;
  for (int turn = 0; turn < 500 && !address; ++turn, ::usleep(10'000))
    address = read_address({outside_address_place(file)});
  if (!address) throw std::runtime_error("the root did not start");

  EventLoop loop;
  double longest_lag = 0;
  std::list<Feeder> feeders;
  const int hosts = ranks / ranks_a_host;
  for (int number = 0; number < hosts; ++number)
    feeders.emplace_back(loop, *address, number, ranks, longest_lag);

  // Hosts take their turns evenly through each second, and send trees as often as real ones.
  const auto polls = static_cast<int>(polls_a_snapshot(ranks));
  const double start = steady_seconds();
  double ended = 0;
  double share = 0;
  auto next = feeders.begin();
  int turn = 0;
  const Subscription beat = loop.every(0.002, [&] {
    for (int burst = 0; burst < 8 && turn < (seconds + 2) * hosts; ++burst, ++turn) {
      const int second = turn / hosts;
      if (second < seconds && steady_seconds() - start < 1.0 * turn / hosts) return;
      if (turn == seconds * hosts) share = cpu_seconds(root) / (steady_seconds() - start);
      if (turn == (seconds + 1) * hosts) {
        ended = steady_seconds();
        ::close(closing[1]);
      }
      // Real hosts all make their last pages at once, so here they are made before the clock
      // starts.
      if (second < seconds) next->step((second + turn % hosts) % polls == 0);
      if (second == seconds) next->last_pages = next->host.step(true, true);
      if (second > seconds) next->client.send(next->last_pages);
      if (++next == feeders.end()) next = feeders.begin();
    }
    if (std::ranges::all_of(feeders, &Feeder::is_stored)) loop.stop();
  });
  loop.run();

  rusage usage{};
  ::wait4(root, nullptr, 0, &usage);
  const double writing = steady_seconds() - ended;
  feeders.clear();
  const Profile profile = open_profile(file);
  const bool is_whole =
      profile.job.complete && profile.mpi.size() == 100UL * ranks &&
      std::ranges::all_of(profile.mpi, [&](const MpiRow& row) {
        return std::cmp_equal(row.calls, SimulatedHost::calls(row.rank, seconds + 1));
      });
  if (!is_whole) throw std::runtime_error("the profile lacks some of what was sent");
  fmt::print(
      "{} ranks for {} s: root {:.1f}% of a core, {} MB at most, {:.2f} s behind at "
      "most; file of {} MB written {:.1f} s after the ranks ended\n",
      ranks, seconds, 100 * share, usage.ru_maxrss / 1000, longest_lag,
      std::filesystem::file_size(file) / 1'000'000, writing);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: root_scale RANKS SECONDS FILE");
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  measure(std::stoi(argv[1]), std::stoi(argv[2]), std::filesystem::absolute(argv[3]));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
