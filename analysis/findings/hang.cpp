#include <fmt/format.h>

#include <algorithm>

#include "analysis/findings/inquiry.hpp"
#include "analysis/format/quantities.hpp"
#include "analysis/format/safe_text.hpp"
#include "analysis/hang/wait_for.hpp"

namespace mpitally::analysis {
namespace {

std::string describe_gathering(const Inquiry& inquiry, const Gathering& gathering) {
  const Profile& profile = inquiry.profile;
  const ThreadRow& thread = *inquiry.positions[gathering.ranks[0]].thread;
  const CommunicatorRow& communicator = profile.communicators[gathering.communicator_id];
  const std::string name = communicator.name.empty()
                               ? "a communicator of " + counted(communicator.size, "rank")
                               : shortened(communicator.name, 40);
  return fmt::format(
      "{} {} in {}: collective number {} on {}.", capitalised(name_ranks(gathering.ranks)),
      verb(gathering.ranks, "waits", "wait"),
      name_call_in_region(profile, thread.site_id, thread.region_id), gathering.sequence, name);
}

std::string describe_rank(const Inquiry& inquiry, std::int32_t rank) {
  const Profile& profile = inquiry.profile;
  const RankRow& row = profile.ranks[rank];
  const std::string who = capitalised(name_ranks_and_hosts(profile, {rank}));
  if (row.state != RankState::partial)
    return fmt::format("{} {}.", who, describe_ending(profile, row));
  const std::string where = describe_position(profile, inquiry.positions[rank]);
  if (profile.job.seconds - last_reading(row) < stall_seconds)
    return fmt::format("{} is {}.", who, where);
  return fmt::format("{} {} at {}; it was {}.", who, describe_ending(profile, row),
                     format_seconds(last_reading(row)), where);
}

void explain_blockage(const Inquiry& inquiry, const Blockage& blockage, Finding& finding) {
  const Ranks& culprits = blockage.culprits;
  const std::string who = name_ranks_and_hosts(inquiry.profile, culprits);
  const char* deadlock = blockage.certain ? "Deadlock" : "Suspected deadlock";
  switch (blockage.obstacle) {
    case Obstacle::mismatch:
      finding.message =
          fmt::format("Deadlock: {} called a different collective than the other ranks.", who);
      finding.advice =
          "Make every rank call the same collectives in the same order; look for one under a "
          "condition.";
      break;
    case Obstacle::departed:
      finding.message = fmt::format(
          "{}: {} left without making the call that other ranks wait for.", deadlock, who);
      finding.advice =
          fmt::format("Find the branch on which {} skipped that call.", name_ranks(culprits));
      break;
    case Obstacle::silent:
      finding.message = fmt::format(
          "Stalled: the other ranks probably wait for {}, from which no data arrives.", who);
      finding.advice = "Check that the host is up and reachable.";
      break;
    case Obstacle::elsewhere:
      finding.message = fmt::format(
          "Stalled: the other ranks wait for {}, which {} outside MPI, in a long computation or an "
          "endless loop.",
          who, verb(culprits, "is", "are"));
      finding.advice =
          inquiry.profile.job.live
              ? fmt::format("If that should not take so long, look with gdb -p {} on {}.",
                            inquiry.profile.ranks[culprits[0]].pid,
                            name_hosts(inquiry.profile, {culprits[0]}))
              : "If that should not take so long, check the loops that follow the last call there.";
      break;
    case Obstacle::cycle:
      finding.message = fmt::format("{}: {} {} in a cycle of messages.", deadlock, who,
                                    verb(culprits, "waits for itself", "wait for each other"));
      finding.advice =
          "Check peers and tags; then use MPI_Sendrecv, or post receives with MPI_Irecv before "
          "sending.";
      break;
    case Obstacle::absent:
      finding.message = fmt::format("{}: {} never entered the collective in which the others wait.",
                                    deadlock, who);
      finding.advice = fmt::format("Find why {} took another path; the call {} in has no partner.",
                                   name_ranks(culprits), verb(culprits, "it is", "they are"));
      break;
    default:
      finding.message =
          blockage.wildcard
              ? "Suspected deadlock: every rank waits in MPI, some for a message from any rank."
              : "Stalled: every rank waits in MPI, but none is seen to be missing.";
      finding.advice = blockage.wildcard
                           ? "Find the rank that should have sent that message."
                           : "If the calls move much data they may only be slow; otherwise check "
                             "their roots, counts and communicators, and the network.";
  }
}

}  // namespace

std::vector<Finding> find_hang(const Inquiry& inquiry) {
  constexpr std::size_t most_described = 3;
  // People kill a job that prints nothing sooner than we would call it stalled.
  constexpr double patience_with_the_dead = 2;
  Blockage blockage = find_blockage(inquiry.profile, inquiry.positions, stall_seconds);
  if (blockage.stuck.empty() && !inquiry.profile.job.live)
    blockage = find_blockage(inquiry.profile, inquiry.positions, patience_with_the_dead);
  // While any rank makes progress, only a proof will do.
  if (blockage.stuck.empty() || (inquiry.outcome.stalled_seconds == 0 && !blockage.certain))
    return {};

  Finding finding{"hang", inquiry.outcome.stalled_seconds, blockage.culprits};
  if (finding.seconds == 0) {
    for (const std::int32_t rank : blockage.stuck)
      finding.seconds = std::max(finding.seconds, inquiry.positions[rank].idle_seconds);
  }
  explain_blockage(inquiry, blockage, finding);
  if (blockage.gathering)
    finding.evidence.push_back(describe_gathering(inquiry, *blockage.gathering));
  Ranks described =
      blockage.culprits.empty() && !blockage.gathering ? blockage.stuck : blockage.culprits;
  described.resize(std::min(described.size(), most_described));
  for (const std::int32_t rank : described)
    finding.evidence.push_back(describe_rank(inquiry, rank));

  if (const ThreadRow* thread =
          inquiry.positions[described.empty() ? blockage.stuck[0] : described[0]].thread) {
    finding.region_id = thread->region_id;
    finding.site_id = thread->site_id;
  }
  return {finding};
}

}  // namespace mpitally::analysis
