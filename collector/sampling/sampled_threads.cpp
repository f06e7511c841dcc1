#include "collector/sampling/sampled_threads.hpp"

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <system_error>

#include "libcore/events/machine.hpp"
#include "libcore/system/process_usage.hpp"
#include "libcore/system/small_file.hpp"

namespace mpitally::sampling {
namespace {

std::string explain(int error, const std::string& event) {
  if (error == ENOMEM) {
    return "too little memory may be locked for the rings, which take at most half of it; raise "
           "ulimit -l or kernel.perf_event_mlock_kb";
  }
  if (error == EACCES || error == EPERM || error == ENOSYS) {
    const long paranoid = events::perf_event_paranoid().value_or(2);
    if (paranoid > 2) {
      return "sampling is forbidden, since kernel.perf_event_paranoid is " +
             std::to_string(paranoid) + " and would have to be 2 or less";
    }
    return "sampling is forbidden, by a container or security policy or because the program may "
           "not be traced";
  }
  return "the kernel cannot sample " + event + " (" + std::generic_category().message(error) + ")";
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

bool SampledThreads::attach(pid_t tid) {
  if (threads_.contains(tid)) return false;
  auto ring = SampleRing::open(request_, tid, tid == pid_, budget_);
  if (!ring && errno == ESRCH) return false;
  if (!ring && error_ == 0) error_ = errno;
  ++(ring ? sampled_ : unsampled_);
  threads_[tid] = {std::move(ring), false, read_life(tid), {}};
  return true;
}

SampledThreads::News SampledThreads::drain(std::vector<Record>& records) {
  const std::uint64_t lost_before = lost_;
  bool changed = std::exchange(changed_, false);
  const auto drain_thread = [&](Thread& thread) {
    if (!thread.ring) return;
    const SampleRing::News news = thread.ring->drain(records);
    lost_ += news.lost;
    changed = changed || news.threads_changed;
  };
  for (auto& entry : threads_) drain_thread(entry.second);

  News news;
  if (changed) {
    std::vector<pid_t> alive = list_threads(pid_);
    std::sort(alive.begin(), alive.end());
    for (auto entry = threads_.begin(); entry != threads_.end();) {
      if (std::binary_search(alive.begin(), alive.end(), entry->first)) {
        ++entry;
        continue;
      }
      drain_thread(entry->second);
      ended_workers_.add(entry->second);
      entry = threads_.erase(entry);
    }
    for (const pid_t tid : alive) news.attached = attach(tid) || news.attached;
  }
  news.lost = lost_ > lost_before;
  return news;
}

void SampledThreads::mark_working(pid_t tid) {
  const auto entry = threads_.find(tid);
  if (tid != pid_ && entry != threads_.end()) entry->second.working = true;
}

std::optional<SampledThreads::Life> SampledThreads::read_life(pid_t tid) const {
  const auto text = read_small_file("/proc/" + std::to_string(pid_) + "/task/" +
                                    std::to_string(tid) + "/schedstat");
  std::uint64_t running = 0;
  std::uint64_t queued = 0;
  if (!text || std::sscanf(text->c_str(), "%" SCNu64 " %" SCNu64, &running, &queued) != 2) {
    return std::nullopt;
  }
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return Life{static_cast<std::uint64_t>(now.count()), running + queued};
}

void SampledThreads::Workers::add(const Thread& thread) {
  // A kernel without scheduler statistics shows zeros, which must not pass for sleep.
  if (!thread.first || !thread.latest || thread.latest->awake_ns <= thread.first->awake_ns) return;
  const std::uint64_t elapsed = thread.latest->elapsed_ns - thread.first->elapsed_ns;
  elapsed_ns += elapsed;
  asleep_ns += elapsed - std::min(elapsed, thread.latest->awake_ns - thread.first->awake_ns);
}

void SampledThreads::describe(FunctionPage& page, bool ran_openmp) {
  // A thread without a ring cannot tell of those that it starts.
  changed_ = true;
  page.event = request_.event;
  page.timed = request_.is_time();
  page.rate = request_.rate;
  page.lost = lost_;
  page.threads = sampled_;
  page.unsampled_threads = unsampled_;
  if (error_ != 0) page.problem = explain(error_, request_.event);
  if (!ran_openmp) return;

  Workers workers = ended_workers_;
  std::uint32_t count = 0;
  for (auto& [tid, thread] : threads_) {
    if (!thread.working) continue;
    if (const auto life = read_life(tid)) thread.latest = life;
    workers.add(thread);
    ++count;
  }
  page.workers = most_workers_ = std::max(most_workers_, count);
  page.worker_ns = workers.elapsed_ns;
  page.worker_asleep_ns = workers.asleep_ns;
}

}  // namespace mpitally::sampling
