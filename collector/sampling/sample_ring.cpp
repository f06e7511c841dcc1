#include "collector/sampling/sample_ring.hpp"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <ctime>
#include <utility>

#include "collector/sampling/ring_budget.hpp"
#include "collector/unwinding/registers.hpp"

namespace mpitally::sampling {
namespace {

constexpr std::uint64_t format_lost = 1U << 4;  // PERF_FORMAT_LOST, since Linux 6.0
constexpr std::size_t register_words = std::popcount(unwinding::perf_registers);
constexpr std::size_t most_chained = 64;
constexpr std::uint64_t faults_a_sample = 9973;
// A sample without its copy and with a usual chain, and room for news of a thread or a library.
constexpr std::size_t bare_sample_bytes = 8 * (register_words + 24);
constexpr std::size_t news_bytes = 512;

perf_event_attr attributes_for(const Request& request, RingShape shape) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = request.type;
  attributes.config = request.config;
  attributes.config1 = request.config1;
  attributes.config2 = request.config2;
  // The kernel turns a clock's frequency into a fixed period, and adapts that of other events.
  attributes.freq = 1;
  attributes.sample_freq = request.rate;
  attributes.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                           PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
                           PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_max_stack = most_chained;
  attributes.sample_regs_user = unwinding::perf_registers;
  attributes.sample_stack_user = static_cast<std::uint32_t>(shape.copied_bytes);
  attributes.read_format = format_lost;
  attributes.exclude_kernel = request.kernel == Request::Kernel::left_out ? 1 : 0;
  attributes.exclude_hv = 1;
  attributes.exclude_callchain_kernel = 1;
  attributes.mmap = 1;
  attributes.mmap2 = 1;
  attributes.task = 1;
  attributes.sample_id_all = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;
}

// Leaves the attributes as the kernel took them.
FileDescriptor open_event(perf_event_attr& attributes, pid_t tid) {
  const auto attempt = [&] {
    return static_cast<int>(
        ::syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
  };
  int number = attempt();
  if (number < 0 && (errno == EINVAL || errno == EOVERFLOW)) {
    // An older kernel, or one with a lower limit on stacks.
    attributes.read_format = 0;
    attributes.sample_max_stack = 0;
    number = attempt();
  }
  return FileDescriptor(number);
}

// Its samples have the form of the clock's, and go into the same ring.
FileDescriptor open_fault_event(perf_event_attr attributes, pid_t tid, int clock) {
  attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
  attributes.freq = attributes.mmap = attributes.mmap2 = attributes.task = 0;
  attributes.sample_period = faults_a_sample;
  FileDescriptor event = open_event(attributes, tid);
  if (event && ::ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, clock) != 0) event.reset();
  return event;
}

bool descriptors_are_scarce(int latest) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
         static_cast<rlim_t>(latest) > limit.rlim_cur / 4;
}

// Words: pid and tid, address, length, offset, device, inode, generation, flags, the padded path,
// pid and tid again, and the time.
Record mapping_record(const std::vector<std::uint64_t>& words) {
  const auto* path = reinterpret_cast<const char*>(&words[8]);
  const std::size_t length = ::strnlen(path, 8 * (words.size() - 10));
  return {words.back(), CodeMapping{words[1], words[1] + words[2], words[3], words[5],
                                    without_deleted_mark({path, length})}};
}

// Shares the weight of lost samples among all that follow them. If the next one bore it alone, a
// moment in the kernel or in a rare function would pass for the whole gap.
void spread_losses(std::span<Record> records) {
  const auto weighed = [](Record& record) {
    auto* sample = std::get_if<Sample>(&record.what);
    return sample != nullptr && sample->kind != Sample::Kind::page_faults ? sample : nullptr;
  };
  auto left = static_cast<std::uint64_t>(std::ranges::count_if(records, weighed));
  std::uint64_t owed = 0;
  for (Record& record : records) {
    Sample* sample = weighed(record);
    if (sample == nullptr) continue;
    owed += sample->weight - sample->period;
    const std::uint64_t share = owed / left--;
    sample->weight = sample->period + share;
    owed -= share;
  }
}

}  // namespace

