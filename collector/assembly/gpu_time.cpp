// Completes the time account with what the stacks show of GPUs' runtimes.
#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/summaries/gpu_share.hpp"
#include "collector/assembly/assembly.hpp"
#include "collector/assembly/thread_rows.hpp"
#include "collector/sampling/code_category.hpp"
#include "collector/store/gpu_code.hpp"
#include "collector/store/stack_text.hpp"
#include "collector/symbols/readable_name.hpp"
#include "libcore/tables/activity.hpp"

namespace mpitally {
namespace {

// What a stack shows.
struct GpuFrame {
  GpuCode runtime = GpuCode::none;
  std::int32_t entry = -1;  // the runtime's outermost frame
  bool is_in_mpi = false;
  bool is_in_kernel = false;
  bool is_truncated = false;
  bool has_owner = false;  // it has a frame that is not the system's
  bool is_helper = false;  // and the outermost of those is the runtime's own
};

// As cudaMemcpy is, and not cuda_solver.
bool is_named_as(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) && name.size() > prefix.size() && name[prefix.size()] >= 'A' &&
         name[prefix.size()] <= 'Z';
}

bool is_for_programs(std::string_view name) {
  return std::ranges::any_of(std::array{"cuda", "cu", "hip", "cl"},
                             [&](const char* prefix) { return is_named_as(name, prefix); });
}

std::vector<GpuFrame> find_gpu_frames(const Profile& profile) {
  std::vector<GpuCode> codes;
  for (const SymbolRow& symbol : profile.symbols) codes.push_back(gpu_code_of(symbol));
  std::vector<GpuFrame> frames;
  for (const FrameRow& frame : profile.frames) {
    const SymbolRow& symbol = profile.symbols[frame.function_id];
    const GpuCode code = codes[frame.function_id];
    const std::int32_t parent = frame.parent_frame_id;
    GpuFrame own = parent >= 0 ? frames[parent] : GpuFrame{};
    own.is_in_mpi |= symbol.category == CodeCategory::mpi;
    own.is_in_kernel = symbol.function == sampling::kernel_frame_name;
    own.is_truncated |= symbol.function == truncated_frame_name;
    if (symbol.category != CodeCategory::other && !std::exchange(own.has_owner, true))
      own.is_helper =
          code != GpuCode::none && !own.is_truncated && !is_for_programs(symbol.function);
    if (own.runtime == GpuCode::none && code != GpuCode::none) {
      // A static runtime's functions for programs lie in the program.
      const bool is_called_by_api =
          parent >= 0 && !is_named_as(symbol.function, "cuda") &&
          symbol.module.find("libcudart") == std::string::npos &&
          is_named_as(profile.symbols[profile.frames[parent].function_id].function, "cuda");
      own.runtime = code;
      own.entry = is_called_by_api ? parent : frame.frame_id;
    }
    frames.push_back(own);
  }
  return frames;
}

template <class Row>
std::span<Row> rank_span(std::vector<Row>& rows, std::int32_t rank) {
  return {std::ranges::lower_bound(rows, rank, {}, &Row::rank),
          std::ranges::upper_bound(rows, rank, {}, &Row::rank)};
}

class GpuThread : public ThreadTimeRows {
 public:
  bool is_helper = false;
  std::map<Activity, double> taken;

  // `from` is the activity that such time has so far been counted in.
  void see(const GpuFrame& stack, Activity from, double time) {
    if (stack.is_in_mpi || !stack.is_truncated) (stack.is_in_mpi ? in_mpi_ : outside_) += time;
    if (!stack.is_in_mpi && stack.is_truncated) unplaced_ += time;
    if (!stack.is_in_mpi) sightings_.push_back({stack.entry, from, time, stack.is_truncated});
  }

