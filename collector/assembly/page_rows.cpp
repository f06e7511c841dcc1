// The part of DeclaredRows that decodes pages. It takes one column of many rows at a time, since
// choosing by the kind of each cell would cost more than decoding it.
#include <algorithm>
#include <cmath>

#include "collector/assembly/declared_rows.hpp"

namespace mpitally {

[[gnu::flatten]] void DeclaredRows::read_column(const TablePlan& plan, const TablePlan::Step& step,
                                                std::span<RowReading> rows,
                                                const RankSource& source, Value* values) {
  using tables::Cell;
  const auto each = [&]<class Sent>(Sent, auto convert) {
    for (std::size_t at = 0; RowReading & row : rows) {
      Sent sent{};
      row.in(sent);
      const auto value = convert(sent, row);
      if constexpr (std::is_floating_point_v<decltype(value)>) {
        values[at].real = value;
      } else {
        values[at].whole = static_cast<std::int64_t>(value);
        if (step.is_required && values[at].whole < 0) row.has_ids = false;
      }
      at += plan.steps.size();
    }
  };
  const auto each_id = [&](const IdMap& ids, std::int32_t RowReading::*kept_in = nullptr) {
    each(wire::Digest{}, [&](wire::Digest digest, RowReading& row) {
      const std::int32_t id = ids[digest];
      if (id < 0 && digest.bits != 0) row.is_sound = false;
      if (kept_in != nullptr) row.*kept_in = id;
      return id;
    });
  };
  const auto each_amount = [&](auto convert) {
    const bool is_sum = step.merge == tables::Merge::sum;
    each(std::uint64_t{}, [&](std::uint64_t sent, RowReading& row) {
      row.has_sums |= is_sum;
      row.has_amounts |= sent - 1 != (is_sum ? 0 : tables::no_value);
      return convert(sent - 1);
    });
  };
  const auto seconds = [&](std::uint64_t ticks) {
    return ticks == tables::no_value ? not_measured : source.seconds(Ticks{ticks});
  };
  switch (step.cell) {
    case Cell::flag:
      return each(false, [](bool flag, RowReading&) { return flag; });
    case Cell::number:
      return each(std::int32_t{}, [](std::int32_t number, RowReading&) { return number; });
    case Cell::thread:
      return each(std::uint32_t{},
                  [](std::uint32_t thread, RowReading&) { return thread & INT32_MAX; });
    case Cell::count:
      return each_amount([](std::uint64_t amount) {
        return amount > INT64_MAX ? -1 : static_cast<std::int64_t>(amount);
      });
    case Cell::time:
      return each_amount(seconds);
    case Cell::moment:
      return each_amount([&](std::uint64_t ticks) { return seconds(ticks) + source.started_at; });
    case Cell::text:
      return each(std::string_view(), [&](std::string_view text, RowReading&) {
        texts_.push_back(text);
        return texts_.size() - 1;
      });
    case Cell::region:
    case Cell::within:
      return each_id(assembly_.regions, &RowReading::region);
    case Cell::site:
      return each_id(assembly_.sites, &RowReading::site);
    case Cell::stack:
      return each_id(assembly_.stacks);
    case Cell::host:
      return each_id(assembly_.hosts);
    case Cell::real:
      return each(0.0, [](double real, RowReading& row) {
        row.has_amounts = true;
        return std::isfinite(real) ? real : not_measured;
      });
    case Cell::communicator:
      return each(wire::Digest{},
                  [&](wire::Digest key, RowReading&) { return communicator_id(assembly_, key); });
    case Cell::peer:
      return each(std::int32_t{}, [&](std::int32_t peer, RowReading&) {
        return peer >= 0 && peer < assembly_.profile.job.ranks ? peer : -1;
      });
    case Cell::events:
      for (std::size_t row = 0; row < rows.size(); ++row) {
        if (used_events_ == events_.size()) events_.emplace_back();
        rows[row].in(events_[used_events_]);
        values[row * plan.steps.size()].whole = static_cast<std::int64_t>(used_events_++);
      }
      return;
    case Cell::sizes:
      for (RowReading& row : rows) {
        row.sizes = row.in;
        row.in(sizes_);
      }
  }
}

// False for a row that is to be left out.
bool DeclaredRows::accept(const TablePlan& plan, RowReading& row, std::int32_t rank) {
  if (!row.in.good() || !row.is_sound) {
    assembly_.note_damage(rank);
    return false;
  }
  if (!row.has_ids || (row.has_sums && !row.has_amounts && !plan.is_partial)) return false;
  if (plan.table == &assembly_.profile.mpi && !row.sizes.at_end()) {
    row.sizes(sizes_);
    count_message_sizes(assembly_, row.region, row.site, sizes_);
  }
  return true;
}

void DeclaredRows::read_page(const TablePlan& plan, std::string_view page,
                             const RankSource& source) {
  constexpr std::size_t rows_at_once = 64;
  const std::size_t width = plan.steps.size();
  assembly_.step();
  wire::Decoder in(page);
  wire::Digest declaration;
  std::uint64_t left = 0;
  in(declaration, left);
  while (left > 0 && in.good()) {
    readings_.clear();
    for (; left > 0 && in.good() && readings_.size() < rows_at_once; --left) {
      std::string_view row;
      in(row);
      readings_.push_back({wire::Decoder(row)});
    }
    std::size_t kept = values_.size();
    values_.resize(kept + readings_.size() * width);
    Value* values = values_.data() + kept;
    for (std::size_t column = 0; column < width; ++column)
      read_column(plan, plan.steps[column], readings_, source, values + column);
    for (RowReading& row : readings_) {
      if (accept(plan, row, source.rank)) {
        if (values != values_.data() + kept) std::copy_n(values, width, values_.data() + kept);
        kept += width;
      }
      values += width;
    }
    values_.resize(kept);
  }
  if (!in.good()) assembly_.note_damage(source.rank);
}

}  // namespace mpitally
