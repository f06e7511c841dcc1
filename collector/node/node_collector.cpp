#include "collector/node/node_collector.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "collector/journal/collector_pages.hpp"
#include "collector/log/cause.hpp"
#include "collector/log/log.hpp"
#include "collector/sensors/host_description.hpp"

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
      host_id_(random_id()),
      delivery_(
          loop, host_id_, pages_.store(),
          {[this] { tell_progress(); },
           [this](const std::vector<std::string>& lines) { release_waiting(lines); },
           [this] { loop_.stop(); }},
          [this](const std::string& output) {
            output_ = output;
            for (RankConnection& rank : connections_) rank.tell_output(output);
          },
          [this](double host_time) { staleness_.store(host_time, steady_seconds()); }),
      handlers_{[this](link::Hello hello, std::vector<FileDescriptor> descriptors, pid_t pid) {
                  return admit(std::move(hello), std::move(descriptors), pid);
                },
                [this](RankConnection& rank) { on_joined(rank); },
                [this](RankConnection& rank) { on_aborting(rank); },
                [this] { on_finalising(); },
                [this](std::int32_t rank) { on_withdrawal(rank); },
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
  if (descriptors.empty() || descriptors.size() > 2 || !is_sound(hello) || !listener_ ||
      !make_room_for(hello)) {
    log_line("turned away process {}, which says that it is rank {}", pid, rank);
    return nullptr;
  }
  try {
    auto monitor = std::make_unique<RankMonitor>(std::move(hello), pid, descriptors[0], host_id_,
                                                 pages_, merger_, symbols_, delivery_.clock());
    if (seats_.empty()) start(monitor->hello());
    Seat& seat = seats_[rank];
    if (descriptors.size() == 2) seat.claim = std::move(descriptors[1]);
    seat.uses_mpi = monitor->hello().uses_mpi;
    host_.ranks = launch_.group_is_counted ? launch_.group_ranks : static_cast<int>(seats_.size());
    log_line("process {} is rank {} of {}", pid, rank, launch_.ranks);
    return monitor;
  } catch (const std::runtime_error& error) {
    // The profile shows the rank as missing.
    log_line("cannot watch rank {}: {}", rank, error.what());
    remark(fmt::format("A rank on {} could not be watched: {}.", host_.name, error.what()));
    return nullptr;
  }
}

// A process that calls MPI_Init is the true rank. One that only had regions under that number was
// its helper, or its parent.
bool NodeCollector::make_room_for(const link::Hello& hello) {
  const auto seat = seats_.find(hello.launch.rank);
  if (seat == seats_.end()) return true;
  if (!hello.uses_mpi || seat->second.uses_mpi) return false;
  for (RankConnection& holder : connections_) {
    if (holder.monitor() == nullptr || holder.monitor()->hello().launch.rank != seat->first)
      continue;
    holder.monitor()->snapshot();
    if (holder.monitor()->phase() != segment::Phase::started) return false;
    holder.dismiss();
  }
  return true;
}

void NodeCollector::start(const link::Hello& hello) {
  const link::Launch& launch = launch_ = hello.launch;
  const double interval = hello.settings.interval_seconds;
  pages_.put(shared_by_ranks,
             pages::Job{launch.key, launch.name, launch.launcher, MPITALLY_VERSION, launch.ranks});
  wait_seconds_ = hello.settings.wait_seconds;
  polls_a_snapshot_ = polls_a_snapshot(launch.ranks);
  planned_snapshot_seconds_ = interval * static_cast<double>(polls_a_snapshot_);
  poll_timer_ = loop_.every(interval, [this] { poll(); });
  glance_timer_ = loop_.after(0, [this] { glance(); });
  if (interval > 1) beat_timer_ = loop_.every(1, [this] { beat(); });
  if (const std::size_t windows = WindowBudget::of_job(launch.ranks).windows; windows > 0) {
    grid_.emplace(windows);
    plan_window();
  }
  if (hello.settings.trace)
    trace_timer_ = loop_.every(0.004, [this] { for_each_monitor(&RankMonitor::extend_trace); });
}

void NodeCollector::for_each_monitor(const std::function<void(RankMonitor&)>& action) {
  for (RankConnection& rank : connections_) {
    if (rank.monitor() != nullptr) action(*rank.monitor());
  }
}

// A long wait is taken in parts, since the job's clock runs at another rate and may be set anew.
void NodeCollector::plan_window() {
  constexpr double last_part_seconds = 0.25;
  const std::uint64_t own = read_nanoseconds(CLOCK_MONOTONIC);
  const std::uint64_t now = delivery_.clock().at(own).nanoseconds;
  const std::uint64_t moment = grid_->next(now + 1'000'000, own - started_ns_);
  const double seconds = static_cast<double>(moment - now) * 1e-9;
  const bool is_next = seconds <= last_part_seconds;
  window_timer_ = loop_.after(is_next ? seconds : seconds / 2, [this, moment, is_next] {
    if (is_next) {
      const std::uint32_t slot = grid_->slot_for(moment);
      for_each_monitor([&](RankMonitor& monitor) { monitor.keep_window(slot); });
    }
    plan_window();
  });
}

