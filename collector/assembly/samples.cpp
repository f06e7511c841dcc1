// Works out the tables of hot functions from `samples`.
#include <algorithm>
#include <cmath>

#include "collector/assembly/function_tables.hpp"
#include "collector/sampling/code_category.hpp"
#include "collector/store/counts.hpp"
#include "collector/store/stack_text.hpp"
#include "libcore/segment/layout.hpp"

namespace mpitally {
namespace {

template <class Row>
std::span<Row> rows_of_rank(std::span<Row> rows, std::int32_t rank) {
  return {std::ranges::lower_bound(rows, rank, {}, &Row::rank),
          std::ranges::upper_bound(rows, rank, {}, &Row::rank)};
}

class SampledFrames {
 public:
  SampledFrames(const Profile& profile, FunctionTables& tables)
      : profile_(profile), tables_(tables), counted_(profile.symbols.size()) {
    for (const FrameRow& frame : profile.frames) {
      const std::string& name = name_of(frame);
      const bool is_own = !frame.inlined || frame.parent_frame_id < 0 ||
                          sampling::is_worth_naming(name, frame.file);
      const bool is_cut = frame.parent_frame_id < 0 ? name == truncated_frame_name
                                                    : at(frame.parent_frame_id).is_cut_outside_mpi;
      frames_.push_back(
          {frame.parent_frame_id, frame.function_id,
           is_own ? frame.frame_id : at(frame.parent_frame_id).counted_for,
           name == sampling::kernel_frame_name,
           name == truncated_frame_name || name == segment::overflow_name,
           is_cut && profile.symbols[frame.function_id].category != CodeCategory::mpi});
    }
  }

  void add_rank(SamplingRow rank, std::span<SampleRow> rows) {
    const bool timed = !std::isnan(rank.seconds);
    const double none = timed ? 0 : not_measured;
    number_threads(rows, rank.rank);
    limit_estimates(rows, profile_.ranks[rank.rank].system_seconds);

    const FunctionTables::Function unseen{
        {0, none, timed ? not_measured : 0}, none, rank.kernel_seconds};
    functions_.clear();
    const std::uint64_t first_row = rows_seen_ + 1;
    const auto function_of = [&](std::int32_t id) -> FunctionTables::Function& {
      Counted& counted = counted_[id];
      if (counted.last_row < first_row) {
        counted.position = functions_.size();
        functions_.emplace_back(id, unseen);
      }
      counted.last_row = rows_seen_;
      return functions_[counted.position].second;
    };
    std::int64_t truncated = 0;
    for (const SampleRow& row : rows) {
      if (row.stack_id < 0) continue;
      const Sampled amount{
          std::max<std::int64_t>(row.samples, 0), row.seconds,
          row.event_count < 0 ? not_measured : static_cast<double>(row.event_count)};
      // Only time has a column for the kernel. Other events count there for a function [kernel].
      const bool in_kernel = timed && at(row.stack_id).is_kernel;
      const double seconds = std::fmax(row.seconds, 0);
      const std::int32_t innermost = at(row.stack_id).counted_for;
      ++rows_seen_;
      // A function that is inlined from a header has no samples of its own, but it has totals.
      for (std::int32_t id = row.stack_id; id >= 0; id = at(id).parent) {
        const std::int32_t function_id = at(id).function_id;
        const bool is_own = id == innermost && !in_kernel;
        if (!is_own && (at(id).is_kernel || at(id).is_mark)) continue;
        // A function that recurses counts once.
        if (counted_[function_id].last_row == rows_seen_) continue;
        auto& function = function_of(function_id);
        (in_kernel ? function.kernel_seconds : function.total_seconds) += seconds;
      }
      if (in_kernel) {
        rank.kernel_seconds += seconds;
        continue;
      }
      function_of(at(innermost).function_id).own += amount;
      if (at(row.stack_id).is_cut_outside_mpi) add_count(truncated, amount.samples);
      at(row.stack_id).sampled += amount;
    }
    std::ranges::sort(functions_, {}, &FunctionTables::Listed::first);
    tables_.add_rank(std::move(rank), functions_, truncated);
  }

