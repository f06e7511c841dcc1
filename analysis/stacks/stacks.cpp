#include "analysis/stacks/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/format/names.hpp"
#include "analysis/format/safe_text.hpp"
#include "analysis/stacks/short_names.hpp"
#include "collector/store/counts.hpp"
#include "collector/store/stack_text.hpp"

namespace mpitally::analysis {
namespace {

bool is_a_time(double seconds) {
  return seconds >= 0 && std::isfinite(seconds);
}

}  // namespace

Stacks::Stacks(const Profile& profile) : profile_(profile) {
  read_frames();
  for (const RankRow& rank : profile.ranks) ranks_ += rank.state == RankState::missing ? 0 : 1;
  read_calls();
  for (const SampleSummaryRow& row : profile.sample_summary) {
    if (row.stack_id >= 0 && is_profilers_work(row.stack_id))
      own_work_[row.stack_id] =
          added_frame(user_frame_from(row.stack_id), "mpitally", CodeKind::library);
    if (const auto time = sampled(row.stack_id, row.seconds.mean * row.ranks, row.samples))
      times_.push_back(*time);
  }
  is_known_by_rank_ =
      !profile.sample_summary.empty() || (has_exact_calls_ && profile.stacks.empty());
  if (!is_known_by_rank_) read_stacks_as_text();
  std::vector<std::string_view> names;
  names.reserve(codes_.size());
  for (const Code& code : codes_) names.push_back(code.name);
  std::vector<std::string> shorter = short_names(names);
  for (std::size_t id = 0; id < codes_.size(); ++id) codes_[id].short_name = std::move(shorter[id]);
  measure_usage();
}

void Stacks::read_frames() {
  std::vector<std::string_view> files(profile_.symbols.size());
  for (const FrameRow& row : profile_.frames) {
    frames_.push_back({row.parent_frame_id, row.function_id, row.file, row.line});
    // Inlined code from a header may lend its file to some of a function's frames.
    std::string_view& file = files[row.function_id];
    if (!row.file.empty() && (file.empty() || file.starts_with("/usr/include/"))) file = row.file;
  }
  for (const SymbolRow& symbol : profile_.symbols) {
    codes_.push_back(
        {symbol.function, "", symbol.module, kind_of_code(symbol, files[codes_.size()])});
  }
  // In a stripped program, _start is known only by what it calls.
  for (const StackFrame& each : frames_) {
    if (each.parent >= 0 && frames_[each.parent].parent < 0 &&
        codes_[each.code].name.starts_with("__libc_start_main") &&
        code(each.parent).kind == CodeKind::user) {
      codes_[frames_[each.parent].code].kind = CodeKind::library;
    }
  }
}

void Stacks::add_python_caller(const PythonCallRow& row, PythonCallers& callers) const {
  if (!is_a_time(row.seconds) || row.seconds == 0 || user_frame_from(row.stack_id) < 0) return;
  StackTime& seen = callers[row.function][row.stack_id];
  seen.seconds += row.seconds;
  add_count(seen.samples, std::max<std::int64_t>(row.samples, 0));
}

// An exact path through an interpreter has no frame of the user's. Its time goes to the lines that
// were seen in that function. Samples do not tell how many calls each made, so those stay.
void Stacks::share_call(const StackTime& call, const PythonCallers& of_rank,
                        const std::function<void(const StackTime&)>& take) const {
  const std::string_view function = profile_.sites[call.site_id].function;
  const PythonCallers& known = of_rank.contains(function) ? of_rank : python_callers_;
  const auto callers = known.find(function);
  StackTime rest = call;
  if (callers != known.end() && user_frame_from(call.stack) < 0) {
    double all = 0;
    for (const auto& each : callers->second) all += each.second.seconds;
    for (const auto& [stack, seen] : callers->second) {
      const double samples = static_cast<double>(seen.samples) * std::min(call.seconds / all, 1.0);
      const auto leaf = added_frames_.find({stack, function});
      if (leaf == added_frames_.end()) continue;
      take({leaf->second, call.seconds * (seen.seconds / all),
            static_cast<std::int64_t>(std::clamp(std::round(samples), 1.0, 1e18)), 0, 0,
            call.region_id, call.site_id});
    }
    rest.seconds = 0;
  }
  take(rest);
}

void Stacks::read_calls() {
  has_exact_calls_ = !profile_.call_path_summary.empty();
  for (const PythonCallRow& row : profile_.python_calls) add_python_caller(row, python_callers_);
  for (const CallPathSummaryRow& row : profile_.call_path_summary) {
    const SiteRow& site = profile_.sites[row.site_id];
    const double seconds = row.seconds.mean * row.ranks;
    if (traits(site.kind).is_outside_the_run || !is_a_time(seconds)) continue;
    if (const auto callers = python_callers_.find(site.function);
        callers != python_callers_.end()) {
      for (const auto& each : callers->second)
        added_frame(each.first, site.function, CodeKind::mpi);
    }
    share_call({added_frame(row.stack_id, site.function, CodeKind::mpi), seconds, 0, row.calls,
                row.bytes_sent, row.region_id, row.site_id},
               {}, [&](const StackTime& time) { times_.push_back(time); });
  }
}

std::optional<StackTime> Stacks::sampled(std::int32_t stack, double seconds,
                                         std::int64_t samples) const {
  if (stack < 0 || !is_a_time(seconds) || (has_exact_calls_ && holds(stack, CodeKind::mpi)))
    return std::nullopt;
  const auto own = own_work_.find(stack);
  return StackTime{own != own_work_.end() ? own->second : stack, seconds,
                   std::max<std::int64_t>(samples, 1)};
}

// Older profiles have the names only, and only over all ranks.
void Stacks::read_stacks_as_text() {
  for (const SymbolRow& symbol : profile_.symbols)
    added_codes_.try_emplace(symbol.function, symbol.function_id);
  for (const StackRow& row : profile_.stacks) {
    std::int32_t stack = -1;
    std::string_view rest = row.stack;
    std::size_t end = rest.find(';');
    for (std::size_t depth = 1; end != rest.npos && depth < max_stack_frames;
         end = rest.find(';'), ++depth) {
      const SymbolRow caller{0, std::string(rest.substr(0, end))};
      stack = added_frame(stack, rest.substr(0, end), kind_of_code(caller, ""));
      rest.remove_prefix(end + 1);
    }
    frames_.push_back({stack, row.function_id});
    stack = static_cast<std::int32_t>(frames_.size() - 1);
    if (const auto time = sampled(stack, row.seconds, row.samples)) times_.push_back(*time);
  }
}

std::int32_t Stacks::added_frame(std::int32_t parent, std::string_view name, CodeKind kind) {
  const auto [code, is_new_code] = added_codes_.try_emplace(name, codes_.size());
  if (is_new_code) codes_.push_back({std::string(name), "", "", kind});
  const auto [frame, is_new] = added_frames_.try_emplace({parent, name}, frames_.size());
  if (is_new) frames_.push_back({parent, code->second});
  return frame->second;
}

void Stacks::for_each_time(const TimeTaker& take) const {
  take_times(profile_, take);
}

std::vector<StackTime> Stacks::times_of_rank(std::int32_t rank) const {
  Profile one;
  one.ranks = profile_.ranks.of_rank(rank);
  one.call_paths = profile_.call_paths.of_rank(rank);
  one.samples = profile_.samples.of_rank(rank);
  one.python_calls = profile_.python_calls.of_rank(rank);
  std::vector<StackTime> found;
  take_times(one, [&](std::int32_t, const StackTime& time) { found.push_back(time); });
  return found;
}

void Stacks::take_times(const Profile& rows, const TimeTaker& take) const {
  auto call = rows.call_paths.begin();
  auto sample = rows.samples.begin();
  auto seen = rows.python_calls.begin();
  for (const RankRow& rank : rows.ranks) {
    PythonCallers callers;
    for (; seen != rows.python_calls.end() && seen->rank == rank.rank; ++seen)
      add_python_caller(*seen, callers);
    for (; call != rows.call_paths.end() && call->rank == rank.rank; ++call) {
      const auto leaf =
          added_frames_.find({call->stack_id, profile_.sites[call->site_id].function});
      if (leaf == added_frames_.end() || !is_a_time(call->seconds)) continue;
      share_call({leaf->second, call->seconds, 0, call->calls, call->bytes_sent, call->region_id,
                  call->site_id},
                 callers, [&](const StackTime& time) { take(rank.rank, time); });
    }
    for (; sample != rows.samples.end() && sample->rank == rank.rank; ++sample) {
      if (const auto time = sampled(sample->stack_id, sample->seconds, sample->samples))
        take(rank.rank, *time);
    }
  }
}

std::vector<std::int32_t> Stacks::frames_of(std::int32_t stack) const {
  std::vector<std::int32_t> ids;
  for (; stack >= 0; stack = frames_[stack].parent) ids.push_back(stack);
  std::ranges::reverse(ids);
  return ids;
}

bool Stacks::holds(std::int32_t stack, CodeKind kind) const {
  while (stack >= 0 && code(stack).kind != kind) stack = frames_[stack].parent;
  return stack >= 0;
}

std::string Stacks::text(std::int32_t stack) const {
  std::string joined;
  for (const std::int32_t id : frames_of(stack)) {
    std::string name = code(id).name;
    std::ranges::replace(name, ';', ':');
    joined.append(joined.empty() ? "" : ";").append(name);
  }
  return joined;
}

std::string Stacks::line_of(std::int32_t frame_id) const {
  if (frame_id < 0 || frames_[frame_id].file.empty() || frames_[frame_id].line <= 0) return "";
  const StackFrame& at = frames_[frame_id];
  return fmt::format("{}:{}", shortened(file_name(std::string(at.file)), 40), at.line);
}

std::string Stacks::name_frame(std::int32_t frame_id) const {
  if (frame_id < 0) return "";
  const std::string line = line_of(frame_id);
  return shortened(code(frame_id).short_name, 70) + (line.empty() ? "" : " (" + line + ")");
}

std::string Stacks::name_library(std::int32_t frame_id) const {
  if (frame_id < 0) return "";
  const Code& called = code(frame_id);
  if (called.kind == CodeKind::kernel) return "the kernel";
  // The C library binds gettimeofday and time straight to this, which names little of its code.
  const std::int32_t caller = frames_[frame_id].parent;
  if (called.name == "[vdso]" && caller >= 0 && code(caller).kind == CodeKind::user)
    return "reading the clock";
  const std::string library = shortened(library_name(called.module), 30);
  const bool is_plain = called.module.find(".so") == std::string::npos ||
                        called.kind == CodeKind::mpi || called.name.starts_with(library) ||
                        is_of_mpitally(called.module);
  return shortened(called.short_name, 50) + (is_plain ? "" : " (" + library + ")");
}

std::string Stacks::name_place(std::int32_t stack) const {
  const std::int32_t user = charge(stack).user;
  if (user < 0) return "";
  std::int32_t caller = user;
  while (caller >= 0 && frames_[caller].code == frames_[user].code)
    caller = user_frame_from(frames_[caller].parent);
  if (caller < 0 || code(caller).name == "main") return name_frame(user);
  return name_frame(user) + ", called from " + shortened(code(caller).short_name, 70);
}

}  // namespace mpitally::analysis
