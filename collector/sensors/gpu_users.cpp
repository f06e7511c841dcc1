#include "collector/sensors/gpu_users.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace mpitally::sensors {

sent::RankGpuRow& GpuUsers::row_of(std::int32_t rank, const Gpu& gpu) {
  std::vector<sent::RankGpuRow>& rows = rows_[rank];
  const auto found = std::ranges::find(rows, gpu.device, &sent::RankGpuRow::device);
  if (found != rows.end()) return *found;
  return rows.emplace_back(sent::RankGpuRow{gpu.device, false, false, tables::no_value});
}

// The list holds indices, or the starts of UUIDs.
void GpuUsers::read_allotment(const Process& process) {
  const std::string environment =
      read_small_file(fmt::format("/proc/{}/environ", process.pid)).value_or("");
  for (const std::string_view entry : split(environment, '\0')) {
    if (!entry.starts_with(variable_ + '=')) continue;
    for (const std::string_view word : split(entry.substr(variable_.size() + 1), ',')) {
      for (const Gpu& gpu : gpus_) {
        const bool is_named = word.starts_with("GPU-")
                                  ? gpu.device.starts_with(word)
                                  : gpu.index >= 0 && word == std::to_string(gpu.index);
        if (is_named) row_of(process.rank, gpu).allotted = true;
      }
    }
  }
}

void GpuUsers::note(const Gpu& gpu, const std::optional<Holdings>& holdings,
                    const Occasion& occasion, Ledger& ledger) {
  ledger.note({gpu.device, "processes", "count", Quantity::peak, 1, gpu.about},
              holdings ? Number{holdings->size()} : Number{});
  if (!holdings) return;
  // A rank that has told of its end holds its GPU a little longer.
  std::vector<Process> ranks = occasion.ranks;
  ranks.insert(ranks.end(), earlier_ranks_.begin(), earlier_ranks_.end());
  for (const Process& process : ranks) {
    const auto held = holdings->find(process.pid);
    if (held == holdings->end()) continue;
    sent::RankGpuRow& row = row_of(process.rank, gpu);
    row.used = true;
    // One more than no_value is 0.
    row.peak_bytes = std::max(row.peak_bytes + 1, held->second + 1) - 1;
  }
}

void GpuUsers::publish(const Occasion& occasion, Ledger& ledger) {
  for (const Process& process : occasion.ranks) {
    if (known_.insert(process.pid).second) read_allotment(process);
  }
  earlier_ranks_ = occasion.ranks;
  ledger.publish([all = rows_, vendor = hash_text(0, variable_)](PageMaker& pages, wire::Digest) {
    for (const auto& [rank, rows] : all) pages.put_table(rank, rows, {.writer = vendor});
  });
}

}  // namespace mpitally::sensors
