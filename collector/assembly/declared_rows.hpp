#pragma once

#include <cmath>
#include <set>

#include "collector/assembly/table_plan.hpp"
#include "collector/journal/table_pages.hpp"

namespace mpitally {

// Brings the rows of every declared table from pages into the profile: it turns digests into ids
// and ticks into seconds, sorts each rank's rows by their keys, and merges those with equal keys.
class DeclaredRows {
 public:
  explicit DeclaredRows(Assembly& assembly);

  // Goes through all pages.
  void reserve_all() const;

  // For one rank after another: the first before `add_status`, and the second after it.
  void add(const RankSource& source);
  void amend(const RankSource& source);
  // After all ranks. Rows with the same texts as keys are of one source, such as a counter of a
  // device. Where several collectors of a host read it, only the one that watched longest counts.
  void add_hosts();

 private:
  // A text or a list of events is its position in `texts_` or `events_`.
  union Value {
    std::int64_t whole;
    double real;
  };
  struct Share {
    const TablePlan* plan;
    std::string_view page;
  };

  // A row of which some columns have been decoded.
  struct RowReading {
    wire::Decoder in;
    wire::Decoder sizes{""};  // from its list of message sizes on
    std::int32_t region = -1;
    std::int32_t site = -1;
    bool is_sound = true;
    bool has_ids = true;
    bool has_sums = false;
    bool has_amounts = false;
  };

  struct Watch {
    double from = HUGE_VAL;
    double to = -HUGE_VAL;
  };

  void drop_known_sources(const TablePlan& plan, std::size_t first, std::set<std::string>& known);
  void take(const RankSource& source, bool amending);
  void read_page(const TablePlan& plan, std::string_view page, const RankSource& source);
  void read_column(const TablePlan& plan, const TablePlan::Step& step, std::span<RowReading> rows,
                   const RankSource& source, Value* values);
  bool accept(const TablePlan& plan, RowReading& row, std::int32_t rank);
  std::partial_ordering compare(const TablePlan::Step& step, Value first, Value second) const;
  void sort_and_merge(const TablePlan& plan);
  void store(const TablePlan& plan, const RankSource& source);

  Assembly& assembly_;
  std::map<std::uint64_t, TablePlan> plans_;
  std::map<std::uint64_t, Watch> watches_;  // by node collector
  // All these keep their memory. Allocating it for each rank would take a third of the assembly.
  std::vector<Share> shares_;
  std::string fetched_;  // the rank's shelved pages
  std::vector<RowReading> readings_;
  std::vector<Value> values_;  // row after row
  std::vector<Value*> order_;
  std::map<const TablePlan*, std::vector<std::size_t>> usual_orders_;  // places in `values_`
  std::vector<std::string_view> texts_;
  std::vector<std::vector<pages::EventCell>> events_;
  std::size_t used_events_ = 0;
  std::vector<pages::SizeCount> sizes_;
};

}  // namespace mpitally
