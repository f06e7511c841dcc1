// All that a report says, as values. Renderers only format it. Names are as the profile has them,
// so a renderer must make them safe for its medium; a double that was not measured is NaN.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/findings/finding.hpp"
#include "analysis/hang/outcome.hpp"
#include "analysis/metrics/efficiency.hpp"
#include "analysis/metrics/event_metrics.hpp"
#include "analysis/metrics/waiting.hpp"
#include "analysis/report/hot_functions.hpp"
#include "collector/store/profile.hpp"

namespace mpitally::analysis {

// What the tables hold. Efficiency and findings always concern the whole job.
struct ReportOptions {
  std::string region;      // a path or a name: only it and what it contains
  std::int32_t rank = -1;  // only this rank's values, for which the large tables are read
  std::string sort = "time";
  std::size_t top = 0;  // the most rows in a table, or 0 for all
};

// The values of ReportOptions::sort.
std::vector<std::string> sort_keys();

// The first rows of a table.
template <class Line>
struct Listing {
  std::vector<Line> lines;
  std::size_t omitted = 0;

  void keep_first(std::size_t count) {
    if (count == 0 || lines.size() <= count) return;
    omitted += lines.size() - count;
    lines.resize(count);
  }
};

struct RegionLine {
  PathRow path;
  RegionSummaryRow summary;
  std::optional<Efficiency> efficiency;
  std::vector<Metric> metrics;  // over all ranks; as Report::metrics names them
  std::size_t precedence = 0;   // 0 for the line to be left out last; a parent's is the lower
};

// An MPI function, or one call of it in one region.
struct CallLine {
  std::string function;
  std::int32_t region_id = -1;
  std::int32_t site_id = -1;
  std::string path;
  std::string site;
  CallTotals totals;
  double share = not_measured;  // of the time of all ranks between MPI_Init and MPI_Finalize
  std::string short_site;
};

struct WaitingLine {
  Waiting waiting;
  std::string function;
  std::string path;
  std::string site;
  Ranks late_ranks;  // those that were last much more often than the rest, if that can be told
  std::string short_site;
};

struct RankLine {
  RankRow rank;
  std::string host;
  double useful_seconds = not_measured;
  std::string position;  // empty once it has finished
};

// Time that the efficiencies leave out, on the rank that had most.
struct Overheads {
  double startup_seconds = not_measured;
  double shutdown_seconds = not_measured;
  double profiler_seconds = not_measured;  // an estimate
  double profiler_share = not_measured;
};

// What the reader should know to judge the numbers.
struct Caveat {
  std::string kind;  // a NoteRow's, or not_measured, estimate, threads, contention, polling...
  std::string text;
};

struct Report {
  ReportOptions options;
  Job job;
  std::vector<HostRow> hosts;
  std::vector<EventRow> events;
  Outcome outcome;

  std::optional<Efficiency> efficiency;
  std::vector<IntervalEfficiency> intervals;
  Overheads overheads;
  std::string verdict;            // one sentence
  std::vector<Finding> findings;  // costliest first

  Listing<RegionLine> regions;  // depth first
  Listing<CallLine> mpi_functions;
  Listing<CallLine> mpi_calls;  // without MPI_Init and MPI_Finalize
  Listing<WaitingLine> waiting;
  Listing<RankLine> ranks;      // most time outside MPI first, and at most 1,000
  std::vector<Metric> metrics;  // over all threads of the chosen ranks
  HotFunctions hot;
  std::vector<Caveat> caveats;
};

// Throws std::runtime_error if the options name a region or a rank that the job does not have.
Report make_report(const Profile& profile, const ReportOptions& options = {});

}  // namespace mpitally::analysis