void NodeCollector::on_joined(RankConnection& rank) {
  idle_timer_ = {};
  // One that was kept waiting in case it was the last is no longer that.
  release_waiting({});
  if (!output_.empty()) rank.tell_output(output_);
  sensors_.add_rank(rank.monitor()->hello(), rank.pid());
  const double begun = steady_seconds();
  rank.monitor()->snapshot();
  deliver(live_ranks() == 1 ? std::optional(begun) : std::nullopt);
  delivery_.meet(rank.monitor()->hello(), static_cast<std::int32_t>(seats_.size()));
}

void NodeCollector::poll() {
  const double begun = steady_seconds();
  // Hosts take turns, after one early snapshot each.
  const bool details = ++polls_ == 1 || (polls_ + (host_id_.bits >> 8)) % polls_a_snapshot_ == 0;
  for_each_monitor([&](RankMonitor& monitor) { monitor.poll(details); });
  beat(details ? std::optional(begun) : std::nullopt);
}

void NodeCollector::glance() {
  const std::uint64_t began_ns = read_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  for_each_monitor(&RankMonitor::glance);
  const auto cost = static_cast<double>(read_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - began_ns);
  for_each_monitor(&RankMonitor::notice_start_of_run);
  glance_timer_ =
      loop_.after(glance_pace_.next_wait(1e-9 * cost, seats_.size()), [this] { glance(); });
}

void NodeCollector::prepare_for_kill() {
  for_each_monitor(&RankMonitor::snapshot);
  if (seats_.empty()) return;
  if (listener_) sensors_read_ = sensors_.read_all([this] { send_changes(); });
  deliver();
  delivery_.hurry();
}

void NodeCollector::remark(const std::string& text) {
  if (!text.empty()) pages_.define(pages::Remark{text});
}

void NodeCollector::foresee_failure(const char* cause) {
  PagePacker packer([&](std::string frame) { failure_frames_[cause] = std::move(frame); });
  packer.add({shared_by_ranks, Section::failure, host_id_.bits}, 0,
             wire::encode(pages::Failure{host_.name, cause}));
  packer.flush();
}

void NodeCollector::fail(const char* cause, bool may_allocate) noexcept {
  for (RankConnection& rank : connections_) rank.tell_failure(cause);
  for (int waiting = 0; (waiting = ::accept(listener_.get(), nullptr, nullptr)) >= 0;)
    link::send_packet(waiting, link::MessageType::failure, cause);
  if (const auto frame = failure_frames_.find(cause); frame != failure_frames_.end())
    delivery_.send_last(frame->second);
  if (!may_allocate || seats_.empty()) return;
  try {
    // The pages of the reading that failed are incomplete.
    pages_.take_changes();
    pages_.put(shared_by_ranks, pages::Failure{host_.name, cause}, host_id_.bits);
    delivery_.send(pages_.take_changes());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cannot tell the root why: %s\n", cause_of(error));
  }
}

// The call of MPI_Abort is a new site, whose name should be stored before the kill.
void NodeCollector::on_aborting(RankConnection& rank) {
  expect_kill();
  rank.hold(symbols_.when_done([this, &rank] {
    send_changes();
    rank.send(link::Progress{});
  }));
}

// The root can make most of a small job's file meanwhile. For a large one, that would gain nothing.
void NodeCollector::on_finalising() {
  constexpr std::int32_t most_ranks = 64;
  if (++finalising_ranks_ != seats_.size() || launch_.ranks > most_ranks) return;
  // At first the ranks have work to do, and need their CPUs. Some MPIs are done by then.
  previewed_ = loop_.after(0.005, [this] {
    for_each_monitor(&RankMonitor::preview);
    previewed_ = symbols_.when_done([this] {
      pages_.put(after_all_ranks, pages::Finalising{});
      send_changes();
    });
  });
}

// A failure gets the job killed, and under Slurm the collector with it. When all of a host's ranks
// fail at once, one reading of them all will do.
void NodeCollector::expect_kill() {
  if (steady_seconds() - expected_kill_at_ < 0.1) return;
  prepare_for_kill();
  expected_kill_at_ = steady_seconds();
}

void NodeCollector::beat(std::optional<double> snapshot_begun) {
  connections_.remove_if([](const RankConnection& rank) { return rank.is_over(); });
  if (listener_ && !acceptable_)
    acceptable_ = loop_.when_readable(listener_.get(), [this] { accept_ranks(); });
  deliver(snapshot_begun);
}

