#include "collector/sampling/sampled_threads.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "libcore/events/machine.hpp"
#include "libcore/system/process_usage.hpp"

namespace mpitally::sampling {
namespace {

void add_losses(SampleRing::Losses& sum, const SampleRing& ring) {
  const SampleRing::Losses more = ring.losses();
  sum.samples += more.samples;
  sum.replaced += more.replaced;
}

std::string explain(int error, const Request& request) {
  if (error == ENOMEM) {
    return "too little memory may be locked for the rings, which take at most half of it; raise "
           "ulimit -l";
  }
  if (error == EACCES || error == EPERM || error == ENOSYS) {
    const long paranoid = events::perf_event_paranoid().value_or(2);
    if (paranoid == 2 && request.kernel == Request::Kernel::required) {
      return request.event +
             " includes the kernel, which may not be sampled unless kernel.perf_event_paranoid is "
             "1 or less; leave out its :k";
    }
    if (paranoid > 2) {
      return "sampling is forbidden, since kernel.perf_event_paranoid is " +
             std::to_string(paranoid) + " and would have to be 2 or less";
    }
    return "sampling is forbidden, by a container or security policy or because the program may "
           "not be traced";
  }
  return "the kernel cannot sample " + request.event + " (" +
         std::generic_category().message(error) + ")";
}

}  // namespace

SampledThreads::SampledThreads(pid_t pid, Request request, RingBudget& budget)
    : pid_(pid), request_(std::move(request)), budget_(budget) {
  // Near its limit the kernel throttles an event, and the samples that it skips are not counted.
  const auto limit = events::number_in_file("/proc/sys/kernel/perf_event_max_sample_rate");
  const long fastest = std::max(limit.value_or(100'000) / 2, 1L);
  request_.rate = static_cast<std::uint32_t>(std::clamp<long>(request_.rate, 1, fastest));
  attach(pid_);
  for (const pid_t tid : list_threads(pid_)) attach(tid);
}

// The most that the kernel copies is just under 64 kB.
std::size_t SampledThreads::copied_bytes(Stage stage) const {
  if (!request_.unwinds) return RingShape().copied_bytes;
  return stage == Stage::deep ? 63 << 10 : 16 << 10;
}

bool SampledThreads::attach(pid_t tid) {
  if (threads_.contains(tid)) return false;
  const std::size_t copied = copied_bytes(Stage::fresh);
  // Most other threads are an MPI library's, and sleep.
  const std::uint32_t rate = tid == pid_ ? request_.rate : request_.rate / 4;
  Thread& thread =
      threads_.try_emplace(tid, budget_, RingShape::pages_for(rate, copied), tid == pid_)
          .first->second;
  errno = ENOMEM;
  if (const std::size_t pages = thread.share.pages(); pages > 0)
    thread.ring = SampleRing::open(request_, tid, RingShape::fitting(pages, copied, 3));
  if (!thread.ring && errno == ESRCH) {
    threads_.erase(tid);
    return false;
  }
  if (!thread.ring && error_ == 0) error_ = errno;
  ++(thread.ring ? sampled_ : unsampled_);
  sees_kernel_ = sees_kernel_ && (!thread.ring || thread.ring->sees_kernel());
  thread.sampled_at = std::chrono::steady_clock::now();
  return true;
}

// Null unless the thread needs one, and there is room.
std::unique_ptr<SampleRing> SampledThreads::larger_ring(pid_t tid, Thread& thread) const {
  const bool is_deep = thread.small_copies >= 2 && 50 * thread.small_copies >= thread.copies;
  const Stage stage = is_deep ? Stage::deep : thread.copies >= 2 ? Stage::busy : Stage::fresh;
  if (stage <= thread.stage) return nullptr;
  // Only a full copy that was too small shows that a stack is deep.
  const bool had_all = thread.ring->shape().copied_bytes == copied_bytes(Stage::fresh);
  thread.stage = thread.stage == Stage::fresh && !had_all ? Stage::busy : stage;
  thread.copies = thread.small_copies = 0;
  const std::size_t copied = copied_bytes(thread.stage);
  thread.share.widen(RingShape::pages_for(request_.rate, copied));
  const RingShape shape =
      RingShape::fitting(thread.share.pages(), copied, thread.stage == Stage::deep ? 1 : 2);
  return shape != thread.ring->shape() ? SampleRing::open(request_, tid, shape) : nullptr;
}

SampledThreads::News SampledThreads::drain(std::vector<Record>& records) {
  using namespace std::chrono_literals;
  const auto now = std::chrono::steady_clock::now();
  News news;
  bool changed = std::exchange(changed_, false);
  const auto drain_thread = [&](Thread& thread, bool closes) {
    if (!thread.ring) return;
    const SampleRing::News found = thread.ring->drain(records);
    if (found.samples > 0) thread.sampled_at = now;
    news.overflowed = news.overflowed || found.overflowed;
    changed = changed || found.threads_changed;
    if (closes) add_losses(earlier_losses_, *thread.ring);
  };
  longest_pause_ = 1s;
  for (auto& [tid, thread] : threads_) {
    if (!thread.ring) continue;
    // The new ring is open before the old one closes, so no news is missed.
    auto larger = larger_ring(tid, thread);
    drain_thread(thread, larger != nullptr);
    if (larger) {
      larger->succeed(*thread.ring);
      thread.ring = std::move(larger);
    }
    if (now - thread.sampled_at > 1s) continue;
    const auto held = static_cast<std::int64_t>(thread.ring->shape().samples());
    longest_pause_ = std::min(longest_pause_, std::max(500ms * held, 800ms) / request_.rate);
  }

  if (changed) {
    std::vector<pid_t> alive = list_threads(pid_);
    std::sort(alive.begin(), alive.end());
    for (auto entry = threads_.begin(); entry != threads_.end();) {
      if (std::binary_search(alive.begin(), alive.end(), entry->first)) {
        ++entry;
        continue;
      }
      drain_thread(entry->second, true);
      entry = threads_.erase(entry);
    }
    for (const pid_t tid : alive) news.attached = attach(tid) || news.attached;
  }
  return news;
}

void SampledThreads::note_copy(pid_t tid, bool was_too_small) {
  const auto entry = threads_.find(tid);
  if (entry == threads_.end()) return;
  Thread& thread = entry->second;
  // Large frames may come late in a job.
  if (thread.copies == 1000) thread.copies = thread.small_copies = 0;
  ++thread.copies;
  thread.small_copies += was_too_small ? 1 : 0;
}

void SampledThreads::note_sample(pid_t tid, CodeCategory category) {
  constexpr std::uint64_t remembered = 32;
  const auto entry = threads_.find(tid);
  if (entry == threads_.end()) return;
  Thread& thread = entry->second;
  const bool openmp = category == CodeCategory::openmp;
  const bool own = category == CodeCategory::application || category == CodeCategory::maths;
  const auto samples = static_cast<double>(std::min(++thread.samples, remembered));
  thread.pursuit.own += ((own ? 1 : 0) - thread.pursuit.own) / samples;
  thread.pursuit.openmp += ((openmp ? 1 : 0) - thread.pursuit.openmp) / samples;
}

std::map<pid_t, Pursuit> SampledThreads::pursuits() const {
  std::map<pid_t, Pursuit> all;
  for (const auto& [tid, thread] : threads_) all[tid] = thread.pursuit;
  return all;
}

sent::SamplingRow SampledThreads::describe() {
  // A thread without a ring cannot tell of those that it starts.
  changed_ = true;
  SampleRing::Losses losses = earlier_losses_;
  for (const auto& entry : threads_) {
    if (entry.second.ring) add_losses(losses, *entry.second.ring);
  }
  // The times themselves are summed from the samples; here 0 says that they are measured.
  const bool has_kernel_time = request_.is_time() && request_.kernel != Request::Kernel::left_out;
  sent::SamplingRow row{.event = request_.event,
                        .rate = static_cast<double>(request_.rate),
                        .lost_samples = losses.samples,
                        .threads = sampled_,
                        .unsampled_threads = unsampled_,
                        .seconds = request_.is_time() ? 0 : not_measured,
                        .worker_seconds = not_measured,
                        .worker_asleep_seconds = not_measured,

                        .missed_samples = losses.samples - losses.replaced,
                        .unwound = request_.unwinds,
                        .kernel_seconds = has_kernel_time ? 0 : not_measured,
                        .kernel_estimated = has_kernel_time && !sees_kernel_,
                        .problem = error_ != 0 ? explain(error_, request_) : ""};
  return row;
}

}  // namespace mpitally::sampling
