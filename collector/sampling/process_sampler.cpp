#include "collector/sampling/process_sampler.hpp"

#include <algorithm>
#include <iterator>

namespace mpitally::sampling {

using namespace std::chrono_literals;

// The rings are opened before the mappings are read, so that none can slip in between.
ProcessSampler::ProcessSampler(pid_t pid, const Request& request, Host& host)
    : pid_(pid),
      catalog_(host.catalog),
      threads_(pid, request, host.budget),
      code_(pid, host.catalog),
      tally_(host.catalog),
      unknown_{{host.catalog.intern({"[unknown]", "", CodeCategory::other})}} {
  read_mappings();
}

void ProcessSampler::read_mappings() {
  for (const CodeMapping& mapping : read_code_mappings(pid_)) code_.add(mapping);
}

std::chrono::milliseconds ProcessSampler::drain() {
  constexpr std::size_t most_waiting = 4096;
  read_rings();
  count_waiting(most_waiting);
  if (!waiting_.empty()) return 5ms;
  // A new thread goes unsampled until the next call, and threads tend to come together.
  return Clock::now() - attached_at_ < 2s ? 20ms : 100ms;
}

void ProcessSampler::flush() {
  read_rings();
  count_waiting(0);
}

void ProcessSampler::read_rings() {
  std::vector<Record> records;
  const SampledThreads::News news = threads_.drain(records);
  // One thread may load a library where another's samples fall, or fell in an earlier one.
  std::stable_sort(records.begin(), records.end(),
                   [](const Record& one, const Record& other) { return one.time < other.time; });
  std::move(records.begin(), records.end(), std::back_inserter(waiting_));
  if (news.lost) {
    for (CodeMapping& mapping : read_code_mappings(pid_))
      waiting_.push_back({0, std::move(mapping)});
  }
  if (news.attached) attached_at_ = Clock::now();
}

void ProcessSampler::count_waiting(std::size_t most_left) {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const auto& what = waiting_.front().what;
    if (const auto* mapping = std::get_if<CodeMapping>(&what)) {
      code_.add(*mapping);
    } else if (!count(std::get<Sample>(what), waiting_.size() <= most_left)) {
      return;
    }
  }
}

void ProcessSampler::add_callers(const Sample& sample, bool frameless,
                                 std::vector<SharedName>& stack) {
  std::vector<std::uint64_t> returns(sample.addresses.begin() + 1, sample.addresses.end());
  if (frameless) returns.insert(returns.begin(), sample.top_of_stack);
  for (const std::uint64_t address : returns) {
    // Past a function without a frame pointer, the kernel follows what is not a chain of frames.
    const Place* caller = code_.place_at(address - 1);
    if (caller == nullptr) break;
    stack.insert(stack.end(), caller->functions.begin(), caller->functions.end());
    ran_openmp_ = ran_openmp_ || caller->openmp;
  }
}

bool ProcessSampler::count(const Sample& sample, bool may_wait) {
  if (may_wait && !catalog_.has_time()) return false;
  const Place* found = code_.place_at(sample.addresses.front());
  if (found == nullptr && Clock::now() - mappings_read_at_ > 1s) {
    // A thread may have mapped it before it had a ring.
    mappings_read_at_ = Clock::now();
    read_mappings();
    found = code_.place_at(sample.addresses.front());
  }
  Place place = found != nullptr ? *found : unknown_;
  ran_openmp_ = ran_openmp_ || place.openmp;
  std::vector<SharedName> stack = place.functions;
  add_callers(sample, place.frameless, stack);
  // The places that were found in time are kept, so each attempt gets further.
  if (may_wait && !catalog_.has_time()) return false;

  const auto user = std::find_if(stack.begin(), stack.end(), [](const SharedName& frame) {
    return frame->name.category != CodeCategory::other;
  });
  const CodeCategory served = user != stack.end() ? (*user)->name.category : CodeCategory::other;
  if (user != stack.begin() && (served == CodeCategory::mpi || served == CodeCategory::openmp)) {
    stack.front() = place.functions.front() = catalog_.on_behalf_of(served, stack.front()->name);
  }
  tally_.add(place, stack, sample.weight);

  const CodeCategory category = stack.front()->name.category;
  if (category != CodeCategory::mpi && category != CodeCategory::other) {
    threads_.mark_working(sample.tid);
  }
  return true;
}

Snapshot ProcessSampler::snapshot(std::size_t ranks, bool with_details) {
  Snapshot snapshot = tally_.snapshot(ranks, with_details);
  threads_.describe(snapshot.functions, ran_openmp_);
  return snapshot;
}

}  // namespace mpitally::sampling
