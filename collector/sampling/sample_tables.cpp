#include "collector/sampling/sample_tables.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace mpitally::sampling {
namespace {

double in_seconds(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e9;
}

// Far more than any job has, and small enough that sums over ranks cannot overflow.
std::int64_t plausible_count(std::uint64_t count) {
  return static_cast<std::int64_t>(std::min(count, std::uint64_t{1} << 40));
}

std::string frame_text(std::string name) {
  std::replace(name.begin(), name.end(), ';', ':');
  return name;
}

}  // namespace

void SampleTables::Total::add(Amount amount, bool timed) {
  samples += plausible_count(amount.samples);
  double& sum = timed ? seconds : event_count;
  sum =
      std::fmax(sum, 0) + (timed ? in_seconds(amount.weight) : static_cast<double>(amount.weight));
}

const Name& SampleTables::name_of(wire::Digest digest) {
  const auto [entry, added] = names_.try_emplace(digest.bits);
  if (added) {
    entry->second = find_name_(digest).value_or(Name{"[unknown]"});
    entry->second.category = std::min(entry->second.category, CodeCategory::other);
  }
  return entry->second;
}

std::int32_t SampleTables::function_id(wire::Digest digest) {
  auto& symbols = profile_.symbols.edit().rows;
  const auto [entry, added] = function_ids_.try_emplace(digest.bits, symbols.size());
  if (added) {
    const Name& name = name_of(digest);
    symbols.push_back({entry->second, name.text, name.module, name.category});
  }
  return entry->second;
}

void SampleTables::note(std::int32_t rank, const std::string& text) {
  ++notes_.try_emplace(text, NoteRow{"sampling", text, 0, rank}).first->second.ranks;
}

void SampleTables::add_rank(std::int32_t rank, const FunctionPage& page,
                            const DetailPage& details) {
  if (!page.problem.empty()) {
    const char* what = page.threads == 0 ? "Functions were" : "Some threads were";
    note(rank, what + (" not sampled: " + page.problem + "."));
  }
  if (page.threads == 0) return;
  if (page.lost > 0) {
    note(rank,
         "Samples were lost, so the times of functions are too low. A lower MPITALLY_SAMPLE_RATE "
         "gives the collector more time to read them.");
  }
  Amounts amounts;
  for (const FunctionSamples& function : page.functions) {
    amounts[function_id(function.name)] += function.amount;
  }
  for (const auto& [id, amount] : amounts) {
    Total total;
    total.add(amount, page.timed);
    profile_.functions.edit().rows.push_back(
        {rank, id, total.samples, total.seconds, total.event_count});
  }
  add_sampling_row(rank, page, amounts);
  add_details(details, page.timed, std::move(amounts));
}

void SampleTables::add_sampling_row(std::int32_t rank, const FunctionPage& page,
                                    const Amounts& amounts) {
  Amount all;
  std::array<Amount, code_categories> categories{};
  for (const auto& [id, amount] : amounts) {
    all += amount;
    categories[static_cast<std::size_t>(profile_.symbols[id].category)] += amount;
  }
  SamplingRow row{rank,
                  page.event,
                  static_cast<double>(page.rate),
                  plausible_count(all.samples),
                  plausible_count(page.lost),
                  static_cast<std::int32_t>(page.threads),
                  static_cast<std::int32_t>(page.unsampled_threads)};
  if (page.timed) {
    const auto seconds = [&](CodeCategory category) {
      return in_seconds(categories[static_cast<std::size_t>(category)].weight);
    };
    row.seconds = in_seconds(all.weight);
    row.application_seconds = seconds(CodeCategory::application);
    row.mpi_seconds = seconds(CodeCategory::mpi);
    row.openmp_seconds = seconds(CodeCategory::openmp);
    row.maths_seconds = seconds(CodeCategory::maths);
    row.other_seconds = seconds(CodeCategory::other);
  }
  row.workers = static_cast<std::int32_t>(page.workers);
  if (page.worker_ns > 0) {
    row.worker_seconds = in_seconds(page.worker_ns);
    row.worker_asleep_seconds = in_seconds(page.worker_asleep_ns);
  }
  profile_.sampling.edit().rows.push_back(std::move(row));
}

void SampleTables::add_details(const DetailPage& details, bool timed, Amounts amounts) {
  const auto digest = [&](std::uint32_t position) {
    return position < details.names.size() ? details.names[position] : wire::Digest{};
  };
  // Null unless the rank lists the function, with at least that amount left.
  const auto holder_of = [&](std::uint32_t position, Amount amount) -> Amounts::value_type* {
    const auto id = function_ids_.find(digest(position).bits);
    const auto left = id != function_ids_.end() ? amounts.find(id->second) : amounts.end();
    const bool enough = left != amounts.end() && left->second.samples >= amount.samples &&
                        left->second.weight >= amount.weight;
    return enough ? &*left : nullptr;
  };

  for (const LineSamples& line : details.lines) {
    const auto* function = holder_of(line.function, line.amount);
    if (function == nullptr) continue;
    lines_[{function->first, name_of(digest(line.file)).text, line.line}].add(line.amount, timed);
  }
  for (const StackSamples& stack : details.stacks) {
    auto* function =
        stack.functions.empty() ? nullptr : holder_of(stack.functions[0], stack.amount);
    if (function == nullptr) continue;
    function->second.samples -= stack.amount.samples;
    function->second.weight -= stack.amount.weight;
    std::string text;
    for (auto frame = stack.functions.rbegin(); frame != stack.functions.rend(); ++frame) {
      text += (text.empty() ? "" : ";") + frame_text(name_of(digest(*frame)).text);
    }
    stacks_[{std::move(text), function->first}].add(stack.amount, timed);
  }
  // What is left has no known caller.
  for (const auto& [id, amount] : amounts) {
    if (amount.samples == 0) continue;
    stacks_[{frame_text(profile_.symbols[id].function), id}].add(amount, timed);
  }
}

void SampleTables::finish() {
  auto& lines = profile_.lines.edit().rows;
  for (const auto& [key, total] : lines_) {
    const auto& [id, file, line] = key;
    lines.push_back({id, file, line, total.samples, total.seconds, total.event_count});
  }
  std::stable_sort(lines.begin(), lines.end(), [](const LineRow& one, const LineRow& other) {
    return std::fmax(one.seconds, one.event_count) > std::fmax(other.seconds, other.event_count);
  });
  for (const auto& [key, total] : stacks_) {
    profile_.stacks.edit().rows.push_back(
        {key.first, key.second, total.samples, total.seconds, total.event_count});
  }
  for (const auto& entry : notes_) profile_.notes.edit().rows.push_back(entry.second);
}

}  // namespace mpitally::sampling
