// The order of reading matters while the rank runs: a call's totals before the thread's open call,
// and children before their parents. Then nothing is counted twice, and no part exceeds its whole.
#include "collector/node/segment_reading.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace mpitally {
namespace {

using segment::Phase;
using segment::RecordId;

void accumulate(Ticks& sum, Ticks more) {
  sum = Ticks{count(sum) + count(more)};
}

events::CounterReading load(const segment::SharedReading& reading) {
  return {reading.value.get(), reading.enabled_ns.get(), reading.running_ns.get()};
}

class Reader {
 public:
  Reader(const SegmentIndex& index, const RankClock& clock, RankCounters& counters,
         SegmentReading& reading)
      : index_(index),
        clock_(clock),
        counters_(counters),
        reading_(reading),
        status_(reading.status) {}

  void read() {
    status_ = {};
    read_calls();
    status_.positions.resize(index_.threads.size());
    for (std::size_t thread = 0; thread < index_.threads.size(); ++thread) read_position(thread);
    read_regions();
    read_communication();
    read_header();
    add_up();
  }

 private:
  template <class Record>
  static const Record& checked(const SegmentIndex::Entry<Record>& entry) {
    if (entry.record->head.id != entry.id || entry.record->head.kind != Record::kind) {
      throw SegmentDamage("a record was overwritten");
    }
    return *entry.record;
  }

  // The time is read between two equal readings of the word, so it belongs to them.
  std::pair<Ticks, bool> read_stopwatch(const segment::Stopwatch& stopwatch) const {
    segment::Stopwatch::Reading before = stopwatch.read();
    for (int attempt = 0; before.running(); ++attempt) {
      const Ticks now = clock_.now();
      const segment::Stopwatch::Reading after = stopwatch.read();
      if (after.word == before.word || attempt == 3) return {before.total(now), true};
      before = after;
    }
    return {before.total({}), false};
  }

  void read_calls() {
    reading_.calls.resize(index_.calls.size());
    for (std::size_t at = 0; at < index_.calls.size(); ++at) {
      const SegmentIndex::Call& entry = index_.calls[at];
      const segment::CallRecord& record = checked(entry);
      pages::Call& row = reading_.calls[at];
      row.thread = index_.threads[entry.thread].number;
      row.region = entry.region;
      row.site = entry.site;
      row.failed_polls = record.failed_polls.observe();
      row.failed_poll_time = Ticks{record.failed_poll_ticks.observe()};
      const std::uint64_t calls_before = std::exchange(row.calls, record.calls.observe());
      if (row.calls < calls_before) throw SegmentDamage("a count went down");
      row.failed_polls = std::min(row.failed_polls, row.calls);
      row.time = Ticks{record.ticks.observe()};
      row.shortest = Ticks{row.calls > 0 ? record.min_ticks.get() : 0};
      row.longest = Ticks{record.max_ticks.get()};
      row.bytes_sent = record.bytes_sent.get();
      row.bytes_received = record.bytes_received.get();
      row.sizes.clear();
      for (std::uint8_t bucket = 0; entry.sized && bucket < segment::size_buckets; ++bucket) {
        const std::uint64_t messages = segment::tail<const segment::Total>(&record)[bucket].get();
        if (messages != 0) row.sizes.push_back({bucket, messages});
      }
    }
  }

  // Returns how long the open call, if any, has taken.
  Ticks look_at(const segment::ThreadRecord& record, RecordId& call,
                pages::Position& position) const {
    const RecordId open = record.open_call.observe();
    const Ticks entered = record.entered.observe();
    call = open != RecordId::none ? open : record.last_call.get();
    position.in_call = open != RecordId::none;
    position.entered = elapsed(clock_.started, entered);
    position.communicator = {record.communicator.get()};
    position.sequence = record.sequence.get();
    position.pending = record.pending_count.observe();
    for (std::size_t at = 0; at < std::min<std::size_t>(position.pending, segment::max_pending);
         ++at) {
      const segment::PendingMessage& message = record.pending[at];
      position.waits.push_back({message.kind.get(), message.peer.get(), message.tag.get()});
    }
    const Ticks now = clock_.now();
    const bool is_unchanged =
        record.open_call.observe() == open && record.entered.observe() == entered;
    return position.in_call && is_unchanged ? elapsed(entered, now) : Ticks{};
  }

