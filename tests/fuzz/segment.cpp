// The input is a program's stray writes into a sound segment, which the collector reads now and
// then. Each write is a position (2 bytes), a size (1 byte) and that many bytes. A size that is a
// multiple of 9 is a reading instead.
#include <algorithm>
#include <cstring>
#include <memory>

#include "collector/segment/segment_reading.hpp"
#include "tests/fuzz/target.hpp"

namespace {

using namespace mpitally;
using namespace mpitally::segment;
using fuzz::expect;

// A record of every kind, from a rank with one counter that is in an MPI call in a region.
class SoundSegment {
 public:
  static constexpr std::size_t size = 4096;

  SoundSegment() {
    header().magic = magic;
    header().version = version;
    header().phase.set(Phase::running);
    auto& thread = add<ThreadRecord>(sizeof(SharedReading));
    thread.counters = 1;
    const RecordId region = add_region(add_region(RecordId::none));
    auto& module = add<ModuleRecord>(4);
    module.path_bytes = 3;
    std::memcpy(tail<char>(&module), "app", 4);
    auto& stack = add<StackRecord>(sizeof(StackFrame));
    stack.frames = 1;
    *tail<StackFrame>(&stack) = {module.head.id, 16};
    auto& call = add<CallRecord>(size_buckets * sizeof(Total));
    call.region = region;
    call.module = module.head.id;
    call.stack = stack.head.id;
    call.sized = true;
    call.calls.set(5);
    thread.open_call.set(call.head.id);
    thread.pending_count.set(2);
    add_tally(region);
    add<CommunicatorRecord>().id = 1;
    auto& sample = add<CollectiveSampleRecord>(2 * sizeof(CollectiveSample));
    sample.capacity = 2;
    sample.used.set(1);
    tail<CollectiveSample>(&sample)->call.set(call.head.id);
    tail<CollectiveSample>(&sample)->check.set(sample_check(0, 0, {}, call.head.id));
  }

  std::byte* data() { return memory_->bytes; }

 private:
  // By itself on the heap, so that AddressSanitizer sees any step outside it.
  struct alignas(alignment) Memory {
    std::byte bytes[size];
  };

  Header& header() { return *reinterpret_cast<Header*>(data()); }

  template <class Record>
  Record& add(std::size_t tail_bytes = 0) {
    used_ = (used_ + alignment - 1) / alignment * alignment;
    const std::uint32_t id = header().records.claim(1) + 1;
    const auto bytes = static_cast<std::uint32_t>(sizeof(Record) + tail_bytes);
    reinterpret_cast<DirectoryEntry*>(data() + directory_offset)[id].set(used_ / alignment);
    auto& record = *reinterpret_cast<Record*>(data() + std::exchange(used_, used_ + bytes));
    record.head = {Record::kind, bytes, RecordId{id}, RecordId{1}};
    return record;
  }

  void add_tally(RecordId region) {
    constexpr std::string_view text =
        "t\t\nr\twithin\tkey\t\t\nname\ttext\tkey\t\t\nn\tcount\tsum\t\t\n";
    auto& table = add<TableRecord>(text.size());
    table.declaration_bytes = text.copy(tail<char>(&table), text.size());
    auto& row = add<RowRecord>(sizeof(Total) + 1);
    row.table = table.head.id;
    row.region = region;
    row.text_bytes = 1;
  }

  RecordId add_region(RecordId parent) {
    auto& region = add<RegionRecord>(sizeof(RegionCounter) + 2);
    region.parent = parent;
    region.counters = region.name_bytes = 1;
    *tail<char>(&region, sizeof(RegionCounter)) = 'r';
    region.calls.set(1);
    if (parent == RecordId::none) region.time.start(Ticks{100});
    return region.head.id;
  }

  std::unique_ptr<Memory> memory_ = std::make_unique<Memory>();
  std::size_t used_ = directory_offset + directory_entries(size) * sizeof(DirectoryEntry);
};

class Collector {
 public:
  explicit Collector(const std::byte* segment)
      : index_(segment, SoundSegment::size, 1,
               {[](const pages::RegionName& name) { return wire::Digest{name.parent.bits + 1}; },
                [](const pages::Site&) { return wire::Digest{1}; },
                [](const SegmentStack& stack) { return wire::Digest{stack.team.bits + 1}; },
                [] { return wire::Digest{1}; }}) {}

  // Throws SegmentDamage.
  const SegmentReading& read() {
    read_segment(index_, {ClockSource::system, {}, 1e-9, Ticks{1000}}, counters_, reading_);
    expect(reading_.status.now.run_mpi <= reading_.status.now.run, "MPI time is part of the run");
    expect(wire::decode<pages::Status>(wire::encode(reading_.status)).has_value(),
           "a reading can be sent");
    std::string bytes;
    wire::Encoder out(bytes);
    for (const SegmentIndex::Tally& tally : index_.tallies) {
      for (std::size_t row = 0; row < tally.rows.size(); ++row) put_tally_row(out, tally, row);
    }
    return reading_;
  }

 private:
  SegmentIndex index_;
  RankCounters counters_{{.events = {{.measured = true, .formula = {{}}}}, .counters = {{}}}, 0};
  SegmentReading reading_;
};

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  SoundSegment segment;
  Collector collector(segment.data());
  if (size == 0) {
    const SegmentReading& reading = collector.read();
    expect(reading.regions.size() == 2 && reading.regions[0].seconds == Ticks{900} &&
               reading.calls.at(0).calls == 5 && reading.collectives.size() == 1,
           "the sound segment is read as it was written");
  }
  try {
    for (std::size_t at = 0; at + 3 <= size;) {
      const std::size_t position = (data[at] + 256 * data[at + 1]) % SoundSegment::size;
      const std::size_t wanted = data[at + 2] % 9;
      at += 3;
      const std::size_t bytes = std::min({wanted, size - at, SoundSegment::size - position});
      std::memcpy(segment.data() + position, data + at, bytes);
      at += bytes;
      if (wanted == 0) collector.read();
    }
    collector.read();
  } catch (const SegmentDamage&) {
    // The right answer to most inputs.
  }
  return 0;
}
