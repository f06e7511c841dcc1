// root_scale JOURNAL RANKS SECONDS FILE: a real root collector, fed over TCP by hosts of 100 copies
// of a rank from JOURNAL. It prints what the root cost, and leaves FILE. With 0 SECONDS, hosts send
// only their last pages, and exist only while they do, so that a million ranks fit in one process.
// With - as JOURNAL, the ranks have the rows that they had in the first release's benchmark.
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "collector/network/address_file.hpp"
#include "collector/network/root_client.hpp"
#include "collector/node/node_collector.hpp"
#include "collector/recovery/open_profile.hpp"
#include "collector/root/root.hpp"
#include "tests/benchmarks/collector/copied_host.hpp"
#include "tests/unit/collector/simulated_host.hpp"

namespace {

using namespace mpitally;

std::filesystem::path address_file(std::filesystem::path output) {
  return output += ".address";
}

[[noreturn]] void be_root(const std::filesystem::path& file, wire::Digest job, int closing) {
  EventLoop loop;
  Root root(loop, {1}, file, 600,
            {[] {}, [](const std::vector<std::string>&) {}, [&] { loop.stop(); }});
  const auto retract = [&] { remove_address(address_file(file), {1}); };
  if (!put_address(address_file(file), root.serve(job, {retract}))) ::_exit(1);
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

// Each rank has 100 regions and 100 call sites.
struct PlainJob {
  int ranks;
  pages::Job job{.key = SimulatedHost::job_key};
};

CopiedHost make_host(const Original& original, int number) {
  return {original, number};
}

SimulatedHost make_host(const PlainJob& plain, int number) {
  return {number, ranks_a_host, plain.ranks, 100};
}

template <class Model>
struct Feeder {
  Feeder(EventLoop& loop, const RootAddress& root, const Model& original, int number,
         double& longest_lag)
      : host(make_host(original, number)),
        client(loop, root, original.job.key, host.store(),
               {[this, &longest_lag](const Stored& stored) {
                  const auto step = static_cast<std::size_t>(stored.host_time);
                  if (!stored.finished)
                    longest_lag = std::max(longest_lag, steady_seconds() - sent_at[step - 1]);
                  is_stored = stored.finished;
                },
                // A real host would go on in a journal of its own.
                [this] {
                  if (!is_stored) throw std::runtime_error("a host gave up on the root");
                },
                [] {}}) {}

  void step(bool with_trees) {
    sent_at.push_back(steady_seconds());
    client.send(host.step(with_trees));
  }

  decltype(make_host(std::declval<Model>(), 0)) host;
  RootClient client;
  std::vector<double> sent_at;
  std::vector<PageKey> last_pages;
  bool is_stored = false;
};

template <class Model>
struct Feed {
  const Model& original;
  RootAddress address;
  pid_t root;
  int closing;
  int hosts = original.ranks / ranks_a_host;
  double longest_lag = 0;
  double share = 0;
  double ended = 0;

  void end_job() {
    ended = steady_seconds();
    ::close(closing);
  }
};

template <class Model>
void feed_running_job(Feed<Model>& feed, int seconds) {
  EventLoop loop;
  const int hosts = feed.hosts;
  std::list<Feeder<Model>> feeders;
  for (int number = 0; number < hosts; ++number)
    feeders.emplace_back(loop, feed.address, feed.original, number, feed.longest_lag);

  // Hosts take their turns evenly through each second, and send trees as often as real ones.
  const auto polls = static_cast<int>(polls_a_snapshot(feed.original.ranks));
  const double start = steady_seconds();
  auto next = feeders.begin();
  int turn = 0;
  const Subscription beat = loop.every(0.002, [&] {
    for (int burst = 0; burst < 8 && turn < (seconds + 2) * hosts; ++burst, ++turn) {
      const int second = turn / hosts;
      if (second < seconds && steady_seconds() - start < 1.0 * turn / hosts) return;
      if (turn == seconds * hosts) feed.share = cpu_seconds(feed.root) / (steady_seconds() - start);
      if (turn == (seconds + 1) * hosts) feed.end_job();
      // Real hosts all make their last pages at once, so here they are made before the clock
      // starts. That takes longer than hosts wait for a silent root, so one keeps it talking.
      if (second == seconds && turn % 50 == 0) feeders.back().step(false);
      if (second < seconds) next->step((second + turn % hosts) % polls == 0);
      if (second == seconds) next->last_pages = next->host.step(true, true);
      if (second > seconds) next->client.send(next->last_pages);
      if (++next == feeders.end()) next = feeders.begin();
    }
    if (std::ranges::all_of(feeders, &Feeder<Model>::is_stored)) loop.stop();
  });
  loop.run();
}

template <class Model>
void feed_last_pages(Feed<Model>& feed) {
  EventLoop loop;
  std::list<Feeder<Model>> feeders;
  int number = 0;
  feed.end_job();
  const Subscription beat = loop.every(0.001, [&] {
    std::erase_if(feeders, [](const Feeder<Model>& feeder) { return feeder.is_stored; });
    if (feeders.size() < 16 && number < feed.hosts) {
      feeders.emplace_back(loop, feed.address, feed.original, number++, feed.longest_lag)
          .host.step(true, true);
    }
    if (feeders.empty()) loop.stop();
  });
  loop.run();
}

bool has_all_calls(const Original& original, const Profile& profile) {
  std::int64_t calls = 0;
  for (const auto& row : profile.mpi_summary) calls += row.totals.calls;
  std::int64_t last_calls = 0;
  for (const MpiRow& row : profile.mpi.of_rank(original.ranks - 1)) last_calls += row.calls;
  return calls == original.mpi_calls * original.ranks && last_calls == original.mpi_calls;
}

bool has_all_calls(const PlainJob& plain, const Profile& profile) {
  return profile.mpi.row_count() == 100UL * plain.ranks;
}

void check_file(const auto& original, const std::filesystem::path& file) {
  const Profile profile = open_profile(file);
  if (!profile.job.complete || !has_all_calls(original, profile))
    throw std::runtime_error("the profile lacks some of what was sent");
  std::size_t rows = 0;
  for (const AnyTable* table : profile.tables()) rows += table->row_count();
  fmt::print("{} ranks, {} rows a rank, file of {} MB\n", original.ranks, rows / original.ranks,
             std::filesystem::file_size(file) / 1'000'000);
}

template <class Model>
void measure(const Model& original, int seconds, const std::filesystem::path& file) {
  if (std::filesystem::exists(file)) throw std::invalid_argument(file.string() + " exists");
  std::array<int, 2> closing{};
  if (::pipe(closing.data()) != 0) throw std::runtime_error("cannot make a pipe");
  const pid_t root = ::fork();
  if (root == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::close(closing[1]);
    be_root(file, original.job.key, closing[0]);
  }
  std::optional<RootAddress> address;
  for (int turn = 0; turn < 500 && !address; ++turn, ::usleep(10'000))
    address = read_address(address_file(file));
  if (!address) throw std::runtime_error("the root did not start");

  Feed<Model> feed{original, *address, root, closing[1]};
  if (seconds > 0) {
    feed_running_job(feed, seconds);
    fmt::print("for {} s the root took {:.0f}% of a core, and was at most {:.1f} s behind\n",
               seconds, 100 * feed.share, feed.longest_lag);
  } else {
    feed_last_pages(feed);
  }
  const double stored = steady_seconds() - feed.ended;
  rusage usage{};
  bool has_ended = false;
  while (!std::filesystem::exists(file) && !has_ended) {
    has_ended = ::wait4(root, nullptr, WNOHANG, &usage) != 0;
    ::usleep(10'000);
  }
  const double written = steady_seconds() - feed.ended;
  if (!has_ended) ::wait4(root, nullptr, 0, &usage);
  fmt::print(
      "the root took {} MB at most and {} s of CPU; after the ranks ended, it had their "
      "pages in {:.1f} s and the file in {:.1f} s, and had gone in {:.1f} s\n",
      usage.ru_maxrss / 1000, usage.ru_utime.tv_sec + usage.ru_stime.tv_sec, stored, written,
      steady_seconds() - feed.ended);
  check_file(original, file);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) throw std::invalid_argument("usage: root_scale JOURNAL RANKS SECONDS FILE");
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const int ranks = std::stoi(argv[2]);
  const int seconds = std::stoi(argv[3]);
  const std::filesystem::path file = std::filesystem::absolute(argv[4]);
  if (std::string_view(argv[1]) == "-") {
    measure(PlainJob{ranks}, seconds, file);
  } else {
    measure(Original(argv[1], ranks), seconds, file);
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
