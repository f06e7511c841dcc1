#include "collector/store/check_tables.hpp"

#include <map>
#include <stdexcept>

namespace mpitally {
namespace {

[[noreturn]] void refuse_row(const std::string& object, std::size_t row, const std::string& fault) {
  throw std::runtime_error(object + ": row " + std::to_string(row) + " " + fault);
}

void check_ids(const std::string& object, const Column& column, const RowView& rows,
               std::size_t defined) {
  const Reference& reference = column.reference;
  const std::string table(reference.table);
  if (reference.order == Reference::row_index && rows.count != defined) {
    throw std::runtime_error(object + ": it needs one row for each of /" + table);
  }
  std::int64_t previous = reference.least;
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::int64_t id = column.in<std::int32_t>(rows[i]);
    if (id < reference.least || id >= static_cast<std::int64_t>(defined)) {
      refuse_row(object, i, "refers to " + std::to_string(id) + ", which is not in /" + table);
    }
    if ((reference.order == Reference::ascending && id < previous) ||
        (reference.order == Reference::row_index && id != static_cast<std::int64_t>(i))) {
      refuse_row(object, i, "is out of order");
    }
    previous = id;
  }
}

void check_enumerators(const std::string& object, const Column& column, const RowView& rows) {
  for (std::size_t i = 0; i < rows.count; ++i) {
    const std::size_t value = column.in<std::uint8_t>(rows[i]);
    if (value >= column.enumerators.size()) {
      refuse_row(object, i, "has the unknown value " + std::to_string(value));
    }
  }
}

void check_depth_first(std::span<const PathRow> paths) {
  std::vector<std::int32_t> ancestors;
  for (const PathRow& path : paths) {
    while (!ancestors.empty() && ancestors.back() != path.parent_region_id) ancestors.pop_back();
    if ((ancestors.empty() && path.parent_region_id != -1) ||
        path.depth != static_cast<std::int32_t>(ancestors.size())) {
      refuse_row("/paths", path.region_id, "does not follow its parent");
    }
    ancestors.push_back(path.region_id);
  }
}

}  // namespace

void check_table(const TableSchema& table, const RowView& rows,
                 const std::function<std::size_t(std::string_view)>& rows_of) {
  for (const Column& column : table.columns) {
    const std::string_view referred = column.reference.table;
    if (referred.empty() && column.enumerators.empty()) continue;
    const std::string object = "/" + table.name + "/" + column.name;
    if (referred.empty()) {
      check_enumerators(object, column, rows);
    } else {
      check_ids(object, column, rows, rows_of(referred));
    }
  }
  const EventValues& events = *rows.events;
  if (events.columns != 0 &&
      (events.columns != rows_of("events") || events.values.size() != rows.count * events.columns ||
       events.coverage.size() != events.values.size())) {
    throw std::runtime_error("/" + table.name +
                             "/events: it needs a value for each row and each of /events");
  }
  if (table.name == "paths") {
    check_depth_first({reinterpret_cast<const PathRow*>(rows.first), rows.count});
  }
}

void check_job(const Job& job, std::size_t rank_rows) {
  for (const Column& column : job_columns()) {
    if (column.enumerators.empty()) continue;
    check_enumerators("/job/" + column.name, column,
                      {reinterpret_cast<const std::byte*>(&job), 1, sizeof job, nullptr});
  }
  if (static_cast<std::size_t>(job.ranks) != rank_rows) {
    throw std::runtime_error("/job: it has " + std::to_string(job.ranks) +
                             " ranks, but /ranks has " + std::to_string(rank_rows));
  }
}

void check_profile(const Profile& profile) {
  std::map<std::string_view, std::size_t> counts;
  for (const TableSchema& table : table_schemas()) {
    counts[table.name] = table.access.view(profile).count;
  }
  check_job(profile.job, counts["ranks"]);
  for (const TableSchema& table : table_schemas()) {
    check_table(table, table.access.view(profile),
                [&](std::string_view name) { return counts[name]; });
  }
}

}  // namespace mpitally
