#include "collector/sensors/process_watch.hpp"

#include <fcntl.h>
#include <sched.h>

#include <algorithm>
#include <array>

namespace mpitally {
namespace {

// Room for 8,192 CPUs, the most that Linux is built for.
using CpuSet = std::array<cpu_set_t, 8>;

std::int64_t growth(std::int64_t later, std::int64_t earlier) {
  return later < 0 || earlier < 0 ? -1 : std::max<std::int64_t>(later - earlier, 0);
}

void add_growth(std::int64_t& sum, std::int64_t later, std::int64_t earlier) {
  if (growth(later, earlier) >= 0) sum = std::max<std::int64_t>(sum, 0) + growth(later, earlier);
}

FileDescriptor open_proc_file(pid_t pid, const char* name) {
  const std::string path = "/proc/" + std::to_string(pid) + '/' + name;
  return FileDescriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

using ProcText = std::array<char, 2048>;

std::string_view read_again(const FileDescriptor& file, ProcText& text) {
  const ssize_t size = ::pread(file.get(), text.data(), text.size(), 0);
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string list_cpus(const CpuSet& cpus) {
  const auto has = [&](std::size_t cpu) { return CPU_ISSET_S(cpu, sizeof cpus, cpus.data()) != 0; };
  std::string list;
  int left = CPU_COUNT_S(sizeof cpus, cpus.data());
  for (std::size_t cpu = 0; left > 0; ++cpu) {
    if (!has(cpu)) continue;
    const std::size_t first = cpu;
    while (has(cpu + 1)) ++cpu;
    left -= static_cast<int>(cpu - first + 1);
    list += (list.empty() ? "" : ",") + std::to_string(first);
    if (cpu > first) list += '-' + std::to_string(cpu);
  }
  return list;
}

}  // namespace

ProcessWatch::ProcessWatch(pid_t pid, const ProcessUsage& usage,
                           const std::vector<ThreadUsage>& threads)
    : pid_(pid),
      stat_file_(open_proc_file(pid, "stat")),
      io_file_(open_proc_file(pid, "io")),
      first_(usage) {
  for (const ThreadUsage& thread : threads) threads_[thread.tid] = {thread, thread};
}

void ProcessWatch::look(double age_seconds, bool at_threads) {
  ProcText stat;
  ProcText io;
  const auto now = parse_process_usage(read_again(stat_file_, stat), read_again(io_file_, io));
  if (!now || now->resident_bytes == 0) return;  // gone, or a zombie
  std::int64_t read_bytes = growth(now->read_bytes, first_.read_bytes);
  if (read_bytes > 0) {
    read_bytes -= static_cast<std::int64_t>(std::min<std::uint64_t>(own_read_bytes_, read_bytes));
    read_bytes = std::max(read_bytes, usage_.read_bytes);
  }
  usage_ = {growth(now->user_ms, first_.user_ms),
            growth(now->system_ms, first_.system_ms),
            growth(now->minor_faults, first_.minor_faults),
            growth(now->major_faults, first_.major_faults),
            read_bytes,
            growth(now->written_bytes, first_.written_bytes),
            now->resident_bytes,
            now->threads};
  scheduling_.most_threads = std::max(scheduling_.most_threads, now->threads);
  scheduling_.peak_resident_bytes = std::max(scheduling_.peak_resident_bytes, now->resident_bytes);
  if (at_threads) look_at_threads(age_seconds);
}

std::map<pid_t, ProcessWatch::Wanted> ProcessWatch::wanted_seconds() const {
  std::map<pid_t, Wanted> seconds;
  for (const auto& [tid, thread] : threads_) {
    if (thread.last.running_ns <= 0) continue;
    seconds[tid] = {
        1e-9 * static_cast<double>(growth(thread.last.running_ns, thread.first.running_ns)),
        1e-9 * static_cast<double>(growth(thread.last.queued_ns, thread.first.queued_ns))};
  }
  return seconds;
}

void ProcessWatch::look_at_threads(double age_seconds) {
  std::map<pid_t, Thread> living;
  CpuSet allowed{};
  std::int32_t busy = 0;
  for (const ThreadUsage& now : read_thread_usage(pid_)) {
    const auto known = threads_.find(now.tid);
    const ThreadUsage unborn{now.tid, 0, 0, 0, 0};
    const Thread before = known != threads_.end() ? known->second : Thread{unborn, unborn};
    living[now.tid] = {before.first, now};
    add_growth(scheduling_.queued_ns, now.queued_ns, before.last.queued_ns);
    add_growth(scheduling_.voluntary_switches, now.voluntary_switches,
               before.last.voluntary_switches);
    add_growth(scheduling_.involuntary_switches, now.involuntary_switches,
               before.last.involuntary_switches);
    scheduling_.peak_resident_bytes =
        std::max(scheduling_.peak_resident_bytes, now.peak_resident_bytes);
    scheduling_.peak_swapped_bytes = std::max(scheduling_.peak_swapped_bytes, now.swapped_bytes);
    const std::int64_t wanted_ns = growth(now.running_ns, before.first.running_ns) +
                                   growth(now.queued_ns, before.first.queued_ns);
    busy += static_cast<double>(wanted_ns) * 1e-9 >= age_seconds / 4 ? 1 : 0;
    CpuSet own{};
    if (::sched_getaffinity(now.tid, sizeof own, own.data()) == 0) {
      CPU_OR_S(sizeof own, allowed.data(), allowed.data(), own.data());
    }
  }
  if (living.empty()) return;
  // A team's workers may each have had a core of their own, and have ended before the last look.
  if (living.size() < threads_.size() && busy < scheduling_.busy_threads &&
      scheduling_.busy_threads > 1)
    busy_for_affinity_ = scheduling_.busy_threads;
  threads_ = std::move(living);
  if (scheduling_.queued_ns >= 0) scheduling_.busy_threads = busy;
  if (std::string list = list_cpus(allowed); !list.empty() && busy >= busy_for_affinity_)
    affinity_ = std::move(list);
}

}  // namespace mpitally
