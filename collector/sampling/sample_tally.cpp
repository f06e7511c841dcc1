#include "collector/sampling/sample_tally.hpp"

#include <unordered_set>

#include "libcore/system/hash.hpp"

namespace mpitally::sampling {
namespace {

// A rank's part of a number of rows for the whole job.
std::size_t allowance(std::size_t job_rows, std::size_t ranks, std::size_t least) {
  return std::clamp<std::size_t>(job_rows / std::max<std::size_t>(ranks, 1), least, 1000);
}

}  // namespace

void SampleTally::add(const Place& place, const std::vector<SharedName>& stack,
                      std::uint64_t weight) {
  const SharedName& function = place.functions.front();
  const Amount amount{1, weight};
  ++samples_;
  categories_[static_cast<std::size_t>(function->name.category)] += amount;
  functions_.add(function->digest.bits, function, amount);
  if (place.file) {
    const std::uint64_t in_file = hash_number(function->digest.bits, place.file->digest.bits);
    lines_.add(hash_number(in_file, place.line), {function, place.file, place.line}, amount);
  }
  if (stack.size() == 1) return;
  std::uint64_t key = 0;
  for (const SharedName& frame : stack) key = hash_number(key, frame->digest.bits);
  stacks_.add(key, stack, amount);
}

Snapshot SampleTally::snapshot(std::size_t ranks, bool with_details) const {
  Snapshot snapshot;
  const auto list = [&](const SharedName& function, Amount amount) {
    snapshot.functions.functions.push_back({function->digest, amount});
    snapshot.names.push_back(function);
  };
  auto hottest = functions_.sorted();
  hottest.resize(std::min(hottest.size(), allowance(1'000'000, ranks, 32)));
  auto unlisted = categories_;
  for (const auto* entry : hottest) {
    list(entry->thing, entry->amount);
    Amount& rest = unlisted[static_cast<std::size_t>(entry->thing->name.category)];
    rest = {rest.samples - entry->amount.samples, rest.weight - entry->amount.weight};
  }
  if (with_details) add_details(snapshot, ranks);
  for (std::size_t category = 0; category < code_categories; ++category) {
    if (unlisted[category].samples == 0) continue;
    list(catalog_.intern({"(other)", "", static_cast<CodeCategory>(category)}), unlisted[category]);
  }
  return snapshot;
}

void SampleTally::add_details(Snapshot& snapshot, std::size_t ranks) const {
  std::unordered_set<std::uint64_t> listed;
  for (const SharedName& function : snapshot.names) listed.insert(function->digest.bits);
  DetailPage& page = snapshot.details;
  std::unordered_map<std::uint64_t, std::uint32_t> positions;
  const auto position_of = [&](const SharedName& name) {
    const auto [entry, added] = positions.try_emplace(name->digest.bits, page.names.size());
    if (added) {
      page.names.push_back(name->digest);
      snapshot.names.push_back(name);
    }
    return entry->second;
  };

  const std::size_t most = allowance(250'000, ranks, 8);
  for (const auto* entry : lines_.sorted()) {
    const Line& line = entry->thing;
    if (page.lines.size() == most || !listed.contains(line.function->digest.bits)) continue;
    page.lines.push_back(
        {position_of(line.function), position_of(line.file), line.number, entry->amount});
  }
  for (const auto* entry : stacks_.sorted()) {
    if (page.stacks.size() == most || !listed.contains(entry->thing[0]->digest.bits)) continue;
    StackSamples& stack = page.stacks.emplace_back();
    for (const SharedName& frame : entry->thing) stack.functions.push_back(position_of(frame));
    stack.amount = entry->amount;
  }
}

}  // namespace mpitally::sampling