  // Moves that time to `gpu`, as far as there is any. Gives it by the runtime's outermost frame.
  // `edges` is the rank's time in MPI_Init and MPI_Finalize, where MPI looks for devices.
  std::map<std::int32_t, double> take_sighted_time(double edges) {
    if (outside_ == 0 && unplaced_ <= edges) return {};
    // A stack that is cut short may be within MPI, as often as the others are.
    const double outside = in_mpi_ > 0 ? outside_ / (outside_ + in_mpi_) : 1;
    std::map<Activity, double> wanted;
    for (Sighting& seen : sightings_) {
      seen.seconds *= seen.is_truncated ? outside : 1;
      wanted[seen.from] += seen.seconds;
    }
    std::map<Activity, double> got;
    for (const auto& [from, amount] : wanted) got[from] = take(from, amount);
    // The kernel's share of the account is an estimate too, and may be the smaller.
    got[Activity::kernel] +=
        take(Activity::compute, wanted[Activity::kernel] - got[Activity::kernel]);
    std::map<std::int32_t, double> by_entry;
    for (const Sighting& seen : sightings_) {
      if (got[seen.from] > 0)
        by_entry[seen.entry] += seen.seconds * got[seen.from] / wanted[seen.from];
    }
    return by_entry;
  }

 private:
  struct Sighting {
    std::int32_t entry;
    Activity from;
    double seconds;
    bool is_truncated;
  };

  double take(Activity from, double most) {
    const double moved = std::min(most, seconds(from));
    if (!(moved > 0)) return 0;
    const auto row_of = [&](Activity activity) {
      return std::ranges::find(rows, activity_name(activity), &TimeRow::activity);
    };
    row_of(from)->seconds -= moved;
    row_of(from)->estimated = true;
    if (row_of(Activity::gpu) == rows.end()) {
      TimeRow added = rows.front();
      added.activity = activity_name(Activity::gpu);
      added.seconds = 0;
      rows.insert(std::ranges::lower_bound(rows, added.activity, {}, &TimeRow::activity), added);
    }
    row_of(Activity::gpu)->seconds += moved;
    row_of(Activity::gpu)->estimated = true;
    taken[from] += moved;
    return moved;
  }

