// The whole profile, with the tables and columns of its HDF5 file.
#include "analysis/exporters/exporters.hpp"
#include "analysis/exporters/json_stream.hpp"
#include "collector/store/schema.hpp"

namespace mpitally::analysis {
namespace {

void write_member(const mpitally::Column& column, const std::byte* row, JsonStream& json) {
  json.key(column.name);
  switch (column.type) {
    case ColumnType::boolean:
      json.boolean(column.in<bool>(row));
      break;
    case ColumnType::enumeration:
      json.text(column.enumerators[column.in<std::uint8_t>(row)]);
      break;
    case ColumnType::int32:
      json.whole(column.in<std::int32_t>(row));
      break;
    case ColumnType::int64:
      json.whole(column.in<std::int64_t>(row));
      break;
    case ColumnType::real:
      json.real(column.in<double>(row));
      break;
    case ColumnType::text:
      json.text(column.in<std::string>(row));
  }
}

void write_event_lists(const EventValues& events, std::size_t row, JsonStream& json) {
  if (events.columns == 0) return;
  json.key("events").begin_array();
  for (std::size_t event = 0; event < events.columns; ++event)
    json.real(events.value_at(row, event));
  json.end().key("coverage").begin_array();
  for (std::size_t event = 0; event < events.columns; ++event)
    json.real(events.coverage_at(row, event));
  json.end();
}

}  // namespace

void export_json(const Profile& profile, const ExportOptions&, std::ostream& out) {
  JsonStream json(out);
  json.begin_object().key("schema").whole(1).key("job").begin_object();
  for (const auto& column : job_columns()) {
    write_member(column, reinterpret_cast<const std::byte*>(&profile.job), json);
  }
  json.end();
  for (const TableSchema& table : table_schemas()) {
    const RowView rows = table.access.view(profile);
    json.key(table.name).begin_array();
    for (std::size_t row = 0; row < rows.count; ++row) {
      json.begin_object();
      for (const auto& column : table.columns) write_member(column, rows[row], json);
      write_event_lists(*rows.events, row, json);
      json.end();
    }
    json.end();
  }
  json.end();
}

}  // namespace mpitally::analysis
