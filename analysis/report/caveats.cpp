#include "analysis/report/caveats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/account/account_words.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/format/safe_text.hpp"

namespace mpitally::analysis {
namespace {

using Caveats = std::vector<Caveat>;

std::string as_sentence(const std::string& text) {
  return text.ends_with('.') ? text : text + '.';
}

void add_completeness(const Inquiry& inquiry, Caveats& caveats) {
  const Job& job = inquiry.profile.job;
  if (inquiry.outcome.missing_ranks > 0) {
    caveats.push_back({"missing", fmt::format("All figures leave out the {} without data.",
                                              counted(inquiry.outcome.missing_ranks, "rank"))});
  }
  if (!inquiry.cut_short.empty()) {
    caveats.push_back(
        {"missing",
         fmt::format("The efficiency and the findings leave out {}, whose data ends early.",
                     name_ranks(inquiry.cut_short))});
  }
  if (is_paused_unevenly(inquiry.profile)) {
    caveats.push_back(
        {"paused", "Ranks recorded different parts of the run, so they are not compared."});
  } else if (!inquiry.comparable && inquiry.ranks > 1) {
    caveats.push_back(
        {"partial",
         job.live ? "Ranks are not compared while all wait, or while their readings differ in age."
                  : "A stall or an early end distorts the efficiency and the ranks' times, so they "
                    "were not searched for other faults."});
  }
  const auto unread = [](const RankRow& rank) {
    return rank.state == RankState::partial && rank.ending == Ending::unknown;
  };
  if (!job.live && job.snapshot_seconds > 0 &&
      std::any_of(inquiry.profile.ranks.begin(), inquiry.profile.ranks.end(), unread)) {
    caveats.push_back(
        {"partial", fmt::format("A collector was lost, and with it up to the last {} of its ranks.",
                                format_seconds(job.snapshot_seconds))});
  }
}

void add_disturbances(const Inquiry& inquiry, Caveats& caveats) {
  if (inquiry.comparable && inquiry.most_queued_seconds >= inquiry.least_seconds) {
    caveats.push_back({"contention", fmt::format("Waiting for a CPU held ranks up for as much as "
                                                 "{} of the run. That lengthens their times, "
                                                 "and no rank is blamed for what it could explain.",
                                                 format_seconds(inquiry.most_queued_seconds))});
  }
  const auto& threads = inquiry.profile.threads;
  const auto listener = std::find_if(threads.begin(), threads.end(),
                                     [](const ThreadRow& thread) { return thread.listener; });
  if (listener != threads.end()) {
    caveats.push_back({"listener", fmt::format("Threads that only wait for messages while others "
                                               "work, such as thread {} of rank {}, are "
                                               "in the MPI tables but not in the efficiency.",
                                               listener->thread, listener->rank)});
  }
  double polling = 0;
  double paused = 0;
  for (const RankRow& rank : inquiry.profile.ranks) {
    polling = std::fmax(polling, rank.failed_poll_seconds);
    paused = std::fmax(paused, rank.paused_seconds);
  }
  if (polling >= inquiry.least_seconds) {
    caveats.push_back(
        {"polling",
         "The time between failed polls counts as useful, so the true efficiency is lower."});
  }
  if (paused > 0) {
    caveats.push_back(
        {"paused", fmt::format("MPI_Pcontrol switched recording off for up to {}. The "
                               "job's efficiency leaves that out; regions do not.",
                               format_seconds(paused))});
  }
}

// Without samples, any second thread may be OpenMP's.
bool may_use_openmp(const Profile& profile, const Report& report) {
  if (profile.sampling.row_count() == 0 && report.threads && report.threads->most_threads > 1)
    return true;
  return std::ranges::count(profile.symbols.rows(), CodeCategory::openmp, &SymbolRow::category) > 0;
}

void add_gaps_in_account(const Profile& profile, const Report& report, Caveats& caveats) {
  if (!report.time) return;
  if (profile.time.row_count() == 0) {
    caveats.push_back({"account",
                       "This profile has no time account of its threads. Plain I/O, OpenMP, the "
                       "kernel, sleep and waiting for a CPU all count as computing, and the time "
                       "before MPI_Init is not known."});
    return;
  }
  std::vector<std::string> missing;
  for (const Activity activity : activities) {
    if (report.time->measures(activity) || activity == Activity::gpu) continue;
    if (activity != Activity::openmp || may_use_openmp(profile, report))
      missing.emplace_back(activity_phrase(activity));
  }
  if (missing.empty()) return;
  caveats.push_back(
      {"account",
       fmt::format("The time {} was not measured, and lies in the other parts of the account.",
                   name_some(missing, missing.size()))});
}

void add_missing_names(const UserCode& code, Caveats& caveats) {
  constexpr double least_share = 0.05;
  const auto unnamed = std::ranges::find_if(code.functions, [](const ChargedFunction& function) {
    return function.time.share >= least_share &&
           function.code.name.find("+0x") != std::string::npos;
  });
  if (unnamed == code.functions.end()) return;
  caveats.push_back(
      {"symbols", fmt::format("{} is an offset in a file whose symbols were not found. For names, "
                              "profile a build that is not stripped, or install its debug package.",
                              shortened(unnamed->code.name, 80))});
}

void add_event_reasons(const Profile& profile, Caveats& caveats) {
  std::map<std::pair<bool, std::string>, std::vector<std::string>> by_reason;
  for (const EventRow& event : profile.events) {
    if (event.measured && event.reason.empty()) continue;
    by_reason[{event.measured, event.reason}].push_back(shortened(event.name, 60));
  }
  for (const auto& [key, names] : by_reason) {
    const std::string reason =
        as_sentence(key.second.empty() ? "no reason was recorded" : key.second);
    const std::string events = name_some(names, names.size());
    caveats.push_back(
        key.first ? Caveat{"events", fmt::format("{}: {}", events, reason)}
                  : Caveat{"not_measured", fmt::format("Not measured: {}: {}", events, reason)});
  }
}

void add_event_scope(const Report& report, Caveats& caveats) {
  double least_coverage = 1;
  const auto cover = [&](const std::vector<Metric>& metrics) {
    for (const Metric& metric : metrics) {
      if (is_estimate(metric)) least_coverage = std::min(least_coverage, metric.coverage);
    }
  };
  cover(report.metrics);
  std::int32_t threads = 1;
  bool main_only = true;
  for (const RegionLine& line : report.regions.lines) {
    cover(line.metrics);
    threads = std::max(threads, line.summary.threads);
    main_only = main_only && line.summary.main_thread_only;
  }
  if (least_coverage < 1) {
    caveats.push_back(
        {"estimate", fmt::format("~ marks an estimate: its event was counted for only a part of "
                                 "the time or of the ranks (at least {}).",
                                 format_percent(least_coverage))});
  }
  std::vector<std::string> sentences;
  if (!report.metrics.empty()) {
    sentences.push_back(fmt::format("Event totals cover all threads{}.",
                                    report.job.mpi_library.empty() ? "" : ", and MPI's polling"));
  }
  if (!report.regions.lines.empty()) {
    sentences.push_back(
        main_only ? "Regions cover the main thread only."
                  : fmt::format("Regions cover the threads that work in them (up to {} a rank): "
                                "times are those of a rank's longest, calls and events are sums.",
                                threads));
  }
  if (sentences.size() == 2) sentences[0] += " " + sentences[1];
  if (!sentences.empty()) caveats.push_back({"threads", sentences[0]});
}

}  // namespace

std::vector<Caveat> list_caveats(const Inquiry& inquiry, const Report& report) {
  const Profile& profile = inquiry.profile;
  Caveats caveats;
  add_completeness(inquiry, caveats);
  add_disturbances(inquiry, caveats);
  add_gaps_in_account(profile, report, caveats);
  for (const NoteRow& note : profile.notes) {
    if (note.kind == "thread_stacks" && profile.job.complete) continue;
    const std::string whose =
        note.ranks <= 0 || note.first_rank < 0 || note.ranks == profile.job.ranks ? ""
        : note.ranks == 1
            ? fmt::format(" (rank {})", note.first_rank)
            : fmt::format(" (rank {} and {} more)", note.first_rank, std::int64_t{note.ranks} - 1);
    caveats.push_back({note.kind, as_sentence(note.text) + whose});
  }
  add_missing_names(report.code, caveats);
  add_event_reasons(profile, caveats);
  add_event_scope(report, caveats);
  if (profile.ranks.size() == 1 && !profile.job.mpi_library.empty()) {
    caveats.push_back({"one_rank", "With one rank there is no balance or waiting to measure."});
  }
  if (profile.paths.empty()) {
    caveats.push_back(
        {"no_regions",
         "The program marks no regions; mpitally_region_begin would tie losses to its phases."});
  }
  return caveats;
}

}  // namespace mpitally::analysis
