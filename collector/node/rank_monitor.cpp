#include "collector/node/rank_monitor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>

#include "collector/journal/collector_pages.hpp"

namespace mpitally {
namespace {

Mapping map_segment(const FileDescriptor& segment) {
  // Reading past the end of a file that has shrunk would kill the collector.
  const int seals = ::fcntl(segment.get(), F_GET_SEALS);
  struct stat status {};
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(segment.get(), &status) != 0) {
    throw std::runtime_error("a rank's segment is not sealed");
  }
  Mapping memory(segment.get(), static_cast<std::size_t>(status.st_size), PROT_READ);
  if (!memory)
    throw std::system_error(errno, std::generic_category(), "cannot map a rank's segment");
  return memory;
}

pages::EventList describe_events(const events::EventPlan& plan) {
  pages::EventList list;
  for (const events::PlannedEvent& event : plan.events) {
    list.events.push_back(
        {event.name, event.meaning, event.unit, event.definition, event.measured, event.reason});
  }
  return list;
}

pages::Command describe_command(const link::Hello& hello, std::string library) {
  return {hello.program, hello.command, hello.working_folder, std::move(library),
          hello.environment};
}

}  // namespace

RankMonitor::RankMonitor(link::Hello hello, pid_t pid, const FileDescriptor& segment,
                         wire::Digest host, PageMaker& pages, HostMerger& merger,
                         SymbolWorker& symbols, const JobClock& job_clock)
    : hello_(std::move(hello)),
      pid_(pid),
      pages_(pages),
      merger_(merger),
      memory_(map_segment(segment)),
      index_(memory_.data(), memory_.size(), hello_.plan.counters.size(),
             {[this](const pages::RegionName& name) { return pages_.define(name); },
              [this](const pages::Site& site) { return symbols_.define_site(site); },
              [this](const SegmentStack& stack) {
                return define_stack(symbols_.host().stacks(), stack, pid_);
              },
              [this] { return stack_tree() != nullptr ? stack_tree()->other() : wire::Digest{}; }}),
      clock_{hello_.clock, hello_.start.ticks, 0, std::nullopt},
      rings_(hello_, index_, clock_, job_clock, pages),
      counters_(hello_.plan, pid),
      process_(pid, hello_.usage, hello_.threads),
      symbols_(symbols, hello_, pid),
      timeline_(hello_.launch.ranks),
      identity_{host, pages.define(describe_command(hello_, "")),
                pages.define(describe_events(hello_.plan)), pid, hello_.started} {}

void RankMonitor::note_suspensions() {
  const Suspensions suspensions = suspensions_.so_far();
  const auto ticks = [&](double seconds) {
    return Ticks{static_cast<std::uint64_t>(std::max(seconds, 0.0) / clock_.seconds_per_tick)};
  };
  const double started = static_cast<double>(hello_.start.nanoseconds) * 1e-9;
  reading_.discount.expect(ticks(suspensions.seconds), suspensions.ongoing);
  sent::RankRow& row = own_row_[0];
  const bool has_any = ticks(suspensions.to - started) != Ticks{};
  row.suspended_at = has_any ? ticks(suspensions.from - started) : sent::no_time;
  row.resumed_at = has_any ? ticks(suspensions.to - started) : sent::no_time;
  row.suspended = suspensions.ongoing;
}

void RankMonitor::take_reading() {
  note_suspensions();
  read_segment(index_, clock_, counters_, reading_);
  own_row_[0].suspended_seconds = reading_.discount.taken_off_run();
  const pages::Status before = std::exchange(status_, reading_.status);
  const bool has_progressed = status_.now.successful_calls != before.now.successful_calls;
  status_.progressed = has_progressed ? status_.now.age : before.progressed;
  if (reading_.abort_code) {
    status_.ending = Ending::aborted;
    status_.exit_code = *reading_.abort_code;
  }
  counters_.note_cpu_time();
  const RankCounters::Readings totals = counters_.read_totals(index_);
  counters_.evaluate(totals, totals,
                     static_cast<double>(count(status_.now.age)) * clock_.seconds_per_tick,
                     status_.now.events);
  if (reading_.phase < segment::Phase::running) return;

  const segment::Header& header = index_.header();
  const bool is_reordered = header.world_rank.get() != hello_.launch.rank;
  const bool is_resized = header.world_size.get() != hello_.launch.ranks;
  status_.misnumbered = is_reordered || is_resized;
  if (is_reordered && !is_resized) {
    pages_.put(hello_.launch.rank,
               pages::Renumbering{static_cast<std::int32_t>(header.world_rank.get())});
  }
  if (!std::exchange(knows_library_, true)) {
    identity_.command = pages_.define(describe_command(
        hello_, {header.mpi_library, ::strnlen(header.mpi_library, sizeof header.mpi_library)}));
  }
}