void NodeCollector::deliver(std::optional<double> snapshot_begun) {
  host_.time = unix_time();
  if (poll_timer_) {
    host_.snapshot_seconds =
        std::max(planned_snapshot_seconds_, staleness_.worst_seconds(steady_seconds()));
  }
  if (snapshot_begun) staleness_.send(*snapshot_begun, host_.time);
  pages_.put(after_all_ranks, host_, host_id_.bits);
  send_changes();
}

void NodeCollector::send_changes() {
  merger_.put(pages_, host_id_);
  const std::vector<PageKey> changes = pages_.take_changes();
  if (!changes.empty()) delivery_.send(changes);
}

std::ptrdiff_t NodeCollector::live_ranks() const {
  return std::count_if(connections_.begin(), connections_.end(),
                       [](const RankConnection& rank) { return rank.monitor() != nullptr; });
}

std::vector<sensors::Process> NodeCollector::live_processes() const {
  std::vector<sensors::Process> processes;
  for (const RankConnection& rank : connections_) {
    if (rank.monitor() != nullptr)
      processes.push_back({rank.monitor()->hello().launch.rank, rank.pid()});
  }
  return processes;
}

void NodeCollector::on_ended(const RankMonitor& monitor, RankConnection& rank, const RankEnd& how) {
  sensors_.end_rank(rank.pid());
  const segment::Phase phase = monitor.phase();
  mpi_has_started_ = mpi_has_started_ || phase >= segment::Phase::running;
  seats_[monitor.hello().launch.rank].uses_mpi = phase != segment::Phase::started;
  log_line("rank {} has ended, with code {} and signal {}", monitor.hello().launch.rank,
           how.exit_code, how.signal);
  const bool is_first_failure =
      !ends_in_good_order(phase, how.exit_code) && !std::exchange(is_failing_, true);
  if (live_ranks() > 0) {
    // Stored before the rank goes, since its going may get the whole job killed.
    deliver();
    if (is_first_failure) expect_kill();
    rank.hold(symbols_.when_done([this, &rank] {
      send_changes();
      for (RankConnection& other : connections_) rank.hand_word_to(other);
      rank.release({});
    }));
    return;
  }
  await_latecomers();
  if (is_failing_ && !mpi_has_started_) rank.release({});
}

void NodeCollector::on_withdrawal(std::int32_t rank) {
  log_line("rank {} belongs to another job step", rank);
  seats_.erase(rank);
  if (live_ranks() > 0) return;
  if (!seats_.empty()) {
    finish();
    return;
  }
  delivery_.abandon();
  loop_.stop();
}

// Ranks connect within MPI_Init, and MPI_Finalize waits for them all; so after that, one that has
// not never will. But if we were slow to start, what they sent may still be unread. Without MPI,
// and without a count of those to expect, one that comes very late starts a collector of its own.
void NodeCollector::await_latecomers() {
  constexpr double reading_seconds = 0.1;
  accept_ranks();
  const bool has_strangers = std::any_of(connections_.begin(), connections_.end(),
                                         [](const auto& other) { return other.is_stranger(); });
  if (std::ssize(seats_) >= launch_.group_ranks || (mpi_has_started_ && !has_strangers)) {
    finish();
    return;
  }
  deliver();
  const double seconds = mpi_has_started_           ? reading_seconds
                         : launch_.group_is_counted ? wait_seconds_
                                                    : std::min(wait_seconds_, 1.0);
  idle_timer_ = loop_.after(seconds, [this] { finish(); });
}

void NodeCollector::finish() {
  acceptable_ = {};
  listener_.reset();
  for (auto& seat : seats_) seat.second.claim.reset();
  previewed_ = {};
  poll_timer_ = {};
  glance_timer_ = {};
  window_timer_ = {};
  trace_timer_ = {};
  // The beat goes on, to show in the journal that its writer lives.
  beat_timer_ = loop_.every(1, [this] { beat(); });
  // The last readings do not wait for names, since Slurm may kill us at any moment now.
  deliver();
  delivery_.hurry();
  sensors_read_ = sensors_.finish([this] {
    send_changes();
    last_names_ = symbols_.when_done([this] { conclude(); });
  });
  // Within the rank's own wait, unless that is too short to find names at all.
  idle_timer_ = loop_.after(std::max(0.8 * wait_seconds_, 5.0), [this] {
    remark(
        fmt::format("Symbols were too slow to read on {}, so some call sites lack their names, and "
                    "the last samples are missing.",
                    host_.name));
    conclude();
  });
}

void NodeCollector::conclude() {
  sensors_read_ = {};
  last_names_ = {};
  idle_timer_ = {};
  host_.finished = true;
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