  void read_position(std::size_t thread) {
    const SegmentIndex::Thread& entry = index_.threads[thread];
    const segment::ThreadRecord& record = checked(entry);
    pages::Position& position = status_.positions[thread];
    position = {
        .thread = entry.number, .tid = record.tid.get(), .ended = record.ended.observe() != 0};
    if (position.ended) counters_.drop(entry.id);
    RecordId id{};
    const Ticks open_time = look_at(record, id, position);
    const SegmentIndex::Call* call = index_.find_call(id);
    position.in_call = position.in_call && call != nullptr;
    if (call == nullptr) return;
    position.site = call->site;
    accumulate(reading_.calls[static_cast<std::size_t>(call - index_.calls.data())].time,
               open_time);
  }

  // An open region counts up to now, for which the thread's own counters are read from outside.
  void extend_to_now(const SegmentIndex::Thread& thread) {
    const RankCounters::Readings now = counters_.read_thread(thread.id);
    if (now.empty()) growth_.clear();
    for (std::size_t at = 0; at < growth_.size(); ++at) {
      const events::CounterReading own =
          load(segment::tail<const segment::SharedReading>(thread.record)[at]);
      const auto extend = [&](std::uint64_t events::CounterReading::*part) {
        const std::uint64_t value = now[at].*part - own.*part;
        growth_[at].*part += static_cast<std::uint64_t>(
            std::max<std::int64_t>(0, static_cast<std::int64_t>(value - latest_[at].*part)));
        latest_[at].*part = value;
      };
      extend(&events::CounterReading::value);
      extend(&events::CounterReading::enabled_ns);
      extend(&events::CounterReading::running_ns);
    }
  }

  // A thread that is caught ending a region has not yet added that visit's events, of which the
  // children's are the known part.
  void cover_children(std::size_t region) {
    using events::CounterReading;
    const std::optional<std::size_t> parent = index_.regions[region].parent;
    const std::size_t counters = growth_.size();
    for (std::size_t at = 0; at < counters; ++at) {
      for (const auto part :
           {&CounterReading::value, &CounterReading::enabled_ns, &CounterReading::running_ns}) {
        std::uint64_t& own = growth_[at].*part;
        own = std::max(own, in_children_[region * counters + at].*part);
        if (parent) in_children_[*parent * counters + at].*part += own;
      }
    }
  }

  void read_region(std::size_t region, pages::Region& row) {
    const SegmentIndex::Region& entry = index_.regions[region];
    const segment::RegionRecord& record = checked(entry);
    const SegmentIndex::Thread& thread = index_.threads[entry.thread];
    const auto* counters = segment::tail<const segment::RegionCounter>(&record);
    growth_.resize(index_.counters());
    latest_.resize(index_.counters());
    for (std::size_t at = 0; at < growth_.size(); ++at) growth_[at] = load(counters[at].total);
    std::atomic_thread_fence(std::memory_order_acquire);
    std::tie(row.time, row.open) = read_stopwatch(record.time);
    for (std::size_t at = 0; at < latest_.size(); ++at) latest_[at] = load(counters[at].boundary);
    const std::uint64_t calls_before = std::exchange(row.calls, record.calls.get());
    if (row.calls < calls_before) throw SegmentDamage("a count went down");
    row.thread = thread.number;
    row.region = entry.digest;
    if (thread.record->uncounted.get() != 0) growth_.clear();
    if (row.open && !growth_.empty()) extend_to_now(thread);
    cover_children(region);
    counters_.evaluate(growth_, latest_,
                       static_cast<double>(count(row.time)) * clock_.seconds_per_tick, row.events);
  }

  void read_regions() {
    reading_.regions.resize(index_.regions.size());
    in_children_.resize(index_.regions.size() * index_.counters());
    for (std::size_t at = index_.regions.size(); at-- > 0;) {
      const SegmentIndex::Region& entry = index_.regions[at];
      pages::Region& row = reading_.regions[at];
      read_region(at, row);
      wire::Digest& innermost = status_.positions[entry.thread].region;
      if (row.open && innermost.bits == 0) innermost = entry.digest;
      accumulate(status_.profiler,
                 Ticks{row.calls * count(index_.threads[entry.thread].record->region_cost.get())});
    }
  }

  void read_communication() {
    reading_.peers.clear();
    for (const auto& entry : index_.peers) {
      const segment::PeerRecord& record = checked(entry);
      reading_.peers.push_back({record.peer, record.messages.get(), record.bytes.get()});
    }
    reading_.members.clear();
    for (const auto& entry : index_.communicators) {
      const segment::CommunicatorRecord& record = checked(entry);
      reading_.members.push_back({{record.id},
                                  {record.name, ::strnlen(record.name, sizeof record.name)},
                                  record.size,
                                  record.rank,
                                  record.collectives.get()});
    }
    if (!reading_.wants_collectives) return;
    reading_.collectives.clear();
    for (const SegmentIndex::Sample& entry : index_.samples) {
      const std::uint32_t used = std::min(checked(entry).used.observe(), entry.capacity);
      for (const auto& slot :
           std::span(segment::tail<const segment::CollectiveSample>(entry.record), used)) {
        const RecordId id = slot.call.get();
        const SegmentIndex::Call* call = index_.find_call(id);
        if (call == nullptr) continue;
        const pages::Collective row{{slot.communicator.get()},
                                    slot.sequence.get(),
                                    call->region,
                                    call->site,
                                    slot.duration.get()};
        if (slot.check.get() ==
            segment::sample_check(row.communicator.bits, row.sequence, row.time, id)) {
          reading_.collectives.push_back(row);
        }
      }
    }
  }

