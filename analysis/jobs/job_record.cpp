#include "analysis/jobs/job_record.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/utf.hpp>
#include <cmath>
#include <map>
#include <set>
#include <stdexcept>
#include <tuple>

#include "analysis/account/job_account.hpp"
#include "analysis/findings/inquiry.hpp"
#include "analysis/jobs/median.hpp"
#include "analysis/metrics/thread_efficiency.hpp"
#include "collector/store/valid_text.hpp"

namespace mpitally::analysis::jobs {
namespace {

std::string brief(std::string_view text) {
  constexpr std::size_t most_bytes = 240;
  if (text.size() <= most_bytes) return valid_text(text);
  std::size_t end = most_bytes;
  while (end > 0 && boost::locale::utf::utf_traits<char>::is_trail(text[end])) --end;
  return valid_text(text.substr(0, end)) + "...";
}

// One absurd file would otherwise outweigh all the rest in every sum.
void check_times(const JobRecord& job) {
  constexpr double year = 365 * 86400.0;
  if (!(job.seconds >= 0 && job.seconds < 2 * year))
    throw std::runtime_error("it is damaged: the job's length is not between 0 and 2 years");
  if (!(job.started >= 0 && job.started < 200 * year))
    throw std::runtime_error("it is damaged: the job's start is not a date");
}

std::int64_t cores_of_rank(const Profile& profile, std::int32_t rank, Scrutiny scrutiny) {
  constexpr std::int32_t most_cores = 1 << 12;
  if (scrutiny == Scrutiny::outline)
    return std::clamp(profile.ranks[rank].busy_threads, 1, most_cores);
  const ThreadSummaryRow* threads = threads_of(profile, rank);
  // In a brief run, the MPI's own threads pass for workers. The job may go on for hours after it.
  if (threads == nullptr || (!threads->openmp && profile.ranks[rank].run_seconds < 1)) return 1;
  return std::clamp(cores_of(*threads), 1, most_cores);
}

// Threads beyond the ranks' CPUs take none further.
std::int64_t cores_on_host(const Profile& profile, const Ranks& ranks, Scrutiny scrutiny) {
  std::int64_t cores = 0;
  std::set<int> cpus;
  for (const std::int32_t rank : ranks) cores += cores_of_rank(profile, rank, scrutiny);
  if (cores == std::ssize(ranks)) return cores;
  for (const std::int32_t rank : ranks) {
    const std::vector<int> own = parse_cpus(profile.ranks[rank].affinity);
    if (own.empty()) return cores;
    cpus.insert(own.begin(), own.end());
  }
  return std::clamp<std::int64_t>(std::ssize(cpus), std::ssize(ranks), cores);
}

std::string ending_of(const Inquiry& inquiry) {
  const Profile& profile = inquiry.profile;
  // A hang is found first, and a rank's death after it is mostly its consequence.
  if (std::ranges::count(inquiry.found, "hang", &Finding::kind) != 0) return "hang";
  if (profile.job.live) return "running";
  if (!inquiry.found.empty() && is_failure(inquiry.found[0])) return inquiry.found[0].kind;
  if (profile.job.complete) {
    const bool has_failed = std::ranges::any_of(
        profile.ranks, [](const RankRow& rank) { return rank.exit_code > 0 || rank.signal > 0; });
    return has_failed ? "failed" : "finished";
  }
  const bool was_signalled = std::ranges::any_of(profile.ranks, [](const RankRow& rank) {
    return rank.state == RankState::partial && rank.ending == Ending::signaled;
  });
  const bool none_finished =
      inquiry.outcome.complete_ranks == 0 && inquiry.outcome.partial_ranks > 0;
  return was_signalled || none_finished ? "killed" : "unknown";
}

void assess_loss(const Inquiry& inquiry, Scrutiny scrutiny, JobRecord& job) {
  std::map<std::string, double> losses;
  for (const Finding& finding : inquiry.found) {
    if (finding.kind == "hang") job.stalled_seconds = std::fmin(finding.seconds, job.seconds);
    const double seconds = is_failure(finding) ? finding.seconds : finding.saving_seconds;
    if (seconds > 0) losses[finding.kind] += seconds;
  }
  const bool ran_out =
      job.is_live || job.ending == "finished" || job.ending == "failed" || job.ending == "unknown";
  if (!ran_out) losses = {{job.ending, job.seconds}};
  if (losses.empty() && (std::isnan(job.parallel) || scrutiny == Scrutiny::outline)) return;
  job.cause = "none";
  job.lost_seconds = 0;
  // Two causes may waste the same seconds, so their savings do not add up.
  for (const auto& [kind, seconds] : losses) {
    if (seconds < job.lost_seconds) continue;
    job.lost_seconds = seconds;
    job.cause = kind;
  }
  job.lost_seconds = std::min(job.lost_seconds, job.seconds);
}

// `alike` holds each host's time outside MPI, and its part.
void compare_hosts(std::vector<std::pair<double, HostPart*>> alike, double run_seconds) {
  if (alike.size() < 2) return;
  std::ranges::sort(alike, {}, [](const auto& each) { return each.first; });
  const std::size_t others = alike.size() - 1;
  for (std::size_t index = 0; index < alike.size(); ++index) {
    const auto other = [&](std::size_t at) { return alike[at < index ? at : at + 1].first; };
    const double usual = (other((others - 1) / 2) + other(others / 2)) / 2;
    // Where ranks do little but communicate, the ratio is noise.
    if (usual < run_seconds / 10) continue;
    alike[index].second->slowness = alike[index].first / usual;
    alike[index].second->delay_seconds = std::max(alike[index].first - other(others - 1), 0.0);
  }
}

std::vector<HostPart> list_hosts(const Inquiry& inquiry, Scrutiny scrutiny) {
  const Profile& profile = inquiry.profile;
  std::vector<const HostView*> views;
  for (const HostView& view : inquiry.hosts) {
    if (!view.ranks.empty()) views.push_back(&view);
  }
  std::ranges::sort(views, {}, [](const HostView* view) { return view->ranks[0]; });
  std::vector<HostPart> parts(views.size());
  using HostKind = std::tuple<std::string_view, std::string_view, std::size_t>;
  std::map<HostKind, std::vector<std::pair<double, HostPart*>>> kinds;
  for (std::size_t index = 0; index < views.size(); ++index) {
    const HostView& view = *views[index];
    parts[index].name = brief(view.host->name);
    parts[index].cores = cores_on_host(profile, view.ranks, scrutiny);
    std::vector<double> useful;
    for (const std::int32_t rank : view.ranks) {
      if (const double seconds = useful_seconds(profile.ranks[rank]); seconds > 0)
        useful.push_back(seconds);
    }
    if (useful.size() < view.ranks.size()) continue;
    kinds[{view.host->cpu, profile.ranks[view.ranks[0]].program, view.ranks.size()}].emplace_back(
        median(std::move(useful)), &parts[index]);
  }
  if (!inquiry.comparable || !inquiry.cut_short.empty()) return parts;
  for (auto& kind : kinds) compare_hosts(std::move(kind.second), inquiry.run_seconds);
  return parts;
}

std::vector<std::string> list_software(const Profile& profile) {
  std::set<std::string> found;
  const auto add = [&](const char* kind, std::string_view name) {
    constexpr std::size_t most = 200;
    if (!name.empty() && found.size() < most) found.insert(kind + brief(name));
  };
  const std::string_view mpi = profile.job.mpi_library;
  add("MPI ", mpi.substr(0, mpi.find_first_of(",\n")));
  for (const HostRow& host : profile.hosts) add("kernel ", host.kernel);
  for (const VariableRow& variable : profile.environment) {
    if (variable.name != "LOADEDMODULES") continue;
    for (std::string_view rest = variable.value; !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find(':'));
      add("module ", name);
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    }
  }
  for (const SymbolRow& symbol : profile.symbols) {
    if (symbol.module.starts_with('/')) add("library ", symbol.module);
  }
  return {found.begin(), found.end()};
}

// Without the program's path, which a new version changes, and the batch job's number, after which
// scripts name their logs. A short one could be any other number.
std::uint64_t hash_workload(const Profile& profile) {
  const std::string& command = profile.job.command;
  std::string text = command.substr(std::min(command.find(' '), command.size()));
  if (const std::string batch_job = job_and_step(profile.job.id).first; batch_job.size() >= 4)
    boost::replace_all(text, batch_job, "*");
  std::set<std::string_view> processors;
  for (const HostRow& host : profile.hosts) processors.insert(host.cpu);
  for (const std::string_view processor : processors) text.append("\n").append(processor);
  return std::hash<std::string>()(text);
}

}  // namespace

