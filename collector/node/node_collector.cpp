#include "collector/node/node_collector.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "collector/node/host_description.hpp"

namespace mpitally {
namespace {

bool is_sound(const link::Hello& hello) {
  const link::Launch& launch = hello.launch;
  const Settings& settings = hello.settings;
  return hello.version == MPITALLY_VERSION && launch.rank >= 0 && launch.rank < launch.ranks &&
         launch.ranks <= link::max_ranks && hello.plan.counters.size() <= events::max_counters &&
         settings.interval_seconds >= 0.001 && settings.interval_seconds < 1e6 &&
         settings.wait_seconds >= 0 && settings.wait_seconds < 1e6;
}

}  // namespace

NodeCollector::NodeCollector(EventLoop& loop, FileDescriptor listener)
    : loop_(loop),
      listener_(std::move(listener)),
      host_(describe_host()),
      host_id_{hash_text(0, host_.name) | 1},
      delivery_(loop, pages_.store(),
                {[this] { tell_progress(); },
                 [this](const std::vector<std::string>& lines) { release_waiting(lines); },
                 [this] { loop_.stop(); }},
                [this](const std::string& output) {
                  output_ = output;
                  for (RankConnection& rank : connections_) rank.tell_output(output);
                }),
      handlers_{[this](link::Hello hello, std::vector<FileDescriptor> descriptors, pid_t pid) {
                  return admit(std::move(hello), std::move(descriptors), pid);
                },
                [this](RankConnection& rank) { on_joined(rank); }, [this] { expect_kill(); },
                [this] { return live_ranks() == 1; },
                [this](const RankMonitor& monitor, RankConnection& rank, const RankEnd& how) {
                  on_ended(monitor, rank, how);
                }} {
  acceptable_ = loop.when_readable(listener_.get(), [this] { accept_ranks(); });
  // The rank that started us may have died before it said a word.
  idle_timer_ = loop.after(10, [this] { loop_.stop(); });
}

void NodeCollector::accept_ranks() {
  for (int turn = 0; turn < 64; ++turn) {
    FileDescriptor socket(
        ::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket) {
      // Out of descriptors: listening on would spin. The next beat tries again.
      if (errno != EAGAIN) acceptable_ = {};
      return;
    }
    if (const auto pid = link::trusted_peer(socket.get())) {
      connections_.emplace_back(loop_, std::move(socket), *pid, handlers_);
    }
  }
}

std::unique_ptr<RankMonitor> NodeCollector::admit(link::Hello hello,
                                                  std::vector<FileDescriptor> descriptors,
                                                  pid_t pid) {
  const std::int32_t rank = hello.launch.rank;
  if (descriptors.size() != 2 || !is_sound(hello) || claims_.contains(rank) || host_.finished)
    return nullptr;
  try {
    auto monitor = std::make_unique<RankMonitor>(std::move(hello), pid, descriptors[0], host_id_,
                                                 pages_, symbols_, sampling_);
    if (claims_.empty()) start(monitor->hello());
    claims_[rank] = std::move(descriptors[1]);
    return monitor;
  } catch (const std::runtime_error&) {
    return nullptr;  // the profile shows the rank as missing
  }
}

void NodeCollector::start(const link::Hello& hello) {
  const link::Launch& launch = hello.launch;
  const double interval = hello.settings.interval_seconds;
  pages_.put(shared_by_ranks,
             pages::Job{launch.key, launch.name, launch.launcher, MPITALLY_VERSION, launch.ranks});
  wait_seconds_ = hello.settings.wait_seconds;
  polls_a_snapshot_ = polls_a_snapshot(launch.ranks);
  host_.ranks = launch.local_ranks;
  host_.snapshot_seconds = interval * static_cast<double>(polls_a_snapshot_);
  poll_timer_ = loop_.every(interval, [this] { poll(); });
  if (interval > 1) beat_timer_ = loop_.every(1, [this] { beat(); });
}

void NodeCollector::on_joined(RankConnection& rank) {
  idle_timer_ = {};
  // One that was kept waiting in case it was the last is no longer that.
  release_waiting({});
  if (!output_.empty()) rank.tell_output(output_);
  rank.monitor()->snapshot();
  deliver();
  delivery_.meet(rank.monitor()->hello());
}

void NodeCollector::poll() {
  // Hosts take turns, after one early snapshot each.
  const bool details = ++polls_ == 1 || (polls_ + (host_id_.bits >> 8)) % polls_a_snapshot_ == 0;
  for (RankConnection& rank : connections_) {
    if (rank.monitor() != nullptr) rank.monitor()->poll(details);
  }
  beat();
}

void NodeCollector::snapshot() {
  for (RankConnection& rank : connections_) {
    if (rank.monitor() != nullptr) rank.monitor()->snapshot();
  }
  if (!claims_.empty()) deliver();
}

// A failure gets the job killed, and under Slurm the collector with it. When all of a host's ranks
// fail at once, one reading of them all will do.
void NodeCollector::expect_kill() {
  if (steady_seconds() - expected_kill_at_ < 0.1) return;
  snapshot();
  expected_kill_at_ = steady_seconds();
}

void NodeCollector::beat() {
  connections_.remove_if([](const RankConnection& rank) { return rank.is_over(); });
  if (listener_ && !acceptable_)
    acceptable_ = loop_.when_readable(listener_.get(), [this] { accept_ranks(); });
  deliver();
}

void NodeCollector::deliver() {
  host_.time = unix_time();
  pages_.put(after_all_ranks, host_, host_id_.bits);
  delivery_.send(pages_.take_changes());
}

std::ptrdiff_t NodeCollector::live_ranks() const {
  return std::count_if(connections_.begin(), connections_.end(),
                       [](const RankConnection& rank) { return rank.monitor() != nullptr; });
}

void NodeCollector::on_ended(const RankMonitor& monitor, RankConnection& rank, const RankEnd& how) {
  const segment::Phase phase = monitor.phase();
  mpi_has_started_ = mpi_has_started_ || phase >= segment::Phase::running;
  const bool is_first_failure =
      !ends_in_good_order(phase, how.exit_code) && !std::exchange(is_failing_, true);
  if (live_ranks() > 0) {
    // Stored before the rank goes, since its going may get the whole job killed.
    deliver();
    if (is_first_failure) expect_kill();
    rank.release({});
    return;
  }
  if (claims_.size() >= static_cast<std::size_t>(host_.ranks)) {
    finish();
    return;
  }
  // Ranks connect before MPI_Init, which waits for them all; so after it, one that has not never
  // will. But if we were slow to start, what they sent may still be unread.
  constexpr double reading_seconds = 0.1;
  accept_ranks();
  deliver();
  if (is_failing_ && !mpi_has_started_) rank.release({});
  idle_timer_ =
      loop_.after(mpi_has_started_ ? reading_seconds : wait_seconds_, [this] { finish(); });
}

void NodeCollector::finish() {
  acceptable_ = {};
  listener_.reset();
  poll_timer_ = {};
  host_.finished = true;
  // The beat goes on, to show in the journal that its writer lives.
  beat_timer_ = loop_.every(1, [this] { beat(); });
  deliver();
  delivery_.finish(is_failing_);
}

void NodeCollector::release_waiting(const std::vector<std::string>& lines) {
  for (RankConnection& rank : connections_) rank.release(lines);
}

void NodeCollector::tell_progress() {
  if (steady_seconds() - told_progress_at_ < wait_seconds_ / 20) return;
  told_progress_at_ = steady_seconds();
  for (RankConnection& rank : connections_) {
    if (rank.is_waiting()) rank.send(link::Progress{});
  }
}

}  // namespace mpitally
