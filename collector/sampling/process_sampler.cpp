#include "collector/sampling/process_sampler.hpp"

#include <algorithm>

namespace mpitally::sampling {

using namespace std::chrono_literals;

// The rings are opened before the mappings are read, so that none can slip in between.
ProcessSampler::ProcessSampler(pid_t pid, const Request& request, Host& host)
    : pid_(pid),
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
  std::vector<Record> records;
  const SampledThreads::News news = threads_.drain(records);
  // One thread may load a library where another's samples fall, or fell in an earlier one.
  std::stable_sort(records.begin(), records.end(),
                   [](const Record& one, const Record& other) { return one.time < other.time; });
  for (const Record& record : records) {
    if (const auto* mapping = std::get_if<CodeMapping>(&record.what)) code_.add(*mapping);
    if (const auto* sample = std::get_if<Sample>(&record.what)) count(*sample);
  }
  if (news.lost) read_mappings();
  // A new thread goes unsampled until the next call, and threads tend to come together.
  if (news.attached) attached_at_ = Clock::now();
  return Clock::now() - attached_at_ < 2s ? 20ms : 100ms;
}

void ProcessSampler::count(const Sample& sample) {
  const Place* found = code_.place_at(sample.addresses.front());
  if (found == nullptr && Clock::now() - mappings_read_at_ > 1s) {
    // A thread may have mapped it before it had a ring.
    mappings_read_at_ = Clock::now();
    read_mappings();
    found = code_.place_at(sample.addresses.front());
  }
  const Place place = found != nullptr ? *found : unknown_;
  ran_openmp_ = ran_openmp_ || place.openmp;

  std::vector<SharedName> stack = place.functions;
  std::vector<std::uint64_t> returns(sample.addresses.begin() + 1, sample.addresses.end());
  if (place.frameless) returns.insert(returns.begin(), sample.top_of_stack);
  for (const std::uint64_t address : returns) {
    // Past a function without a frame pointer, the kernel follows what is not a chain of frames.
    const Place* caller = code_.place_at(address - 1);
    if (caller == nullptr) break;
    stack.insert(stack.end(), caller->functions.begin(), caller->functions.end());
    ran_openmp_ = ran_openmp_ || caller->openmp;
  }
  tally_.add(place, stack, sample.weight);

  const CodeCategory category = stack.front()->name.category;
  if (category != CodeCategory::mpi && category != CodeCategory::other) {
    threads_.mark_working(sample.tid);
  }
}

Snapshot ProcessSampler::snapshot(std::size_t ranks, bool with_details) {
  Snapshot snapshot = tally_.snapshot(ranks, with_details);
  threads_.describe(snapshot.functions, ran_openmp_);
  return snapshot;
}

}  // namespace mpitally::sampling
