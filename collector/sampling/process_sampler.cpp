#include "collector/sampling/process_sampler.hpp"

#include <algorithm>
#include <utility>

namespace mpitally::sampling {

using namespace std::chrono_literals;

namespace {

constexpr std::size_t most_sampled_frames = 256;
constexpr std::size_t most_waiting_bytes = 32 << 20;
constexpr std::size_t most_remembered_threads = 4096;

std::size_t bytes_of(const Record& record) {
  const auto* sample = std::get_if<Sample>(&record.what);
  return sizeof record + (sample != nullptr ? 8 * sample->words.size() : 0);
}

bool is_mpi_init(const SharedCode& frame) {
  return frame->code.lines.back().function.find("MPI_Init") != std::string::npos;
}

}  // namespace

void Host::name_frames(const unwinding::Stack& stack, std::vector<SharedCode>& frames) {
  frames.clear();
  for (const unwinding::Frame& frame : stack.frames)
    frames.push_back(catalog.at(frame.place).frame);
  const auto is_main = [](const SharedCode& frame) {
    return frame->code.lines.back().function == "main";
  };
  // Beyond main, only the C library's start is missing.
  if (!stack.is_whole() && std::ranges::none_of(frames, is_main)) frames.push_back(truncated);
}

// The rings are opened before the mappings are read, so that none can slip in between.
ProcessSampler::ProcessSampler(pid_t pid, const Request& request, Host& host)
    : pid_(pid),
      timed_(request.is_time()),
      host_(host),
      threads_(pid, request, host.budget),
      code_(pid, host.unwind_tables),
      tally_(pid, host.catalog, host.stacks) {
  code_.read_mappings();
}

ProcessSampler::~ProcessSampler() {
  while (!waiting_.empty()) pop_waiting();
}

std::chrono::milliseconds ProcessSampler::drain() {
  read_rings();
  count_waiting(false);
  if (!waiting_.empty()) return 5ms;
  // A new thread goes unsampled until the next call, and threads tend to come together.
  return std::clamp(threads_.longest_pause(), 5ms, Clock::now() - attached_at_ < 2s ? 20ms : 100ms);
}

void ProcessSampler::flush() {
  read_rings();
  count_waiting(true);
}

void ProcessSampler::read_rings() {
  std::vector<Record> records;
  const SampledThreads::News news = threads_.drain(records);
  // One thread may load a library where another's samples fall, or fell in an earlier one.
  if (!std::ranges::is_sorted(records, {}, &Record::time))
    std::ranges::stable_sort(records, {}, &Record::time);
  may_lack_mappings_ = may_lack_mappings_ || news.overflowed;
  if (may_lack_mappings_ && Clock::now() - mappings_read_at_ > 1s) {
    may_lack_mappings_ = false;
    mappings_read_at_ = Clock::now();
    for (CodeMapping& mapping : read_code_mappings(pid_))
      records.push_back({0, std::move(mapping)});
  }
  for (Record& record : records) {
    host_.waiting_bytes += bytes_of(record);
    waiting_.push_back(std::move(record));
  }
  if (news.attached) attached_at_ = Clock::now();
}

void ProcessSampler::pop_waiting() {
  host_.waiting_bytes -= bytes_of(waiting_.front());
  waiting_.pop_front();
}

void ProcessSampler::count_waiting(bool all) {
  for (; !waiting_.empty(); pop_waiting()) {
    const auto& [time, what] = waiting_.front();
    const bool may_wait = !all && host_.waiting_bytes <= most_waiting_bytes;
    if (const auto* mapping = std::get_if<CodeMapping>(&what)) {
      code_.add(*mapping);
    } else if (!count(std::get<Sample>(what), time, may_wait)) {
      return;
    }
  }
}

unwinding::Stack ProcessSampler::unwind_sample(const Sample& sample,
                                               unwinding::StackMemory& memory) {
  auto registers = unwinding::Registers::from_perf(sample.registers());
  if (sample.registers().empty()) registers.pc = sample.address;
  if (code_.place_at(registers.pc).file == nullptr && Clock::now() - mappings_read_at_ > 1s) {
    // A thread may have mapped it before it had a ring.
    mappings_read_at_ = Clock::now();
    code_.read_mappings();
  }
  memory = {registers.get(unwinding::stack_pointer).value_or(0), sample.stack(), nullptr,
            sample.returns()};
  return unwinding::unwind(registers, memory, code_, most_sampled_frames);
}

// Time in the system's libraries counts for the MPI or OpenMP runtime, if that called them.
void ProcessSampler::credit_runtime() {
  const auto user = std::ranges::find_if(
      frames_, [](const SharedCode& frame) { return frame->code.category != CodeCategory::other; });
  if (user == frames_.begin() || user == frames_.end()) return;
  const CodeCategory served = (*user)->code.category;
  if (served == CodeCategory::mpi || served == CodeCategory::openmp)
    frames_.front() = host_.catalog.on_behalf_of(served, *frames_.front());
}

bool ProcessSampler::count(const Sample& sample, std::uint64_t time, bool may_wait) {
  if (may_wait && !host_.catalog.has_time()) return false;
  unwinding::StackMemory memory;
  const unwinding::Stack stack = unwind_sample(sample, memory);
  host_.name_frames(stack, frames_);
  // The places that were found in time are kept, so each attempt gets further.
  if (may_wait && !host_.catalog.has_time()) return false;
  const bool follows_system_call = host_.catalog.at(stack.frames[0].place).follows_system_call;
  const bool is_cut = frames_.back() == host_.truncated;
  credit_runtime();
  const bool is_user = sample.kind == Sample::Kind::user;
  threads_.note_copy(sample.tid,
                     sample.fills_copy && stack.end == unwinding::Stack::End::unreadable);
  if (is_user) threads_.note_sample(sample.tid, frames_.front()->code.category);
  if (is_user && is_cut) ++truncated_;
  const bool is_time = timed_ && sample.kind != Sample::Kind::page_faults;
  const double seconds = is_time ? static_cast<double>(sample.weight) * 1e-9 : 0;
  if (amend_frames) amend_frames({sample.tid, time, seconds, stack, memory}, frames_);
  teams_.graft(frames_, time);

  if (latest_.size() >= most_remembered_threads && !latest_.contains(sample.tid)) {
    latest_.erase(
        std::ranges::min_element(latest_, {}, [](const auto& entry) { return entry.second.time; }));
  }
  Latest& latest = latest_[sample.tid];
  latest.stack = host_.stacks.stack_of(frames_);
  latest.time = time;
  if (is_time && sample.tid == pid_) timed_samples_.offer({time, latest.stack});
  // MPI starts only once, so its system calls account for nothing that follows.
  const bool is_starting =
      (latest.is_starting || follows_system_call) && std::ranges::any_of(frames_, is_mpi_init);
  if (std::exchange(latest.is_starting, is_starting) && !is_starting) latest.kernel = {};
  tally(sample, latest, follows_system_call);
  return true;
}

void ProcessSampler::tally(const Sample& sample, Latest& latest, bool follows_system_call) {
  // The most that one sighting accounts for: a slow page fault's time for each of its faults, or a
  // hundred times the moment in which a system call returns.
  constexpr std::uint64_t most_ns_a_fault = 5000;
  constexpr std::uint64_t most_samples_a_return = 100;
  if (sample.kind == Sample::Kind::page_faults) {
    latest.kernel.note(KernelEstimate::page_faults, latest.stack, latest.time,
                       sample.period * most_ns_a_fault);
    return;
  }
  const auto add = [&](SharedStack stack, bool estimated, std::uint64_t count,
                       std::uint64_t weight) {
    tally_.add({std::move(stack), sample.tid, estimated, count, weight});
    samples_ += count;
  };
  StackPool& stacks = host_.stacks;
  const bool in_kernel = sample.kind == Sample::Kind::kernel;
  add(in_kernel ? stacks.add(latest.stack, host_.kernel) : latest.stack, false, 1, sample.weight);
  if (follows_system_call) {
    latest.kernel.note(KernelEstimate::system_call, latest.stack, latest.time,
                       sample.period * most_samples_a_return);
  }
  if (sample.withheld == 0) return;
  latest.kernel.share_out(
      sample.withheld, sample.period, latest.time,
      [&](const SharedStack& cause, std::uint64_t count) {
        add(stacks.add(cause ? cause : stacks.add({}, host_.truncated), host_.kernel), true, count,
            count * sample.period);
      });
}

std::vector<sent::TimedSampleRow> ProcessSampler::timed_rows(std::size_t most) {
  timed_samples_.limit_to(most);
  std::vector<sent::TimedSampleRow> rows;
  for (const auto& [time, stack] : timed_samples_.kept())
    rows.push_back({Ticks{time}, host_.stacks.digest_of(stack)});
  return rows;
}

sent::SamplingRow ProcessSampler::describe() {
  sent::SamplingRow row = threads_.describe();
  row.truncated_samples = truncated_;
  return row;
}

}  // namespace mpitally::sampling
