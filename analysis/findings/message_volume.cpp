// Communication that takes long because of its bytes, and not its number of messages.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings/inquiry.hpp"
#include "analysis/format/quantities.hpp"
#include "collector/store/counts.hpp"

namespace mpitally::analysis {
namespace {

// Sums over ranks, for the calls with large messages and the waits for them.
struct BulkTraffic {
  double seconds = 0;
  double bytes = 0;  // sent and received
  const SiteSummaryRow* heaviest = nullptr;
};

double bytes_moved(const CallTotals& totals) {
  return std::fmax(count_or_nan(totals.bytes_sent), 0.0) +
         std::fmax(count_or_nan(totals.bytes_received), 0.0);
}

double message_bytes(const CallTotals& totals) {
  return static_cast<double>(std::max(totals.bytes_sent, totals.bytes_received)) /
         static_cast<double>(totals.calls);
}

bool has_large_messages(const SiteRow& site, const CallTotals& totals) {
  constexpr double large_bytes = 16e3;  // below this, latency is as much of a call as its bytes are
  return traits(site.kind).moves_messages && message_bytes(totals) >= large_bytes;
}

// A poll is left out: its time is that of asking, whatever is on its way.
bool awaits_requests(const SiteRow& site, const CallTotals& totals) {
  return site.kind == CallKind::wait ||
         (site.kind == CallKind::one_sided && bytes_moved(totals) == 0);
}

bool posts_requests(const SiteRow& site, const CallTotals& totals) {
  return traits(site.kind).moves_messages && !awaits_requests(site, totals) &&
         (site.function.starts_with("MPI_I") || site.function.starts_with("MPI_Start") ||
          site.function.ends_with("_init") || site.kind == CallKind::one_sided);
}

// Which waits are for large messages. A wait completes the requests that its function or its
// region posts. Where neither posts any, as in a wrapper, it completes those that are posted
// where nothing waits.
class RequestPlaces {
 public:
  explicit RequestPlaces(const Profile& profile) : profile_(profile) {
    for (const SiteSummaryRow& row : profile.site_summary) {
      const SiteRow& site = profile.sites[row.site_id];
      if (row.totals.calls <= 0) continue;
      const bool posts = posts_requests(site, row.totals);
      for (Doings* doings : {&callers_[site.caller], &regions_[row.region_id]}) {
        doings->posts |= posts;
        doings->posts_large |= posts && has_large_messages(site, row.totals);
        doings->waits |= traits(site.kind).completes_requests || awaits_requests(site, row.totals);
      }
    }
    callers_[""] = regions_[-1] = {};
    for (const SiteSummaryRow& row : profile.site_summary) {
      const SiteRow& site = profile.sites[row.site_id];
      has_strays_ |= row.totals.calls > 0 && posts_requests(site, row.totals) &&
                     has_large_messages(site, row.totals) && !callers_[site.caller].waits &&
                     !regions_[row.region_id].waits;
    }
  }

  bool awaits_large(const SiteSummaryRow& wait) const {
    const Doings& caller = callers_.at(profile_.sites[wait.site_id].caller);
    const Doings& region = regions_.at(wait.region_id);
    return caller.posts_large || region.posts_large ||
           (has_strays_ && !caller.posts && !region.posts);
  }

 private:
  struct Doings {
    bool posts = false;
    bool posts_large = false;
    bool waits = false;
  };

  const Profile& profile_;
  std::map<std::string_view, Doings> callers_;
  std::map<std::int32_t, Doings> regions_;
  bool has_strays_ = false;
};

BulkTraffic gather_bulk(const Inquiry& inquiry) {
  const Profile& profile = inquiry.profile;
  std::map<std::pair<std::int32_t, std::int32_t>, double> waited;
  for (const Waiting& waiting : inquiry.waiting)
    waited[{waiting.region_id, waiting.site_id}] = waiting.waiting_seconds;
  const RequestPlaces places(profile);
  BulkTraffic traffic;
  for (const SiteSummaryRow& row : profile.site_summary) {
    const SiteRow& site = profile.sites[row.site_id];
    const CallTotals& totals = row.totals;
    if (totals.calls <= 0) continue;
    const double seconds =
        std::fmax(totals.seconds.mean - waited[{row.region_id, row.site_id}], 0.0) * totals.ranks;
    if (has_large_messages(site, totals)) {
      traffic.seconds += seconds;
      traffic.bytes += bytes_moved(totals);
      if (traffic.heaviest == nullptr || totals.bytes_sent > traffic.heaviest->totals.bytes_sent)
        traffic.heaviest = &row;
    } else if (awaits_requests(site, totals) && places.awaits_large(row)) {
      traffic.seconds += seconds;
    }
  }
  return traffic;
}

// Bytes sent and received in a second by one rank. Calls that are slower than this are waiting.
// Between hosts, it is a rank's share of a link of 10 Gb/s.
double slowest_rate(const Inquiry& inquiry) {
  constexpr double within_host = 2e9;
  constexpr double link = 2 * 1.25e9;
  const auto hosts = static_cast<double>(inquiry.profile.hosts.size());
  return hosts > 1 ? std::min(link * hosts / inquiry.ranks, within_host) : within_host;
}

}  // namespace

std::vector<Finding> find_message_volume(const Inquiry& inquiry) {
  if (!inquiry.comparable || inquiry.ranks == 0) return {};
  const BulkTraffic traffic = gather_bulk(inquiry);
  if (traffic.heaviest == nullptr) return {};
  const double explained = traffic.bytes / slowest_rate(inquiry);
  // No more can be saved than the busiest rank spends in MPI, less what others have claimed of
  // that.
  double left = job_efficiency(inquiry.profile).value_or(Efficiency{}).communication_seconds;
  for (const Finding& finding : inquiry.found) {
    if (finding.kind == "late_arrival" || finding.kind == "small_messages" ||
        finding.kind == "slow_network" || finding.kind == "polling")
      left -= finding.saving_seconds;
  }
  const double seconds = std::min(std::min(traffic.seconds, explained) / inquiry.ranks, left);
  // Every job has to move some data, so this is a fault only where it costs a fifth of the run. A
  // rank that waits for a peer without a CPU is not moving any.
  const double least = std::max(inquiry.run_seconds / 5, 2 * inquiry.least_seconds);
  if (explained < traffic.seconds / 2 || seconds - inquiry.most_queued_seconds < least) return {};

  const SiteSummaryRow& call = *traffic.heaviest;
  Finding finding{"message_volume", seconds, callers_of(inquiry, call.totals), call.region_id,
                  call.site_id};
  finding.message =
      fmt::format("The ranks exchange too many bytes: {}{} moves {} a call, and {} a rank in all.",
                  name_call_in_region(inquiry.profile, call.site_id, call.region_id),
                  call.region_id < 0 ? "" : ",", format_bytes(message_bytes(call.totals)),
                  format_bytes(message_bytes(call.totals) * static_cast<double>(call.totals.calls) /
                               call.totals.ranks));
  finding.evidence = {
      fmt::format("A rank sends and receives {} a second while it is in such calls, or waits for "
                  "them: that is bandwidth, and not latency.",
                  format_bytes(traffic.bytes / traffic.seconds)),
      "Without those bytes the job would save at least that time, since packing them is not "
      "counted; with half of them, half as much."};
  finding.advice =
      "Send less: cut the domain so that its faces are small, send only what the neighbour needs, "
      "or exchange less often.";
  return {finding};
}

}  // namespace mpitally::analysis
