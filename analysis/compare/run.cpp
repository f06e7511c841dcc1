#include "analysis/compare/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

#include "analysis/format/names.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/format/safe_text.hpp"
#include "analysis/metrics/efficiency.hpp"
#include "collector/store/counts.hpp"

namespace mpitally::analysis {
namespace {

std::string listed_values(const std::set<std::string>& values) {
  return values.empty() ? "unknown" : name_some({values.begin(), values.end()});
}

std::map<std::string, std::string> traits_of(const Profile& profile) {
  std::set<std::string> cpus;
  for (const HostRow& host : profile.hosts) cpus.insert(host.cpu);
  // Not the busy threads, whose number changes with the load from one run to the next.
  std::int32_t threads = -1;
  for (const RankRow& rank : profile.ranks) threads = std::max(threads, rank.threads);
  std::string openmp_threads = "unset";
  for (const VariableRow& variable : profile.environment) {
    if (variable.name == "OMP_NUM_THREADS") openmp_threads = variable.value;
  }
  const Job& job = profile.job;
  std::map<std::string, std::string> traits{
      {"ranks", std::to_string(job.ranks)},
      {"hosts", std::to_string(profile.hosts.size())},
      {"OMP_NUM_THREADS", openmp_threads},
      {"CPU", listed_values(cpus)},
      {"MPI", job.mpi_library.empty() ? "none" : job.mpi_library},
      {"program", file_name(job.program)}};
  // A run that ended before its first snapshot was not looked at while all its threads lived.
  if (threads >= 0 && job.seconds > 2 * job.snapshot_seconds)
    traits["threads"] = std::to_string(threads);
  return traits;
}

// A program that gives up early may well call MPI_Finalize first.
std::string failure_in(const Profile& profile) {
  for (const RankRow& rank : profile.ranks) {
    if (rank.ending == Ending::exited && rank.exit_code > 0) {
      return fmt::format("rank {} exited with code {}", rank.rank, rank.exit_code);
    }
  }
  return "";
}

void add_regions(const Profile& profile, Run& run) {
  std::vector<double> bytes(profile.paths.size(), run.mpi_measured ? 0 : not_measured);
  for (const SiteSummaryRow& site : profile.site_summary) {
    if (site.region_id >= 0) bytes[site.region_id] += count_or_nan(site.totals.bytes_sent);
  }
  // Backwards, so that children come before their parents.
  for (std::size_t id = profile.paths.size(); id-- > 0;) {
    const PathRow& path = profile.paths[id];
    const RegionSummaryRow& region = profile.region_summary[id];
    if (path.parent_region_id >= 0) bytes[path.parent_region_id] += bytes[id];
    if (region.ranks == 0) continue;
    run.parts[{Part::region, path.path}] = {region.seconds.max, count_or_nan(region.calls),
                                            bytes[id]};
  }
}

void add_calls(const Profile& profile, double measured_ranks, Run& run) {
  for (const MpiSummaryRow& row : profile.mpi_summary) {
    if (is_outside_the_run(row.kind)) continue;
    const CallTotals& totals = row.totals;
    run.parts[{Part::call, row.function}] = {
        totals.seconds.mean * totals.ranks / measured_ranks,
        count_or_nan(totals.calls) - count_or_nan(totals.failed_polls),
        count_or_nan(totals.bytes_sent)};
  }
}

// MPI's own functions are left out, since their time is that of the calls over again.
void add_functions(const Profile& profile, Run& run) {
  for (const FunctionSummaryRow& row : profile.function_summary) {
    const SymbolRow& symbol = profile.symbols[row.function_id];
    if (std::isnan(row.seconds.mean)) continue;
    run.sampled = true;
    if (symbol.category == CodeCategory::mpi) continue;
    run.parts[{Part::function, symbol.function}].seconds += row.seconds.mean;
  }
}

}  // namespace

const char* name_of(Part::Kind kind) {
  return kind == Part::region ? "region" : kind == Part::call ? "call" : "function";
}

PartCost Run::cost_of(const Part& part) const {
  const auto found = parts.find(part);
  return found == parts.end() ? PartCost{} : found->second;
}

Run measure_run(const Profile& profile, const std::string& file) {
  double seconds = 0;
  double timed_ranks = 0;
  for (const RankRow& rank : profile.ranks) {
    if (!(rank.run_seconds > 0) || std::isinf(rank.run_seconds)) continue;
    seconds = std::max(seconds, rank.run_seconds);
    ++timed_ranks;
  }
  if (timed_ranks == 0) throw std::runtime_error(file + ": no rank ran far enough to be timed");

  const Job& job = profile.job;
  Run run{.file = file,
          .job = fmt::format("{} {} {}", job.id, job.started, seconds),
          .ranks = job.ranks,
          .hosts = static_cast<std::int32_t>(profile.hosts.size()),
          .traits = traits_of(profile),
          .seconds = seconds,
          .failure = failure_in(profile)};
  run.complete = job.complete && run.failure.empty();
  if (const std::optional<Efficiency> efficiency = job_efficiency(profile)) {
    run.load_balance = efficiency->load_balance;
    run.communication = efficiency->communication;
    run.useful_seconds = efficiency->useful_seconds;
  } else {
    run.mpi_measured = false;
  }
  add_regions(profile, run);
  add_calls(profile, timed_ranks, run);
  add_functions(profile, run);
  return run;
}

void drop_repeated_runs(std::vector<Run>& runs, std::vector<std::string>& warnings) {
  std::set<std::string> seen;
  std::vector<Run> kept;
  for (Run& run : runs) {
    if (seen.insert(run.job).second) {
      kept.push_back(std::move(run));
    } else {
      warnings.push_back(run.file + " is a run that was already given, and counts once.");
    }
  }
  runs = std::move(kept);
}

void warn_of_unlike_runs(std::span<const Run> runs, const std::vector<std::string>& expected,
                         std::vector<std::string>& warnings) {
  std::map<std::string, std::map<std::string, std::vector<std::string>>> files_by_trait;
  for (const Run& run : runs) {
    if (!run.complete) {
      warnings.push_back(
          fmt::format("{} is incomplete{}, so its times are not those of a whole run.", run.file,
                      run.failure.empty() ? "" : " (" + run.failure + ")"));
    }
    for (const auto& [trait, value] : run.traits) files_by_trait[trait][value].push_back(run.file);
  }
  for (const auto& [trait, files_by_value] : files_by_trait) {
    const bool is_expected = std::find(expected.begin(), expected.end(), trait) != expected.end();
    if (files_by_value.size() < 2 || is_expected) continue;
    std::string text;
    for (const auto& [value, files] : files_by_value) {
      text += fmt::format("{}{} in {}", text.empty() ? "" : "; ", shortened(value, 60),
                          name_some(files, 2));
    }
    warnings.push_back(fmt::format("The runs differ in {}: {}.", trait, text));
  }
}

std::vector<Part> parts_of(std::span<const Run> runs) {
  const bool sampled =
      std::all_of(runs.begin(), runs.end(), [](const Run& run) { return run.sampled; });
  const bool mpi_measured =
      std::all_of(runs.begin(), runs.end(), [](const Run& run) { return run.mpi_measured; });
  std::set<Part> parts;
  for (const Run& run : runs) {
    for (const auto& entry : run.parts) {
      const Part::Kind kind = entry.first.kind;
      if (kind == Part::region || (kind == Part::call ? mpi_measured : sampled))
        parts.insert(entry.first);
    }
  }
  return {parts.begin(), parts.end()};
}

}  // namespace mpitally::analysis