void RankMonitor::read(bool at_threads) {
  if (status_.damaged) return;
  clock_.seconds_per_tick = seconds_per_tick(hello_.start, ClockAnchor::now(clock_.source));
  try {
    take_reading();
  } catch (const SegmentDamage&) {
    status_.damaged = true;
    status_.seconds_per_tick = clock_.seconds_per_tick;
    return;
  }
  at_threads =
      at_threads || ThreadRoles::is_in_doubt(status_) || roles_.awaits_first_look(reading_.phase);
  process_.set_own_read_bytes(index_.header().own_read_bytes.get());
  process_.look(static_cast<double>(count(status_.now.age)) * clock_.seconds_per_tick, at_threads);
  status_.now.usage = process_.usage();
  status_.scheduling = process_.scheduling();
  identity_.affinity = process_.affinity();
  if (at_threads)
    roles_.watch(status_, process_, reading_.phase, index_.header().concurrent.get() != 0);
  roles_.judge(reading_.threads, status_, thread_rows_);
  own_row_[0].unlisted_threads = roles_.unlisted_threads();
  ledger_.settle(index_, clock_, reading_, thread_rows_, own_row_[0]);
  // The kernel counts from the start of the process, and the rank's totals from its own.
  const auto main = std::ranges::find(hello_.threads, pid_, &ThreadUsage::tid);
  if (Ticks& queued = own_row_[0].startup_queued_seconds;
      queued != sent::no_time && main != hello_.threads.end() && main->queued_ns > 0) {
    const double earlier = static_cast<double>(main->queued_ns) * 1e-9 / clock_.seconds_per_tick;
    queued = elapsed(Ticks{static_cast<std::uint64_t>(earlier)}, queued);
  }
  // Our own work delays the rank only if that has to wait for a CPU.
  const auto delay_ns =
      std::min<double>(polling_ns_, std::max<double>(status_.scheduling.queued_ns, 0));
  status_.profiler = Ticks{count(status_.profiler) +
                           static_cast<std::uint64_t>(delay_ns * 1e-9 / clock_.seconds_per_tick)};
}

StackTree* RankMonitor::stack_tree() {
  return hello_.settings.probes.has(Probe::stacks) ? &symbols_.host().stacks() : nullptr;
}

void RankMonitor::put_calls() {
  call_rows_.update(index_, reading_, stack_tree());
  symbols_.host().put_frames();
  merger_.take_sizes(call_rows_.sites(), taken_sizes_);
  pages_.put_table(hello_.launch.rank, call_rows_.sites());
  pages_.put_table(hello_.launch.rank, call_rows_.paths());
  if (!call_rows_.has_overflowed()) return;
  pages_.define(pages::Remark{
      "There were more call paths than fit, so the later ones have the stack (other). Raising "
      "MPITALLY_MEMORY makes room for more.",
      "limit"});
}

inspection::Situation RankMonitor::situation() const {
  constexpr double standstill_seconds = 2;
  const auto idle = static_cast<double>(count(elapsed(status_.progressed, status_.now.age)));
  inspection::Situation now{.successful_calls = status_.now.successful_calls,
                            .seconds_per_tick = clock_.seconds_per_tick,
                            .stands_still = idle * clock_.seconds_per_tick > standstill_seconds,
                            .has_ended = clock_.ended.has_value(),
                            .is_complete = status_.complete};
  now.has_failed = now.has_ended && status_.signal != SIGKILL && status_.signal != SIGTERM;
  for (const pages::Position& position : status_.positions)
    now.numbers[position.tid] = static_cast<std::int32_t>(position.thread);
  return now;
}

void RankMonitor::hear(const link::LastWords& words, FileDescriptor release) {
  read(false);
  symbols_.hear(words, situation(), std::move(release));
}

void RankMonitor::put_status() {
  for (sent::ThreadRow& row : thread_rows_) {
    row.stack_id = reading_.stacks[row.thread];
    row.in_error = reading_.in_error[row.thread];
  }
  symbols_.host().put_frames();
  pages_.put_table(hello_.launch.rank, own_row_);
  pages_.put_table(hello_.launch.rank, thread_rows_);
  pages_.put(hello_.launch.rank, identity_);
  pages_.put(hello_.launch.rank, status_);
}

