#include "analysis/hang/last_stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/format/quantities.hpp"
#include "analysis/format/safe_text.hpp"

namespace mpitally::analysis {
namespace {

bool ends_the_rank(const ThreadStackRow& row) {
  return row.state == "crashed" || row.state == "exiting";
}

// A stack without what would only tell ranks apart by chance: how a thread starts, and where it is
// within the library that it runs in.
struct Outline {
  std::vector<std::string> frames;
  std::int32_t moving_frame = -1;  // the innermost, if its line changes as it runs
};

Outline outline_of(const Stacks& stacks, const ThreadStackRow& row, std::string_view mpi_call) {
  std::vector<std::int32_t> all = stacks.frames_of(row.stack_id);
  const bool has_crashed = row.state == "crashed";
  const auto is_own = [&](std::int32_t id) { return stacks.code(id).kind == CodeKind::user; };
  const std::int32_t own = own_frame(stacks, row.stack_id);
  // Our probes stand between the program and the calls that it made. Unless the inside of MPI is
  // shown, as on the way to a callback, a wrapper marks where that begins.
  std::erase_if(all, [&](std::int32_t id) {
    return id != row.stack_id && is_of_mpitally(stacks.code(id).module) &&
           (has_crashed || stacks.code(id).kind != CodeKind::mpi || (id < own && is_own(own)));
  });
  const auto is_mpi = [&](std::int32_t id) { return stacks.code(id).kind == CodeKind::mpi; };
  const bool has_own = std::ranges::any_of(all, is_own);
  const auto first = has_own ? std::ranges::find_if(all, is_own) : all.begin();
  const auto past_own = std::find_if(all.rbegin(), all.rend(), is_own).base();
  const auto mpi = has_crashed ? all.end() : std::find_if(past_own, all.end(), is_mpi);
  const bool moves = row.source == "sample";

  Outline outline;
  if (first != all.begin() && stacks.code(all.front()).kind == CodeKind::unknown)
    outline.frames.push_back(stacks.name_frame(all.front()));
  const auto end = mpi != all.end()                            ? past_own
                   : moves && has_own && past_own != all.end() ? past_own + 1
                                                               : all.end();
  for (auto id = first; id != end; ++id) {
    const Code& code = stacks.code(*id);
    const bool is_library =
        !is_own(*id) && !code.module.ends_with(".py") && code.name.find("+0x") == std::string::npos;
    outline.frames.push_back(is_library ? stacks.name_library(*id) : stacks.name_frame(*id));
  }
  if (mpi != all.end()) {
    const auto named = std::find_if(
        mpi, all.end(), [&](std::int32_t id) { return stacks.code(id).name.starts_with("MPI_"); });
    outline.frames.push_back(named != all.end() ? stacks.name_library(*named)
                             : mpi_call.empty() ? stacks.name_library(*mpi)
                                                : std::string(mpi_call));
  } else if (row.source == "call_path") {
    outline.frames.emplace_back(mpi_call);
  } else if (moves && has_own && past_own == all.end() && !stacks.line_of(all.back()).empty()) {
    outline.moving_frame = all.back();
  }
  return outline;
}

std::string_view mpi_call_of(const Profile& profile, const Position& position,
                             std::int32_t number) {
  const auto thread = std::ranges::find(position.threads, number, &ThreadRow::thread);
  if (thread == position.threads.end() || thread->site_id < 0) return {};
  return profile.sites[thread->site_id].function;
}

// A thread in an MPI call has an exact path, which serves where its stack falls short.
ThreadStackRow with_call_path(const Stacks& stacks, const Position& position, ThreadStackRow row) {
  const auto thread = std::ranges::find(position.threads, row.thread, &ThreadRow::thread);
  if (thread == position.threads.end() || !thread->in_call || thread->stack_id < 0 ||
      ends_the_rank(row))
    return row;
  const bool has_python = std::ranges::any_of(stacks.frames_of(row.stack_id), [&](std::int32_t id) {
    return stacks.code(id).module.ends_with(".py");
  });
  const bool is_from_before = row.source == "sample" && !stacks.holds(row.stack_id, CodeKind::mpi);
  if ((has_python && !is_from_before) ||
      (row.source == "exact" && !stacks.holds(row.stack_id, CodeKind::unknown)))
    return row;
  row.stack_id = thread->stack_id;
  row.source = "call_path";
  return row;
}

std::string caption_of(const ThreadStackRow& row) {
  const std::string state = describe_state(row);
  if (row.source == "none") return state + "; no stack";
  return row.source == "sample" && row.state != "running" ? "last sampled here; then " + state
                                                          : state;
}

}  // namespace

const ThreadStackRow* principal_stack(const Profile& profile, std::int32_t rank,
                                      const Position& position) {
  const std::vector<ThreadStackRow>& all = profile.thread_stacks.rows();
  const std::span rows(std::ranges::lower_bound(all, rank, {}, &ThreadStackRow::rank),
                       std::ranges::upper_bound(all, rank, {}, &ThreadStackRow::rank));
  const std::int32_t number = position.thread != nullptr ? position.thread->thread : 0;
  const auto weight = [&](const ThreadStackRow& row) {
    // One that waits for another thread tells less than that one.
    const bool defers = !position.waits() && row.system_call == "futex";
    return std::tuple(ends_the_rank(row), !defers, row.thread == number, row.thread == 0);
  };
  return rows.empty() ? nullptr : &*std::ranges::max_element(rows, {}, weight);
}

std::vector<StackGroup> group_stacks(const Profile& profile, const Stacks& stacks,
                                     const std::vector<Position>& positions) {
  struct Gathered {
    StackGroup group;
    std::int32_t lowest = -1;  // of the moving frames, by line
    std::int32_t highest = -1;
  };
  std::map<std::tuple<bool, std::string, std::vector<std::string>>, Gathered> known;
  const ThreadStackRow* principal = nullptr;
  for (const ThreadStackRow& stored : profile.thread_stacks) {
    if (profile.ranks[stored.rank].state != RankState::partial) continue;
    const Position& position = positions[stored.rank];
    const ThreadStackRow row = with_call_path(stacks, position, stored);
    if (principal == nullptr || principal->rank != row.rank)
      principal = principal_stack(profile, row.rank, position);
    if (&stored != principal && row.stack_id < 0) continue;
    Outline outline = outline_of(stacks, row, mpi_call_of(profile, position, row.thread));
    const std::int32_t moving = outline.moving_frame;
    if (moving >= 0)
      outline.frames.back() =
          stacks.code(moving).name + '\n' + std::string(stacks.frame(moving).file);
    const std::string caption = caption_of(row);
    auto& [group, lowest, highest] = known[{&stored != principal, caption, outline.frames}];
    if (group.ranks.empty()) {
      group = {{},       row.state, outline.frames,      row.source, row.system_call,
               row.file, caption,   &stored == principal};
      lowest = highest = moving;
    }
    if (group.ranks.empty() || group.ranks.back() != row.rank) group.ranks.push_back(row.rank);
    if (moving < 0 || lowest < 0) continue;
    if (stacks.frame(moving).line < stacks.frame(lowest).line) lowest = moving;
    if (stacks.frame(moving).line > stacks.frame(highest).line) highest = moving;
  }
  std::vector<StackGroup> groups;
  for (auto& entry : known) {
    auto& [group, lowest, highest] = entry.second;
    if (lowest >= 0) {
      std::string& name = group.frames.back() = stacks.name_frame(lowest);
      if (stacks.frame(highest).line > stacks.frame(lowest).line)
        name.insert(name.size() - 1, fmt::format("-{}", stacks.frame(highest).line));
    }
    groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, {}, [](const StackGroup& group) {
    return std::tuple(!group.is_principal, -std::ssize(group.ranks), group.ranks.front());
  });
  return groups;
}

std::int32_t own_frame(const Stacks& stacks, std::int32_t stack) {
  std::int32_t id = stack;
  while (id >= 0 && stacks.code(id).kind != CodeKind::user) id = stacks.frame(id).parent;
  return id >= 0 ? id : stack;
}

std::string describe_state(const ThreadStackRow& row) {
  if (row.state == "crashed" && row.signal > 0) return "crashed with " + signal_name(row.signal);
  if (row.state != "sleeping") return shortened(row.state, 20);
  return fmt::format("asleep{}{}{}{}", row.system_call.empty() ? "" : " in ",
                     shortened(row.system_call, 30), row.file.empty() ? "" : " on ",
                     shortened_at_start(row.file, 120));
}

std::string describe_thread(const Stacks& stacks, const ThreadStackRow& row) {
  std::string state = describe_state(row);
  if (row.stack_id < 0) return state;
  const std::string place = stacks.name_frame(own_frame(stacks, row.stack_id));
  if (row.state == "running") return "running in " + place;
  if (row.source != "sample") return state + ", in " + place;
  return fmt::format("{}, and was last sampled {} earlier in {}", state, format_seconds(row.age),
                     place);
}

std::string describe_last_place(const Profile& profile, const Stacks& stacks,
                                const std::vector<Position>& positions) {
  if (profile.job.live) return "";
  struct RanksAtFrame {
    ThreadStackRow first;
    Ranks ranks;
  };
  // By whether they are outside MPI, their state, their function, and in MPI their line.
  std::map<std::tuple<bool, std::string, std::int32_t, std::int32_t>, RanksAtFrame> places;
  for (const RankRow& rank : profile.ranks) {
    const ThreadStackRow* stored = principal_stack(profile, rank.rank, positions[rank.rank]);
    if (rank.state != RankState::partial || stored == nullptr) continue;
    const ThreadStackRow row = with_call_path(stacks, positions[rank.rank], *stored);
    const std::int32_t frame = own_frame(stacks, row.stack_id);
    const bool waits = positions[rank.rank].waits();
    RanksAtFrame& place =
        places[{!waits, describe_state(row), frame < 0 ? -1 : stacks.frame(frame).code,
                frame < 0 || !waits ? 0 : stacks.frame(frame).line}];
    if (place.ranks.empty()) place.first = row;
    place.ranks.push_back(rank.rank);
  }
  if (places.empty()) return "";
  const auto& [key, place] = *std::ranges::max_element(places, {}, [](const auto& entry) {
    return std::pair(std::get<0>(entry.first), entry.second.ranks.size());
  });
  return fmt::format("When the job was ended, {} {} {}{}.", name_ranks(place.ranks),
                     verb(place.ranks, "was", "were"), std::get<0>(key) ? "" : "in MPI, ",
                     describe_thread(stacks, place.first));
}

}  // namespace mpitally::analysis
