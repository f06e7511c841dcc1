#include "collector/assembly/declared_rows.hpp"

#include <algorithm>
#include <cmath>

#include "collector/store/counts.hpp"

namespace mpitally {
namespace {

using Step = TablePlan::Step;
using tables::Cell;
using tables::Merge;

template <class Value>
[[gnu::always_inline]] inline Value take_from(wire::Decoder& in) {
  Value value{};
  in(value);
  return value;
}

// The row that the status made for this rank, and for this thread if the table has threads.
std::optional<std::size_t> row_to_amend(const AnyTable& table, std::int32_t rank,
                                        std::int64_t thread) {
  const ColumnValues ranks = table.cells(table.columns()[0]);
  const Column* threads = table.find("thread");
  for (std::size_t row = table.row_count(); row-- > 0 && ranks.at<std::int32_t>(row) == rank;) {
    if (threads == nullptr || threads->cell != Cell::thread ||
        table.cells(*threads).at<std::int32_t>(row) == thread) {
      return row;
    }
  }
  return std::nullopt;
}

}  // namespace

DeclaredRows::DeclaredRows(Assembly& assembly)
    : assembly_(assembly), plans_(plan_tables(assembly)) {}

// Growing a vector of twenty million rows would, for a moment, need it one and a half times more.
void DeclaredRows::reserve_all() const {
  std::map<AnyTable*, std::size_t> rows;
  std::string room;
  for (const auto& [key, page] : assembly_.pages.all()) {
    if (key.section != Section::rows) continue;
    assembly_.step();
    const std::string& bytes = page.read(room);
    wire::Decoder in(bytes);
    const auto plan = plans_.find(take_from<wire::Digest>(in).bits);
    if (plan == plans_.end() || plan->second.table == nullptr || plan->second.amends) continue;
    rows[plan->second.table] += std::min(take_from<std::uint64_t>(in), bytes.size());
  }
  for (const auto& [table, count] : rows) {
    table->reserve(count);
    EventValues& events = table->edit_events();
    events.values.reserve(count * events.columns);
    events.coverage.reserve(count * events.columns);
  }
}

std::partial_ordering DeclaredRows::compare(const Step& step, Value first, Value second) const {
  if (step.type == ColumnType::text) return texts_[first.whole] <=> texts_[second.whole];
  // The bits of times have their order, and unlike a NaN they equal themselves.
  return std::bit_cast<std::int64_t>(first) <=> std::bit_cast<std::int64_t>(second);
}

void DeclaredRows::sort_and_merge(const TablePlan& plan) {
  // Ranks mostly send the same keys in the same order, so the last rank's order is tried first.
  std::vector<std::size_t>& usual = usual_orders_[&plan];
  if (usual.size() * plan.steps.size() != values_.size()) {
    usual.clear();
    for (std::size_t at = 0; at < values_.size(); at += plan.steps.size()) usual.push_back(at);
  }
  order_.clear();
  for (const std::size_t at : usual) order_.push_back(&values_[at]);
  const auto by_keys = [&](const Value* first, const Value* second) {
    for (const std::size_t key : plan.keys) {
      const auto order = compare(plan.steps[key], first[key], second[key]);
      if (std::is_neq(order)) return order;
    }
    return std::partial_ordering::equivalent;
  };
  const auto is_not_below = [&](const Value* first, const Value* second) {
    return !std::is_lt(by_keys(first, second));
  };
  if (std::ranges::adjacent_find(order_, is_not_below) == order_.end()) return;
  const auto comes_first = [&](const Value* first, const Value* second) {
    const auto order = by_keys(first, second);
    return std::is_neq(order) ? std::is_lt(order) : first < second;
  };
  if (!std::ranges::is_sorted(order_, comes_first)) std::ranges::sort(order_, comes_first);
  for (std::size_t row = 0; row < usual.size(); ++row) usual[row] = order_[row] - values_.data();
  std::size_t kept = 0;
  for (Value* row : order_) {
    if (kept == 0 || plan.is_partial || std::is_neq(by_keys(order_[kept - 1], row))) {
      order_[kept++] = row;
      continue;
    }
    Value* into = order_[kept - 1];
    for (const Step& step : plan.steps) {
      if (step.type == ColumnType::real) {
        merge_value(step.merge, into->real, row->real);
      } else {
        const bool is_number = step.cell == Cell::count || step.cell == Cell::number ||
                               (step.cell == Cell::flag && step.merge != Merge::sum);
        merge_value(is_number ? step.merge : Merge::last, into->whole, row->whole);
      }
      ++into;
      ++row;
    }
  }
  order_.resize(kept);
}

void DeclaredRows::store(const TablePlan& plan, const RankSource& source) {
  AnyTable& table = *plan.table;
  const auto first_of = [&](Cell cell) -> std::size_t {
    return std::ranges::find(plan.steps, cell, &Step::cell) - plan.steps.begin();
  };
  const auto put = [&](std::size_t first_row, std::span<Value* const> rows) {
    for (std::size_t at = 0; at < plan.steps.size(); ++at) {
      const Step& step = plan.steps[at];
      if (!step.column) continue;
      const ColumnValues cells = table.cells(table.columns()[*step.column]);
      with_type(step.type, [&]<class Stored>(Stored) {
        for (std::size_t row = first_row; const Value* values : rows) {
          if constexpr (std::is_same_v<Stored, std::string>) {
            cells.at<Stored>(row++) = texts_[values[at].whole];
          } else if constexpr (std::is_same_v<Stored, double>) {
            cells.at<Stored>(row++) = values[at].real;
          } else {
            cells.at<Stored>(row++) = static_cast<Stored>(values[at].whole);
          }
        }
      });
    }
  };
  if (plan.amends) {
    const std::size_t thread = first_of(Cell::thread);
    for (Value* const& values : order_) {
      const std::int64_t number = thread < plan.steps.size() ? values[thread].whole : 0;
      if (const auto row = row_to_amend(table, source.rank, number)) put(*row, {&values, 1});
    }
    return;
  }

  const std::size_t first = table.row_count();
  const std::size_t end = first + order_.size();
  table.resize(end);
  const ColumnValues ranks = table.cells(table.columns()[0]);
  for (std::size_t row = first; row < end && source.rank >= 0; ++row)
    ranks.at<std::int32_t>(row) = source.rank;
  put(first, order_);
  for (const std::size_t index : plan.unsent)
    mark_not_measured(table.columns()[index], table.cells(table.columns()[index]), first, end);
  EventValues& events = table.edit_events();
  if (events.columns == 0) return;
  const std::size_t counted = first_of(Cell::events);
  const std::vector<pages::EventCell> none;
  for (const Value* values : order_)
    source.add_events(events, counted < plan.steps.size() ? events_[values[counted].whole] : none);
}

void DeclaredRows::take(const RankSource& source, bool amending) {
  for (auto share = shares_.begin(); share != shares_.end();) {
    const TablePlan& plan = *share->plan;
    values_.clear();
    texts_.clear();
    used_events_ = 0;
    for (; share != shares_.end() && share->plan == &plan; ++share) {
      if (plan.amends == amending) read_page(plan, share->page, source);
    }
    if (values_.empty()) continue;
    sort_and_merge(plan);
    store(plan, source);
  }
}

void DeclaredRows::add(const RankSource& source) {
  Watch& watch = watches_[source.identity.host.bits];
  watch = {std::min(watch.from, source.started_at),
           std::max(watch.to, source.started_at + source.seconds(source.status.now.age))};
  shares_.clear();
  for (const std::string_view bytes :
       assembly_.pages.range(source.rank, Section::rows).read(fetched_)) {
    wire::Decoder in(bytes);
    const auto plan = plans_.find(take_from<wire::Digest>(in).bits);
    if (plan == plans_.end()) {
      assembly_.note_damage(source.rank);
    } else if (plan->second.table != nullptr && !is_by_host(plan->second.table->columns())) {
      shares_.push_back({&plan->second, bytes});
    }
  }
  // Communicators get their ids as they are met, so the order must not depend on digests.
  std::ranges::stable_sort(shares_, {}, [](const Share& share) { return share.plan->order; });
  take(source, false);
}

void DeclaredRows::amend(const RankSource& source) {
  take(source, true);
}

}  // namespace mpitally
