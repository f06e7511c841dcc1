#include <algorithm>
#include <cmath>

#include "collector/store/counts.hpp"
#include "collector/store/spread_accumulator.hpp"
#include "collector/store/summarise.hpp"

namespace mpitally {

void summarise_samples(Profile& profile) {
  std::vector<FunctionSummaryRow> rows(profile.symbols.size());
  std::vector<SpreadAccumulator> seconds(rows.size());
  double total = 0;
  for (const FunctionRow& row : profile.functions) {
    FunctionSummaryRow& summary = rows.at(row.function_id);
    summary.function_id = row.function_id;
    ++summary.ranks;
    add_count(summary.samples, row.samples);
    const double weight = std::isnan(row.seconds) ? std::fmax(row.event_count, 0) : row.seconds;
    summary.share += weight;
    total += weight;
    seconds[row.function_id].add(row.rank, row.seconds);
  }
  std::erase_if(rows, [](const FunctionSummaryRow& row) { return row.ranks == 0; });
  for (FunctionSummaryRow& row : rows) {
    row.share = total > 0 ? row.share / total : 0;
    row.seconds = seconds[row.function_id].spread();
    const double present = row.ranks / static_cast<double>(profile.sampling.size());
    if (present >= 1 || std::isnan(row.seconds.mean)) continue;
    // The same values, with a zero for each other sampled rank.
    Spread& spread = row.seconds;
    spread.deviation = std::sqrt(present * (spread.deviation * spread.deviation +
                                            (1 - present) * spread.mean * spread.mean));
    spread.mean *= present;
    spread.min = 0;
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& one, const auto& other) { return one.share > other.share; });
  profile.function_summary.edit().rows = std::move(rows);
}

}  // namespace mpitally