std::pair<std::string, std::string> job_and_step(const std::string& id) {
  const std::size_t dot = id.find_last_not_of("0123456789");
  if (dot == id.npos || id[dot] != '.') return {id, ""};
  return {id.substr(0, dot), id.substr(dot + 1)};
}

JobRecord record_job(const Profile& profile, Scrutiny scrutiny) {
  JobRecord job{.id = brief(profile.job.id),
                .program = brief(file_name(profile.job.program)),
                .command = brief(profile.job.command),
                .workload = hash_workload(profile),
                .started = profile.job.started,
                .seconds = elapsed_seconds(profile),
                .ranks = profile.job.ranks,
                .is_live = profile.job.live};
  check_times(job);
  Inquiry inquiry(profile, scrutiny == Scrutiny::critical_path);
  (scrutiny == Scrutiny::outline ? detect_failures : run_detectors)(inquiry);
  job.hosts = list_hosts(inquiry, scrutiny);
  for (const HostPart& host : job.hosts) job.cores += host.cores;
  for (const RankRow& rank : profile.ranks) {
    // A missing rank may be in another piece of the job, and is counted there.
    if (rank.host_id < 0 && rank.state != RankState::missing)
      job.cores += cores_of_rank(profile, rank.rank, scrutiny);
    job.bytes_sent += std::max(static_cast<double>(rank.bytes_sent), 0.0);
  }
  if (inquiry.run_seconds > 0) job.run_seconds = std::min(inquiry.run_seconds, job.seconds);
  job.status = inquiry.outcome.status;
  job.ending = ending_of(inquiry);
  if (const auto efficiency = job_efficiency(profile)) {
    job.parallel = efficiency->parallel;
    job.load_balance = efficiency->load_balance;
    job.communication = efficiency->communication;
  }
  const auto threads = scrutiny != Scrutiny::outline ? thread_efficiency(profile) : std::nullopt;
  if (threads) job.hybrid = threads->hybrid;
  assess_loss(inquiry, scrutiny, job);
  job.software = list_software(profile);
  return job;
}

}  // namespace mpitally::analysis::jobs
