#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/findings/inquiry.hpp"
#include "analysis/format/quantities.hpp"

namespace mpitally::analysis {
namespace {

constexpr double small_bytes = 1024;
constexpr double quick_seconds = 100e-6;  // a longer call waits for more than latency
constexpr double least_calls = 1000;      // on each rank that makes them

// The quick calls of one region that move data or complete requests.
struct Chatter {
  double seconds = 0;  // over all ranks
  double small_calls = 0;
  double large_calls = 0;
  const SiteSummaryRow* busiest = nullptr;
};

double bytes_a_call(const CallTotals& totals) {
  return static_cast<double>(std::max(totals.bytes_sent, totals.bytes_received)) / totals.calls;
}

void add_to_chatter(const SiteSummaryRow& row, CallKind kind, double seconds, Chatter& chatter) {
  const CallTotals& totals = row.totals;
  const double bytes = bytes_a_call(totals);
  if (bytes > small_bytes) {
    chatter.large_calls += static_cast<double>(totals.calls);
    return;
  }
  const bool collective = kind == CallKind::collective || kind == CallKind::synchronising;
  if (seconds > quick_seconds * totals.calls || totals.calls < least_calls * totals.ranks ||
      (collective && bytes == 0))
    return;
  chatter.seconds += seconds;
  if (kind == CallKind::wait || bytes == 0) return;
  chatter.small_calls += static_cast<double>(totals.calls);
  if (chatter.busiest == nullptr || totals.calls > chatter.busiest->totals.calls)
    chatter.busiest = &row;
}

std::map<std::int32_t, Chatter> gather_chatter(const Inquiry& inquiry) {
  std::map<std::pair<std::int32_t, std::int32_t>, double> waited;
  for (const Waiting& waiting : inquiry.waiting) {
    if (is_real_waiting(waiting))
      waited[{waiting.region_id, waiting.site_id}] = waiting.waiting_seconds;
  }
  std::map<std::int32_t, Chatter> regions;
  for (const SiteSummaryRow& row : inquiry.profile.site_summary) {
    const CallKind kind = inquiry.profile.sites[row.site_id].kind;
    const bool moves_data = kind == CallKind::point_to_point || kind == CallKind::wait ||
                            kind == CallKind::collective || kind == CallKind::synchronising ||
                            kind == CallKind::one_sided;
    if (!moves_data || row.totals.calls <= 0) continue;
    const double seconds =
        (row.totals.seconds.mean - waited[{row.region_id, row.site_id}]) * row.totals.ranks;
    add_to_chatter(row, kind, seconds, regions[row.region_id]);
  }
  return regions;
}

}  // namespace

std::vector<Finding> find_small_messages(const Inquiry& inquiry) {
  if (!inquiry.comparable || inquiry.ranks == 0) return {};
  // Quick calls add up to a long time also where they wait for a slower rank.
  double waiting = 0;
  for (const Finding& finding : inquiry.found) {
    if (finding.site_id < 0 && (finding.kind == "straggler" || finding.kind == "imbalance"))
      waiting += finding.seconds;
  }
  std::vector<Finding> findings;
  for (const auto& [region_id, chatter] : gather_chatter(inquiry)) {
    const double seconds = chatter.seconds / inquiry.ranks;
    const double running =
        seconds * (1 - std::min(inquiry.most_queued_seconds / inquiry.run_seconds, 0.5));
    if (chatter.busiest == nullptr || chatter.small_calls < 4 * chatter.large_calls ||
        running - waiting < 2 * inquiry.least_seconds)
      continue;
    const CallTotals& totals = chatter.busiest->totals;
    const std::int32_t site_id = chatter.busiest->site_id;
    Finding finding{"small_messages", seconds, callers_of(inquiry, totals), region_id, site_id};
    finding.message = fmt::format(
        "{}{} is called {} times a rank, for {} each time.",
        name_call_in_region(inquiry.profile, site_id, region_id), region_id < 0 ? "" : ",",
        format_count(std::round(static_cast<double>(totals.calls) / totals.ranks)),
        format_bytes(bytes_a_call(totals)));
    finding.evidence.push_back(
        fmt::format("Such calls take {} each, which is latency and not bandwidth.",
                    format_seconds(chatter.seconds / chatter.small_calls)));
    const CallKind kind = inquiry.profile.sites[site_id].kind;
    finding.advice = kind == CallKind::collective || kind == CallKind::synchronising
                         ? "Combine several values in one call, or make the call less often."
                         : "Pack what goes to the same rank into one message.";
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace mpitally::analysis