  std::vector<Sighting> sightings_;
  double in_mpi_ = 0;
  double outside_ = 0;
  double unplaced_ = 0;
};

using GpuThreads = std::map<std::int32_t, GpuThread>;

void read_gpu_stacks(Profile& profile, const std::vector<GpuFrame>& frames, const RankRow& rank,
                     GpuThreads& threads) {
  const bool has_layer = !std::isnan(rank.run_gpu_seconds);
  const auto see = [&](const auto& row, bool is_asleep) {
    const auto thread = threads.find(row.thread);
    if (thread == threads.end() || row.stack_id < 0) return;
    const GpuFrame& stack = frames[row.stack_id];
    thread->second.is_helper |= stack.is_helper && row.thread != 0;
    if (stack.runtime == GpuCode::none || (stack.runtime == GpuCode::opencl && has_layer) ||
        !(row.seconds > 0) || std::isinf(row.seconds))
      return;
    const Activity awake = stack.is_in_kernel ? Activity::kernel : Activity::compute;
    thread->second.see(stack, is_asleep ? Activity::blocked : awake, row.seconds);
  };
  for (const SampleRow& row : rank_span(profile.samples.edit().rows, rank.rank)) see(row, false);
  for (const SleepRow& row : rank_span(profile.sleeps.edit().rows, rank.rank)) see(row, true);
}

void list_sighted_calls(Profile& profile, std::int32_t rank, std::int32_t thread,
                        const std::map<std::int32_t, double>& by_entry) {
  // The frames of one function differ by their line.
  std::map<std::pair<std::int32_t, std::string>, double> calls;
  for (const auto& [entry, seconds] : by_entry) {
    const FrameRow& frame = profile.frames[entry];
    calls[{frame.parent_frame_id, profile.symbols[frame.function_id].function}] += seconds;
  }
  for (const auto& [place, seconds] : calls) {
    profile.gpu_calls.edit().rows.push_back(
        {rank, thread, place.second, place.first, -1, seconds, true});
  }
}

// Returns whether some time was estimated.
bool settle_gpu_threads(Profile& profile, RankRow& rank, GpuThreads& threads) {
  bool has_estimate = false;
  bool has_worker = false;
  const double edges = std::fmax(rank.startup_seconds, 0.0) + std::fmax(rank.shutdown_seconds, 0.0);
  for (auto& [number, thread] : threads) {
    thread.is_helper = thread.is_helper && thread.seconds(Activity::mpi) == 0;
    if (!thread.is_helper)
      list_sighted_calls(profile, rank.rank, number, thread.take_sighted_time(edges));
    has_estimate |= !thread.taken.empty();
    const bool works = !thread.is_helper && (thread.rows.front().working ||
                                             thread.seconds(Activity::gpu) > thread.life() / 4);
    for (TimeRow& row : thread.rows) row.working = works;
    has_worker |= works;
  }
  GpuThread& lead = std::ranges::max_element(threads, {}, [](const auto& entry) {
                      const GpuThread& thread = entry.second;
                      return std::pair(thread.rows.front().working, thread.seconds(Activity::mpi));
                    })->second;
  for (TimeRow& row : lead.rows) row.working |= !has_worker;
  if (!lead.taken.empty())
    move_to_gpu(lead.taken, rank, rank_span(profile.timeline.edit().rows, rank.rank));
  return has_estimate;
}

// CUDA gives the linker's names. Those of a kernel's overloads become one.
void name_kernels(Profile& profile) {
  std::vector<GpuCommandRow>& rows = profile.gpu_commands.edit().rows;
  std::map<std::tuple<std::int32_t, std::int32_t, std::int32_t, std::string>, std::size_t> places;
  std::map<std::string, std::string> names;
  for (GpuCommandRow& row : std::exchange(rows, {})) {
    if (row.name.starts_with("_Z")) {
      std::string& name = names[row.name];
      if (name.empty()) name = readable_name(row.name, false);
      row.name = name;
    }
    const auto [place, is_new] =
        places.try_emplace({row.rank, row.region_id, row.device, row.name}, rows.size());
    if (is_new) {
      rows.push_back(std::move(row));
      continue;
    }
    GpuCommandRow& sum = rows[place->second];
    sum.seconds += row.seconds;
    // A damaged segment may hold any count.
    __builtin_add_overflow(sum.calls, row.calls, &sum.calls);
    __builtin_add_overflow(sum.timed_calls, row.timed_calls, &sum.timed_calls);
  }
}

void mark_untimed_commands(Assembly& assembly) {
  std::int32_t noted = -1;
  for (GpuCommandRow& row : assembly.profile.gpu_commands.edit().rows) {
    if (row.timed_calls == 0) row.seconds = not_measured;
    const bool has_ended = assembly.profile.ranks[row.rank].state == RankState::complete;
    if (row.timed_calls < row.calls && has_ended && std::exchange(noted, row.rank) != row.rank) {
      assembly.note(
          "gpu",
          "Some kernels or copies were counted but not timed: their queue was made before "
          "MPI_Init, they failed, too many were waiting, or the runtime did not report their end.",
          row.rank);
    }
  }
  for (GpuDeviceRow& row : assembly.profile.gpu_devices.edit().rows) {
    if (row.timed_calls == 0) row.kernel_seconds = row.busy_seconds = not_measured;
  }
}

void settle_gpu_time(Assembly& assembly, const std::vector<GpuFrame>& frames) {
  Profile& profile = assembly.profile;
  std::vector<TimeRow> before = std::exchange(profile.time.edit().rows, {});
  for (auto row = before.begin(); row != before.end();) {
    assembly.step();
    RankRow& rank = profile.ranks.edit().rows[row->rank];
    GpuThreads threads;
    for (; row != before.end() && row->rank == rank.rank; ++row)
      threads[row->thread].rows.push_back(std::move(*row));
    read_gpu_stacks(profile, frames, rank, threads);
    if (settle_gpu_threads(profile, rank, threads)) {
      assembly.note("gpu",
                    "The time in a GPU's runtime is estimated from stacks, so in regions it still "
                    "counts as computing or asleep.",
                    rank.rank);
    }
    for (auto& [number, thread] : threads)
      std::ranges::move(thread.rows, std::back_inserter(profile.time.edit().rows));
  }
  std::ranges::stable_sort(profile.gpu_calls.edit().rows, {},
                           [](const GpuCallRow& row) { return std::pair(row.rank, row.thread); });
}

}  // namespace

PartStep gpu_time_step(Assembly& assembly) {
  std::vector<GpuFrame> frames = find_gpu_frames(assembly.profile);
  const bool has_runtime = std::ranges::any_of(
      frames, [](const GpuFrame& frame) { return frame.runtime != GpuCode::none; });
  return {[&assembly, has_runtime, frames = std::move(frames)] {
    name_kernels(assembly.profile);
    mark_untimed_commands(assembly);
    if (has_runtime) settle_gpu_time(assembly, frames);
  }};
}

}  // namespace mpitally
