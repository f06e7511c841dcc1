#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/inquiry.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/metrics/event_metrics.hpp"

namespace mpitally::analysis {
namespace {

// Server cores can retire four or more instructions a cycle, and ordinary code reaches one.
constexpr double poor_ipc = 0.5;
constexpr double ordinary_ipc = 1;

struct Stretch {
  std::int32_t region_id;
  double seconds;  // these two are means over all ranks
  double useful_seconds;
};

// Adds a finding for what `reported` seconds of inner regions leave, and gives its seconds.
double examine_ipc(const Inquiry& inquiry, const Stretch& stretch, const EventTotals& events,
                   double reported, std::vector<Finding>& findings) {
  const double ipc = events.mean("PAPI_TOT_INS") / events.mean("PAPI_TOT_CYC");
  // Where ranks are much in MPI, the counters describe its polling.
  if (!(ipc > 0 && ipc < poor_ipc) || stretch.useful_seconds < 0.8 * stretch.seconds) return 0;
  // Time off the CPU has no cycles, and no core is slower than this.
  constexpr double slowest_clock = 1e9;
  const double rows = stretch.region_id < 0 ? 1 : inquiry.ranks;
  const double running =
      std::min(stretch.useful_seconds, events.mean("PAPI_TOT_CYC") / rows / slowest_clock);
  const double seconds = running * (1 - ipc / ordinary_ipc) - reported;
  if (!(seconds >= 2 * inquiry.least_seconds)) return 0;

  Finding finding{"low_ipc", seconds, {}, stretch.region_id};
  finding.message = fmt::format("The cores mostly stall{}: {} instructions a cycle.",
                                in_region(inquiry.profile, stretch.region_id), format_ratio(ipc));
  finding.evidence.push_back(fmt::format("At an ordinary 1.0, its {} would take {} less.",
                                         format_seconds(running), format_seconds(seconds)));
  bool misses = false;
  for (const Metric& metric : events.metrics(stretch.seconds)) {
    if (metric.unit != Unit::share || std::isnan(metric.value)) continue;
    finding.evidence.push_back(fmt::format("The {} is {}.", metric.name, format_metric(metric)));
    misses = true;
  }
  finding.advice =
      misses
          ? "Walk arrays in the order in which they are stored, and block loops to fit the cache."
          : "Run with MPITALLY_EVENTS=ipc,cache,branch to see whether memory or branches hold them "
            "up.";
  findings.push_back(std::move(finding));
  return seconds;
}

}  // namespace

std::vector<Finding> find_low_ipc(const Inquiry& inquiry) {
  const Profile& profile = inquiry.profile;
  const auto efficiency = job_efficiency(profile);
  if (!efficiency) return {};
  std::vector<Finding> findings;
  std::vector<double> reported(profile.paths.size() + 1);
  for (auto id = static_cast<std::int32_t>(profile.region_summary.size()); id-- > 0;) {
    const RegionSummaryRow& region = profile.region_summary[id];
    const double weight = static_cast<double>(region.ranks) / inquiry.ranks;
    EventTotals events(profile);
    events.add(profile.region_summary.events(), id);
    reported[id + 1] += examine_ipc(
        inquiry, {id, weight * region.seconds.mean, weight * region.useful_seconds.mean}, events,
        reported[id + 1], findings);
    reported[profile.paths[id].parent_region_id + 1] += reported[id + 1];
  }
  EventTotals events(profile);
  for (const RankRow& rank : profile.ranks) events.add(profile.ranks.events(), rank.rank);
  examine_ipc(inquiry, {-1, efficiency->seconds, efficiency->useful_seconds}, events, reported[0],
              findings);
  return findings;
}

}  // namespace mpitally::analysis