  void read_header() {
    const segment::Header& header = index_.header();
    const Phase phase = header.phase.observe();
    if (phase > Phase::finalised) throw SegmentDamage("the phase is unknown");
    reading_.phase = phase;
    const Ticks aborted_at = header.aborted_at.observe();
    status_.paused = read_stopwatch(header.paused).first;
    for (const segment::Total& incident : header.incidents)
      status_.incidents.push_back(incident.get());

    const Ticks now = clock_.now();
    // Cores' counters may differ, but not by a second; and nothing happens ten times a nanosecond.
    const double life =
        static_cast<double>(count(elapsed(clock_.started, now))) * clock_.seconds_per_tick + 1;
    for (const Ticks time :
         {aborted_at, header.running_since.get(), header.finalising_since.get()}) {
      const Ticks distance = std::max(elapsed(time, now), elapsed(now, time));
      if (time != Ticks{} && static_cast<double>(count(distance)) * clock_.seconds_per_tick > life)
        throw SegmentDamage("a time is outside the rank's life");
    }
    for (const std::uint64_t incidents : status_.incidents) {
      if (static_cast<double>(incidents) > 1e10 * life)
        throw SegmentDamage("there are too many incidents");
    }
    if (aborted_at != Ticks{}) reading_.abort_code = header.abort_code.get();

    const auto within_life = [&](Ticks time) {
      return std::min(std::max(time, clock_.started), now);
    };
    const Ticks run_start = phase == Phase::started ? clock_.started
                            : phase == Phase::initialising
                                ? now
                                : within_life(header.running_since.get());
    const Ticks run_end =
        phase < Phase::finalising ? now : within_life(header.finalising_since.get());
    status_.seconds_per_tick = clock_.seconds_per_tick;
    status_.now.age = elapsed(clock_.started, now);
    status_.startup = elapsed(clock_.started, run_start);
    status_.now.run = elapsed(run_start, run_end);
  }

  void add_up() {
    // Threads may run on a little after the rank's end, but nothing outlasts it by a second.
    const double limit = static_cast<double>(count(status_.now.age)) + 1 / clock_.seconds_per_tick;
    const auto check = [&](Ticks time) {
      if (static_cast<double>(count(time)) > limit)
        throw SegmentDamage("a time exceeds the rank's life");
    };
    std::vector<Ticks> in_mpi(index_.threads.size());
    for (std::size_t at = 0; at < index_.calls.size(); ++at) {
      const SegmentIndex::Call& entry = index_.calls[at];
      const pages::Call& row = reading_.calls[at];
      check(std::max(row.time, row.longest));
      accumulate(status_.mpi, row.time);
      if (entry.kind != CallKind::init && entry.kind != CallKind::finalize)
        accumulate(in_mpi[entry.thread], row.time);
      status_.now.successful_calls += row.calls - row.failed_polls;
      status_.failed_polls += row.failed_polls;
      accumulate(status_.failed_poll_time, row.failed_poll_time);
      status_.bytes_sent += row.bytes_sent;
      status_.bytes_received += row.bytes_received;
      accumulate(status_.profiler,
                 Ticks{row.calls * count(index_.threads[entry.thread].record->clock_cost.get())});
    }
    for (const pages::Region& row : reading_.regions) check(row.time);
    for (const Ticks time : in_mpi)
      status_.now.run_mpi = std::max(status_.now.run_mpi, std::min(time, status_.now.run));
    std::sort(status_.positions.begin(), status_.positions.end(),
              [](const auto& first, const auto& second) { return first.thread < second.thread; });
  }

  const SegmentIndex& index_;
  const RankClock& clock_;
  RankCounters& counters_;
  SegmentReading& reading_;
  pages::Status& status_;
  RankCounters::Readings growth_;
  RankCounters::Readings latest_;
  RankCounters::Readings in_children_;  // for each region and counter
};

}  // namespace

void read_segment(SegmentIndex& index, const RankClock& clock, RankCounters& counters,
                  SegmentReading& reading) {
  index.update();
  Reader(index, clock, counters, reading).read();
}

}  // namespace mpitally
