#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "analysis/summaries/spread_accumulator.hpp"
#include "collector/store/table.hpp"

namespace mpitally {

// Merges groups of a declared table's rows over threads and ranks, each column as it was declared.
class RankMerger {
 public:
  // Before the rows of each part of a job. It is always the same table.
  void look_at(const AnyTable& table);

  // Rows come in their order. Groups are numbered from 0, without large gaps.
  void add(std::size_t row, std::size_t group);
  bool has(std::size_t group) const { return group < groups_.size() && groups_[group].ranks > 0; }

  // Gives `summary` the columns that `store` fills.
  void add_columns(AnyTable& summary) const;
  // Fills those that it has: `ranks`, each measure's own, and the five of each summed time's
  // spread.
  void store(std::size_t group, AnyTable& summary, std::size_t row);

 private:
  struct Measure {
    const Column* column;
    ColumnValues cells;
    bool is_spread;
  };
  struct Total {
    std::int64_t whole = 0;
    double real = 0;
    double of_rank = 0;
    SpreadAccumulator over_ranks;
  };
  struct Group {
    std::int32_t rank = -1;
    std::int32_t ranks = 0;
    std::vector<Total> totals;
  };

  void settle_rank(Group& group) const;

  ColumnValues ranks_;
  std::vector<Measure> measures_;
  std::vector<Group> groups_;
};

// Merges the rows that have the same ids.
class MergerByIds {
 public:
  using Ids = std::array<std::int32_t, 3>;

  MergerByIds() = default;
  MergerByIds(const MergerByIds&) = delete;
  MergerByIds& operator=(const MergerByIds&) = delete;

  template <class Row>
  void add(const Table<Row>& table, auto ids_of) {
    merger_.look_at(table);
    for (std::size_t at = 0; const Row& row : table) merger_.add(at++, group_of(ids_of(row)));
  }

  // In the order of the ids, from which `start_row` makes a row with only its keys.
  template <class Row>
  void store(Table<Row>& summary, auto start_row) {
    auto& rows = summary.edit().rows;
    rows.clear();
    for (const auto& [ids, group] : groups_) {
      rows.push_back(start_row(ids));
      merger_.store(group, summary, rows.size() - 1);
    }
  }

  // For rows with a region and a site.
  void add_by_place(const auto& table) {
    add(table, [](const auto& row) { return Ids{row.region_id, row.site_id}; });
  }
  template <class Row>
  void store_by_place(Table<Row>& summary) {
    store(summary, [](const Ids& ids) { return Row{ids[0], ids[1]}; });
  }

 private:
  using Groups = std::map<Ids, std::size_t>;

  // Ranks have mostly the same ids, and their rows are sorted by them.
  std::size_t group_of(const Ids& ids) {
    const Groups::iterator found = groups_.try_emplace(next_, ids, groups_.size());
    next_ = std::next(found);
    return found->second;
  }

  RankMerger merger_;
  Groups groups_;
  Groups::iterator next_ = groups_.end();
};

}  // namespace mpitally
