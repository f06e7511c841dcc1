#include "collector/node/rank_monitor.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>
#include <system_error>

#include "collector/symbols/symbolizer.hpp"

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
                         wire::Digest host, PageMaker& pages, Symbolizer& symbols,
                         HostSampling& sampling)
    : hello_(std::move(hello)),
      pid_(pid),
      pages_(pages),
      symbols_(symbols),
      memory_(map_segment(segment)),
      index_(memory_.data(), memory_.size(), hello_.plan.counters.size(),
             {[this](const pages::RegionName& name) { return pages_.define(name); },
              [this](pages::Site site) { return define_site(std::move(site)); }}),
      clock_{hello_.clock, hello_.start.ticks, 0, std::nullopt},
      counters_(hello_.plan),
      process_(pid, hello_.usage, hello_.threads),
      samples_(hello_, pid, sampling, pages),
      timeline_(hello_.launch.ranks),
      identity_{host, pages.define(describe_command(hello_, "")),
                pages.define(describe_events(hello_.plan)), pid, hello_.started} {
  symbols_.watch(pid);
}

// A site is known by its place in its module, whatever each host can find out about that place.
wire::Digest RankMonitor::define_site(pages::Site site) {
  return pages_.define_once<pages::Site>(
      hash_number(hash_text(hash_text(0, site.function), site.module), site.offset), [&] {
        if (site.module.empty()) return site;
        SourceLocation source = symbols_.call_site(site.module, site.offset, pid_);
        site.caller = std::move(source.function);
        site.file = std::move(source.file);
        site.line = source.line;
        return site;
      });
}

void RankMonitor::take_reading() {
  read_segment(index_, clock_, counters_, reading_);
  const pages::Status before = std::exchange(status_, reading_.status);
  const bool has_progressed = status_.now.successful_calls != before.now.successful_calls;
  status_.progressed = has_progressed ? status_.now.age : before.progressed;
  if (reading_.abort_code) {
    status_.ending = Ending::aborted;
    status_.exit_code = *reading_.abort_code;
  }
  const RankCounters::Readings totals = counters_.read_totals();
  counters_.evaluate(totals, totals,
                     static_cast<double>(count(status_.now.age)) * clock_.seconds_per_tick,
                     status_.now.events);
  if (reading_.phase < segment::Phase::running) return;

  const segment::Header& header = index_.header();
  const bool displaced =
      header.incidents[static_cast<std::size_t>(segment::Incident::displaced_rank)].get() != 0;
  status_.misnumbered = !displaced && (header.world_rank.get() != hello_.launch.rank ||
                                       header.world_size.get() != hello_.launch.ranks);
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
  process_.look(static_cast<double>(count(status_.now.age)) * clock_.seconds_per_tick, at_threads);
  status_.now.usage = process_.usage();
  status_.scheduling = process_.scheduling();
  identity_.affinity = process_.affinity();
}

void RankMonitor::put_status() {
  pages_.put(hello_.launch.rank, identity_);
  pages_.put(hello_.launch.rank, status_);
}

void RankMonitor::put_details() {
  if (status_.damaged) return;
  const std::int32_t rank = hello_.launch.rank;
  pages_.put_rows(rank, reading_.regions);
  pages_.put_rows(rank, reading_.calls);
  pages_.put_rows(rank, reading_.peers, 128);
  pages_.put_rows(rank, reading_.members);
  if (reading_.wants_collectives) pages_.put_rows(rank, reading_.collectives, 64);
  pages_.put_rows(rank, timeline_.moments(), 16, timeline_.take_first_change());
}

void RankMonitor::poll(bool details) {
  // Ranks take turns, so that the collector's work is even.
  constexpr std::uint64_t polls_a_look = 8;
  ++polls_;
  // The sample of collectives may be larger than all the rest, and is of use only where ranks have
  // the same instances, so for this they do not take turns.
  reading_.wants_collectives =
      details && (++details_ <= polls_a_look || details_ % polls_a_look == 0);
  read(polls_ <= polls_a_look ||
       (polls_ + static_cast<std::uint64_t>(hello_.launch.rank)) % polls_a_look == 0);
  if (!status_.damaged) timeline_.offer(status_.now);
  if (details) {
    put_details();
    samples_.put_in_turn();
  }
  reading_.wants_collectives = true;
  put_status();
}

void RankMonitor::snapshot() {
  read(true);
  put_details();
  samples_.put_all();
  put_status();
}

void RankMonitor::finish(const RankEnd& end) {
  clock_.ended = std::max(end.time, Ticks{count(clock_.started) + count(status_.now.age)});
  read(true);
  put_details();
  samples_.put_all();
  if (status_.ending != Ending::aborted) {
    status_.ending = end.ending;
    status_.exit_code = end.exit_code;
    status_.signal = end.signal;
  }
  const bool exited_without_mpi =
      reading_.phase == segment::Phase::started && end.ending == Ending::exited;
  status_.complete =
      !status_.damaged && (reading_.phase == segment::Phase::finalised || exited_without_mpi);
  put_status();
}

}  // namespace mpitally