std::size_t RingShape::pages_for(std::uint32_t rate, std::size_t copied_bytes) {
  constexpr std::size_t most_bytes = 2 << 20;
  const std::size_t bytes = (rate * 15 / 100 + 1) * (copied_bytes + bare_sample_bytes);
  return std::bit_ceil((std::min(bytes, most_bytes) - 1) / page_bytes() + 1);
}

RingShape RingShape::fitting(std::size_t data_pages, std::size_t copied_bytes,
                             std::size_t samples) {
  const std::size_t each = (data_pages * page_bytes() - news_bytes - 8 * most_chained) / samples;
  return {data_pages, std::min(copied_bytes, (each - bare_sample_bytes) / 8 * 8)};
}

std::size_t RingShape::samples() const {
  return data_pages * page_bytes() / (copied_bytes + bare_sample_bytes);
}

std::unique_ptr<SampleRing> SampleRing::open(const Request& request, pid_t tid, RingShape shape) {
  auto ring = std::make_unique<SampleRing>();
  perf_event_attr attributes = attributes_for(request, shape);
  ring->event_ = open_event(attributes, tid);
  if (!ring->event_ && errno != ESRCH && request.kernel == Request::Kernel::or_estimated) {
    attributes.exclude_kernel = 1;
    // With its period in the samples, every page fault would be sampled. The address takes that
    // word's place, and tells a fault from the clock.
    attributes.sample_type ^= PERF_SAMPLE_PERIOD | PERF_SAMPLE_ADDR;
    ring->event_ = open_event(attributes, tid);
    ring->counts_gaps_ = true;
  }
  if (!ring->event_) return nullptr;
  ring->ring_ =
      Mapping(ring->event_.get(), (shape.data_pages + 1) * page_bytes(), PROT_READ | PROT_WRITE);
  if (!ring->ring_) {
    ring.reset();
    errno = ENOMEM;
    return nullptr;
  }
  ring->shape_ = shape;
  ring->rate_ = request.rate;
  ring->is_time_ = request.is_time();
  ring->sees_kernel_ = attributes.exclude_kernel == 0;
  ring->reads_lost_ = attributes.read_format != 0;
  const bool is_scarce = descriptors_are_scarce(ring->event_.get());
  // In a small ring, page faults would crowd out the clock.
  if (ring->counts_gaps_ && !is_scarce && shape.samples() >= 3)
    ring->faults_ = open_fault_event(attributes, tid, ring->event_.get());
  // The mapping alone keeps the event running.
  if (!ring->reads_lost_ || is_scarce) ring->event_.reset();
  return ring;
}

std::span<const std::uint64_t> SampleRing::ring_words() const {
  const std::size_t words_a_page = ring_.size() / (shape_.data_pages + 1) / 8;
  return {reinterpret_cast<const std::uint64_t*>(ring_.data()) + words_a_page,
          shape_.data_pages * words_a_page};
}

// Records are whole words, so only between words can one wrap.
void SampleRing::copy_words(std::uint64_t from, std::uint64_t count,
                            std::vector<std::uint64_t>& into) const {
  const auto all = ring_words();
  const auto rest = all.subspan(from % all.size());
  for (const auto part : {rest, all}) {
    const auto some = part.first(std::min<std::size_t>(count, part.size()));
    into.insert(into.end(), some.begin(), some.end());
    count -= some.size();
  }
}

