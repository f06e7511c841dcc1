#include "collector/sampling/sample_ring.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <ctime>

namespace mpitally::sampling {
namespace {

constexpr std::uint64_t format_lost = 1U << 4;  // PERF_FORMAT_LOST, since Linux 6.0
constexpr std::size_t usual_sample_bytes = 160;
constexpr std::size_t largest_sample_bytes = 1024;

perf_event_attr attributes_for(const Request& request, std::size_t ring_bytes) {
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
                           PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
  attributes.sample_max_stack = ring_bytes > 4096 ? 64 : 32;
#ifdef __x86_64__
  attributes.sample_type |= PERF_SAMPLE_STACK_USER;
  attributes.sample_stack_user = 8;
#endif
  attributes.read_format = format_lost;
  attributes.exclude_kernel = 1;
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

bool descriptors_are_scarce(int latest) {
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
         static_cast<rlim_t>(latest) > limit.rlim_cur / 4;
}

// Words: address, pid and tid, time, period, a count, and that many addresses and context marks.
// Then, if asked for, the size of the stack's copy, that copy, and how much of it is valid.
Record sample_record(const std::vector<std::uint64_t>& words) {
  Sample sample{static_cast<pid_t>(words[1] >> 32), words[3], {}};
  const auto chain = words.begin() + 5;
  const auto length = static_cast<std::ptrdiff_t>(std::min(words[4], words.size() - 5));
  std::copy_if(chain, chain + length, std::back_inserter(sample.addresses),
               [](std::uint64_t address) { return address < PERF_CONTEXT_MAX; });
  if (sample.addresses.empty()) sample.addresses.push_back(words[0]);
  if (words.end() - (chain + length) == 3 && words.back() == 8)
    sample.top_of_stack = chain[length + 1];
  return {words[2], std::move(sample)};
}

// Words: pid and tid, address, length, offset, device, inode, generation, flags, the padded path,
// pid and tid again, and the time.
Record mapping_record(const std::vector<std::uint64_t>& words) {
  const auto* path = reinterpret_cast<const char*>(&words[8]);
  const std::size_t length = ::strnlen(path, 8 * (words.size() - 10));
  return {words.back(), CodeMapping{words[1], words[1] + words[2], words[3], words[5],
                                    without_deleted_mark({path, length})}};
}

}  // namespace

std::unique_ptr<SampleRing> SampleRing::open(const Request& request, pid_t tid, bool main_thread,
                                             RingBudget& budget) {
  const std::size_t pages_a_second = request.rate * usual_sample_bytes / page_bytes() + 1;
  const std::size_t pages = budget.take(std::bit_ceil(pages_a_second), main_thread);
  if (pages == 0) {
    errno = ENOMEM;
    return nullptr;
  }
  auto ring = std::make_unique<SampleRing>(budget, pages);
  perf_event_attr attributes = attributes_for(request, pages * page_bytes());
  ring->event_ = open_event(attributes, tid);
  if (!ring->event_) return nullptr;
  ring->ring_ = Mapping(ring->event_.get(), (pages + 1) * page_bytes(), PROT_READ | PROT_WRITE);
  if (!ring->ring_) {
    ring.reset();
    errno = ENOMEM;
    return nullptr;
  }
  // The mapping alone keeps the event running.
  if (attributes.read_format == 0 || descriptors_are_scarce(ring->event_.get())) {
    ring->event_.reset();
  }
  return ring;
}

void SampleRing::parse(std::uint32_t type, std::vector<Record>& records, News& news) {
  if (type == PERF_RECORD_SAMPLE && words_.size() >= 5) records.push_back(sample_record(words_));
  if (type == PERF_RECORD_MMAP2 && words_.size() >= 11) records.push_back(mapping_record(words_));
  if (type == PERF_RECORD_LOST && words_.size() >= 2) announced_lost_ += words_[1];
  if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) news.threads_changed = true;
}

SampleRing::News SampleRing::drain(std::vector<Record>& records) {
  auto* control = reinterpret_cast<perf_event_mmap_page*>(ring_.data());
  const std::size_t size = ring_.size() / (data_pages_ + 1) * data_pages_;
  const std::byte* data = ring_.data() + ring_.size() - size;
  const std::uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
  const bool was_full = head - control->data_tail + largest_sample_bytes > size;

  News news;
  for (std::uint64_t tail = control->data_tail; tail < head;) {
    // Records are whole words, so only between words can one wrap.
    perf_event_header header{};
    std::memcpy(&header, data + tail % size, sizeof header);
    if (header.size < sizeof header) break;
    words_.resize(header.size / 8 - 1);
    for (std::size_t word = 0; word < words_.size(); ++word) {
      std::memcpy(&words_[word], data + (tail + 8 + 8 * word) % size, 8);
    }
    parse(header.type, records, news);
    tail += header.size;
  }
  __atomic_store_n(&control->data_tail, head, __ATOMIC_RELEASE);

  // A loss is announced only before the next record, and there may never be one.
  std::uint64_t value_and_lost[2] = {};
  if (was_full && event_ && ::read(event_.get(), value_and_lost, sizeof value_and_lost) < 0) {
    event_.reset();
  }
  const std::uint64_t lost = std::max({lost_, announced_lost_, value_and_lost[1]});
  news.lost = lost - std::exchange(lost_, lost);
  news.threads_changed = news.threads_changed || was_full;
  return news;
}

}  // namespace mpitally::sampling