  void add_lines_and_stacks() {
    for (const FrameRow& frame : profile_.frames) {
      const Frame& known = at(frame.frame_id);
      if (known.sampled.samples == 0) continue;
      const std::int32_t function_id = at(known.counted_for).function_id;
      const FrameRow* source = &frame;
      while (source->frame_id != known.counted_for && sampling::is_header(source->file))
        source = &profile_.frames[source->parent_frame_id];
      if (source->line > 0)
        tables_.add_line(function_id, source->file, source->line, known.sampled);
      std::vector<std::string_view> names;
      for (std::int32_t id = known.counted_for; id >= 0; id = caller_of(id))
        names.emplace_back(name_of(profile_.frames[id]));
      tables_.add_stack(function_id, names, known.sampled);
    }
  }

 private:
  struct Frame {
    std::int32_t parent;
    std::int32_t function_id;
    std::int32_t counted_for;  // itself, or a frame that it was inlined into
    bool is_kernel;
    bool is_mark;
    bool is_cut_outside_mpi;
    Sampled sampled;  // over all ranks
  };

  struct Counted {
    std::uint64_t last_row = 0;  // that it was counted in
    std::size_t position = 0;    // in `functions_`
  };

  void number_threads(std::span<SampleRow> rows, std::int32_t rank) const {
    std::map<std::int32_t, std::int32_t> numbers{{profile_.ranks[rank].pid, 0}, {-1, -1}};
    const auto learn_from = [&](const auto& table) {
      for (const auto& row : rows_of_rank(std::span(table.begin(), table.end()), rank))
        numbers.emplace(row.tid, row.thread);
    };
    learn_from(profile_.threads);
    learn_from(profile_.time);
    for (SampleRow& row : rows) row.thread = numbers.try_emplace(row.tid, -1).first->second;
    std::ranges::stable_sort(rows, {}, &SampleRow::thread);
  }

  // A virtual machine that is held up leaves gaps between samples too.
  static void limit_estimates(std::span<SampleRow> rows, double system_seconds) {
    double estimated = 0;
    for (const SampleRow& row : rows) estimated += row.estimated ? row.seconds : 0;
    if (!(estimated > system_seconds && system_seconds >= 0)) return;
    for (SampleRow& row : rows) row.seconds *= row.estimated ? system_seconds / estimated : 1;
  }

  Frame& at(std::int32_t id) { return frames_[static_cast<std::size_t>(id)]; }
  std::int32_t caller_of(std::int32_t id) {
    const std::int32_t parent = at(id).parent;
    return parent < 0 ? parent : at(parent).counted_for;
  }
  const std::string& name_of(const FrameRow& frame) const {
    return profile_.symbols[frame.function_id].function;
  }

  const Profile& profile_;
  FunctionTables& tables_;
  std::vector<Frame> frames_;
  std::vector<Counted> counted_;  // by function_id
  std::uint64_t rows_seen_ = 0;
  std::vector<FunctionTables::Listed> functions_;  // of the current rank
};

struct SampleTables {
  explicit SampleTables(Assembly& assembly) : tables(assembly), frames(assembly.profile, tables) {}

  FunctionTables tables;
  SampledFrames frames;
};

void settle_samples(Assembly& assembly, SampleTables& all) {
  auto& sampling = assembly.profile.sampling.edit().rows;
  const auto first =
      std::ranges::lower_bound(sampling, assembly.first_rank, {}, &SamplingRow::rank);
  const std::vector<SamplingRow> described(first, sampling.end());
  sampling.erase(first, sampling.end());
  if (described.empty()) add_old_samples(assembly, all.tables);
  const std::span samples(assembly.profile.samples.edit().rows);
  for (const SamplingRow& rank : described) {
    assembly.step();
    all.frames.add_rank(rank, rows_of_rank(samples, rank.rank));
  }
}

}  // namespace

PartStep sample_step(Assembly& assembly) {
  const auto all = std::make_shared<SampleTables>(assembly);
  return {[&assembly, all] { settle_samples(assembly, *all); },
          [all] {
            all->frames.add_lines_and_stacks();
            all->tables.finish();
          }};
}

}  // namespace mpitally