void RankMonitor::put_details() {
  if (status_.damaged) return;
  const std::int32_t rank = hello_.launch.rank;
  pages_.put_table(rank, reading_.regions);
  put_calls();
  merger_.take_names(reading_.members, static_cast<std::int32_t>(index_.header().world_rank.get()));
  pages_.put_table(rank, reading_.members);
  if (reading_.wants_collectives) pages_.put_table(rank, reading_.collectives);
  for (const SegmentIndex::Tally& tally : index_.tallies) {
    pages_.put_table(rank, tally.declaration, tally.rows.size(),
                     [&](wire::Encoder& out, std::size_t row) { put_tally_row(out, tally, row); });
    if (std::ranges::any_of(tally.parts, [](auto* part) { return part->overflowed.get() != 0; })) {
      pages_.define(pages::Remark{
          fmt::format("The table {} used up its share of a rank's memory, so its later rows are in "
                      "an (other) row. Raise MPITALLY_MEMORY.",
                      tally.schema.name),
          "limit"});
    }
  }
  pages_.put_table(rank, ledger_.rows());
  pages_.put_table(rank, ledger_.region_rows());
  timeline_.put(rank, pages_);
  with_rings([&] {
    rings_.put_last_calls();
    rings_.extend_trace(true);
  });
}

void RankMonitor::with_rings(const std::function<void()>& action) {
  if (status_.damaged) return;
  try {
    action();
  } catch (const SegmentDamage&) {
    status_.damaged = true;
  }
  symbols_.host().put_frames();
}

void RankMonitor::keep_window(std::uint32_t slot) {
  with_rings([&] { rings_.put_window(slot); });
}

void RankMonitor::extend_trace() {
  with_rings([&] { rings_.extend_trace(false); });
}

void RankMonitor::poll(bool details) {
  // Ranks take turns, so that the collector's work is even.
  constexpr std::uint64_t polls_a_look = 8;
  ++polls_;
  const std::uint64_t began_ns = read_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  // The sample of collectives may be larger than all the rest, and is of use only where ranks have
  // the same instances, so for this they do not take turns.
  reading_.wants_collectives =
      details && (++details_ <= polls_a_look || details_ % polls_a_look == 0);
  read(polls_ <= polls_a_look ||
       (polls_ + static_cast<std::uint64_t>(hello_.launch.rank)) % polls_a_look == 0);
  if (!status_.damaged) {
    sent::TimelineRow moment = sent::timeline_row(status_.now, clock_.seconds_per_tick);
    moment.run_paused_seconds = status_.paused;
    copy_run_activities(own_row_[0], moment);
    timeline_.offer(moment);
  }
  if (details) {
    put_details();
    symbols_.put_samples_in_turn();
    symbols_.put_thread_stacks(situation(), false);
  }
  reading_.wants_collectives = true;
  put_status();
  polling_ns_ += read_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

void RankMonitor::glance() {
  if (status_.damaged) return;
  const std::uint64_t began_ns = read_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  clock_.seconds_per_tick = seconds_per_tick(hello_.start, ClockAnchor::now(clock_.source));
  if (clock_.seconds_per_tick <= 0) return;
  counters_.note_cpu_time();
  const Suspensions suspensions = suspensions_.so_far();
  const bool was_stopped =
      std::exchange(suspended_at_glance_, suspensions.seconds) != suspensions.seconds;
  try {
    index_.update();
    ledger_.glance(index_, clock_, was_stopped || suspensions.ongoing);
  } catch (const SegmentDamage&) {
    status_.damaged = true;
  }
  polling_ns_ += read_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

void RankMonitor::notice_start_of_run() {
  if (roles_.awaits_first_look(index_.header().phase.observe())) read(true);
}

void RankMonitor::read_everything() {
  read(true);
  put_details();
  with_rings([&] { rings_.put_last_window(); });
  symbols_.put_samples();
}

void RankMonitor::preview() {
  read_everything();
  put_status();
}

void RankMonitor::snapshot() {
  if (polls_ == 0) glance();
  read_everything();
  symbols_.put_thread_stacks(situation(), true);
  put_status();
}

void RankMonitor::finish(const RankEnd& end) {
  clock_.ended = std::max(end.time, Ticks{count(clock_.started) + count(status_.now.age)});
  read_everything();
  if (status_.ending != Ending::aborted) {
    status_.ending = end.ending;
    status_.exit_code = end.exit_code;
    status_.signal = end.signal;
  }
  const bool exited_without_mpi =
      reading_.phase == segment::Phase::started && end.ending == Ending::exited;
  status_.complete =
      !status_.damaged && (reading_.phase == segment::Phase::finalised || exited_without_mpi);
  symbols_.put_thread_stacks(situation(), true);
  put_status();
}

}  // namespace mpitally