// Words: address, pid and tid, time, period or fault, the event's count, perhaps its losses, a
// number, and that many context marks and addresses. Then whether there are registers, those
// registers, the size of the stack's copy, that copy, and how much of it is valid.
Record SampleRing::read_sample(std::uint64_t at, const perf_event_header& header) {
  const auto all = ring_words();
  const auto next = [&] { return all[at++ & (all.size() - 1)]; };
  Sample sample{.address = next()};
  sample.tid = static_cast<pid_t>(next() >> 32);
  const std::uint64_t time = next();
  const std::uint64_t period_or_fault = next();
  const std::uint64_t count = next();
  if (reads_lost_) next();
  const std::uint64_t chained = next();
  // The chain starts with the mark of user mode, and the instruction pointer.
  const std::uint64_t returns_at = at + std::min<std::uint64_t>(chained, 2);
  at += chained;
  sample.registers_at = at - returns_at;
  const std::size_t registers = next() != PERF_SAMPLE_REGS_ABI_NONE ? register_words : 0;
  const std::uint64_t registers_at = std::exchange(at, at + registers);
  const std::uint64_t size = next();
  const std::uint64_t stack_at = std::exchange(at, at + size / 8);
  const std::uint64_t valid = size > 0 ? std::min(next(), size) : 0;

  sample.fills_copy = size > 0 && valid == size;
  sample.stack_at = sample.registers_at + registers;
  sample.words.reserve(sample.stack_at + valid / 8);
  copy_words(returns_at, sample.registers_at, sample.words);
  copy_words(registers_at, registers, sample.words);
  copy_words(stack_at, valid / 8, sample.words);
  if (sees_kernel_ && (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
    sample.kind = Sample::Kind::kernel;
  if (counts_gaps_ && period_or_fault != 0) {
    sample.kind = Sample::Kind::page_faults;
    sample.period = faults_a_sample;
  } else {
    sample.period = counts_gaps_ ? 1'000'000'000 / rate_ : period_or_fault;
    weigh(sample, count);
  }
  return {time, std::move(sample)};
}

void SampleRing::weigh(Sample& sample, std::uint64_t count) {
  std::uint64_t lost = std::exchange(just_lost_, 0);
  if (counts_gaps_) {
    // The clock runs on in the kernel, and its samples there are dropped without a word.
    const std::uint64_t since = count - std::min(count, accounted_for_);
    const std::uint64_t due =
        std::max<std::uint64_t>((since + sample.period / 2) / sample.period, 1);
    accounted_for_ += due * sample.period;
    lost = std::min(lost, due - 1);
    sample.withheld = due - 1 - lost;
  } else if (!is_time_) {
    // The kernel reports the period that it has just chosen, which may never be completed.
    sample.period = (count - std::min(count, accounted_for_)) / (1 + lost);
    accounted_for_ = count;
  }
  // A ring fills whatever the thread does, so the next samples are fair stand-ins for a moment.
  const std::uint64_t replaced =
      std::min<std::uint64_t>(lost + std::exchange(inherited_, 0), rate_ / 4);
  losses_.replaced += replaced;
  sample.weight = sample.period * (1 + replaced);
}

SampleRing::News SampleRing::drain(std::vector<Record>& records) {
  auto* control = reinterpret_cast<perf_event_mmap_page*>(ring_.data());
  const std::uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
  News news;
  if (head == control->data_tail) return news;
  const auto all = ring_words();
  news.overflowed = head - control->data_tail + news_bytes > all.size_bytes();
  news.threads_changed = news.overflowed;

  const std::size_t first_new = records.size();
  std::vector<std::uint64_t> words;
  for (std::uint64_t at = control->data_tail / 8; at < head / 8;) {
    const auto header = std::bit_cast<perf_event_header>(all[at % all.size()]);
    if (header.size < sizeof header) break;
    if (header.type == PERF_RECORD_SAMPLE) {
      records.push_back(read_sample(at + 1, header));
      ++news.samples;
    } else if (header.type == PERF_RECORD_MMAP2 && header.size / 8 > 11) {
      words.clear();
      copy_words(at + 1, header.size / 8U - 1, words);
      records.push_back(mapping_record(words));
    } else if (header.type == PERF_RECORD_LOST) {
      just_lost_ += all[(at + 2) % all.size()];
      losses_.samples += all[(at + 2) % all.size()];
    } else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
      news.threads_changed = true;
    }
    at += header.size / 8U;
  }
  __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);
  spread_losses(std::span(records).subspan(first_new));
  return news;
}

void SampleRing::succeed(const SampleRing& earlier) {
  // Other events have no fixed period, by which those samples could be weighed.
  if (!is_time_) return;
  const std::uint64_t unannounced = earlier.losses().samples - earlier.losses_.samples;
  inherited_ = earlier.inherited_ + earlier.just_lost_ + unannounced;
}

SampleRing::Losses SampleRing::losses() const {
  // A loss is announced only before the next record, and there may never be one.
  std::uint64_t count_and_lost[2] = {};
  if (!event_ || ::read(event_.get(), count_and_lost, sizeof count_and_lost) < 0) return losses_;
  return {std::max(losses_.samples, count_and_lost[1]), losses_.replaced};
}

}  // namespace mpitally::sampling
