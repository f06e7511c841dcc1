#include "analysis/html/timeline_grid.hpp"

#include <array>
#include <cmath>

#include "analysis/metrics/timeline_steps.hpp"

namespace mpitally::analysis {
namespace {

constexpr std::size_t most_columns = 120;

struct Quantity {
  const char* name;
  double (*of)(const TimelineStep&);
};

constexpr Quantity quantities[] = {
    {"mpi_share", [](const TimelineStep& step) { return step.mpi_share; }},
    {"call_rate", [](const TimelineStep& step) { return step.call_rate; }},
    {"cpus", [](const TimelineStep& step) { return step.cpus; }},
    {"resident_bytes", [](const TimelineStep& step) { return step.resident_bytes; }},
    {"io_rate", [](const TimelineStep& step) { return step.read_rate + step.write_rate; }}};

struct WeightedSum {
  double sum = 0;
  double weight = 0;
  double least = not_measured;
};
using GridCell = std::array<WeightedSum, std::size(quantities)>;

void add_step(const TimelineStep& step, double column_seconds, std::span<GridCell> row) {
  const auto column_at = [&](double time) {
    return static_cast<std::size_t>(
        std::clamp(time / column_seconds, 0.0, static_cast<double>(row.size() - 1)));
  };
  for (std::size_t column = column_at(step.begin); column <= column_at(step.end); ++column) {
    const double left = static_cast<double>(column) * column_seconds;
    const double overlap = std::min(step.end, left + column_seconds) - std::max(step.begin, left);
    for (std::size_t index = 0; index < std::size(quantities) && overlap > 0; ++index) {
      const double value = quantities[index].of(step);
      if (std::isnan(value)) continue;
      row[column][index].sum += overlap * value;
      row[column][index].weight += overlap;
      row[column][index].least = std::fmin(row[column][index].least, value);
    }
  }
}

}  // namespace

TimelineGrid timeline_grid(const Profile& profile, const RankGroups& groups) {
  TimelineGrid grid;
  std::vector<std::size_t> readings(profile.ranks.size());
  for (const TimelineRow& reading : profile.timeline) {
    if (std::isfinite(reading.time)) grid.seconds = std::max(grid.seconds, reading.time);
    // Finer than the readings, since ranks are not all read at the same moments.
    grid.columns = std::clamp(2 * ++readings[reading.rank], grid.columns, most_columns);
  }

  std::vector<GridCell> cells(groups.count * grid.columns);
  const double column_seconds = grid.seconds / static_cast<double>(grid.columns);
  for_each_timeline_step(profile, [&](const TimelineStep& step) {
    if (column_seconds <= 0) return;
    add_step(step, column_seconds, {&cells[groups.of(step.rank) * grid.columns], grid.columns});
  });
  for (std::size_t index = 0; index < std::size(quantities); ++index) {
    std::vector<double>& values = grid.quantities[quantities[index].name];
    for (const GridCell& cell : cells) {
      values.push_back(cell[index].weight > 0 ? cell[index].sum / cell[index].weight
                                              : not_measured);
    }
  }
  // In the mean of hundreds of ranks, the one that the others wait for would not show.
  if (groups.size > 1) {
    std::vector<double>& least = grid.quantities["least_mpi_share"];
    for (const GridCell& cell : cells) least.push_back(cell[0].least);
  }
  return grid;
}

}  // namespace mpitally::analysis
