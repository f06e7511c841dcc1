#include <map>
#include <memory>
#include <stdexcept>

#include "collector/store/check_tables.hpp"
#include "collector/store/hdf5_profile.hpp"
#include "collector/store/hdf5_values.hpp"
#include "collector/store/summarise.hpp"

namespace mpitally {
namespace {

using hdf5::StoredValues;

bool has_link(hid_t group, const std::string& name) {
  return hdf5::checked(H5Lexists(group, name.c_str(), H5P_DEFAULT)) > 0;
}

bool has_attribute(hid_t object, const std::string& name) {
  return hdf5::checked(H5Aexists(object, name.c_str())) > 0;
}

// What a file lacks was not measured, and must not read as 0.
void mark_not_measured(const Column& column, const MutableRows& rows) {
  for (std::size_t i = 0; i < rows.count; ++i) {
    if (column.type == ColumnType::real) column.in<double>(rows[i]) = not_measured;
    if (column.type == ColumnType::int64) column.in<std::int64_t>(rows[i]) = -1;
  }
}

hdf5::Handle open_for_reading(const std::filesystem::path& path) {
  const auto refuse = [&](const std::string& why) {
    return std::runtime_error("cannot read " + path.string() + ": " + why);
  };
  std::error_code error;
  const bool regular = std::filesystem::is_regular_file(path, error);
  if (error) throw refuse(error.message());
  if (!regular) throw refuse("it is not a file");
  const hdf5::Handle access = hdf5::prepare_file_access();
  if (H5Fis_hdf5(path.c_str()) == 0) {
    throw std::runtime_error(path.string() + " is not a profile: it is not an HDF5 file");
  }
  try {
    return hdf5::Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  } catch (const std::runtime_error& cause) {
    throw refuse(cause.what());
  }
}

class ProfileFile {
 public:
  explicit ProfileFile(const std::filesystem::path& path)
      : path_(path.string()), file_(open_for_reading(path)) {
    check_format();
    for (const TableSchema& table : table_schemas()) {
      reading(table.name, [&] { count_rows(table); });
    }
  }

  bool has(std::string_view table) const { return row_counts_.contains(table); }
  std::size_t rows_of(std::string_view table) const {
    return has(table) ? row_counts_.at(table) : 0;
  }

  Job read_job() const {
    Job job;
    const MutableRows row{reinterpret_cast<std::byte*>(&job), 1, sizeof job, nullptr};
    reading("job", [&] {
      const hdf5::Handle group(H5Gopen2(file_, "job", H5P_DEFAULT));
      for (const Column& column : job_columns()) {
        if (has_attribute(group, column.name)) {
          StoredValues::attribute(group, column.name).read_column(column, row);
        } else {
          mark_not_measured(column, row);
        }
      }
    });
    checking([&] { check_job(job, rows_of("ranks")); });
    return job;
  }

  void read_table(const TableSchema& table, const MutableRows& rows) const {
    for (const Column& column : table.columns) {
      const std::string name = table.name + "/" + column.name;
      reading(name, [&] { read_column(name, column, rows); });
    }
    reading(table.name + "/events", [&] { read_events(table.name, rows); });
    checking([&] {
      check_table(table, {rows.first, rows.count, rows.stride, rows.events},
                  [&](std::string_view name) { return rows_of(name); });
    });
  }

 private:
  void checking(const std::function<void()>& check, const std::string& context = "") const {
    try {
      check();
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(path_ + " is damaged: " + context + error.what());
    }
  }

  void reading(const std::string& object, const std::function<void()>& read) const {
    checking(read, "/" + object + ": ");
  }

  void check_format() const {
    bool ours = false;
    std::int32_t version = 0;
    reading("", [&] {
      if (!has_attribute(file_, "format") || !has_attribute(file_, "format_version")) return;
      const auto format = StoredValues::attribute(file_, "format").read_texts();
      const auto stored_version = StoredValues::attribute(file_, "format_version");
      ours = format.size() == 1 && format[0] == hdf5::format_name && stored_version.count() == 1;
      if (ours) stored_version.read(H5T_NATIVE_INT32, &version);
    });
    if (!ours) {
      throw std::runtime_error(path_ + " is not a profile: mpitally did not write this HDF5 file");
    }
    if (version > hdf5::format_version) {
      throw std::runtime_error(path_ + " has format version " + std::to_string(version) +
                               ", and needs a newer mpitally than " MPITALLY_VERSION);
    }
  }

  void count_rows(const TableSchema& table) {
    if (!has_link(file_, table.name)) return;
    for (const Column& column : table.columns) {
      const std::string name = table.name + "/" + column.name;
      if (!has_link(file_, name)) continue;
      row_counts_[table.name] = StoredValues::dataset(file_, name).count();
      return;
    }
  }

  void read_column(const std::string& name, const Column& column, const MutableRows& rows) const {
    const Reference& reference = column.reference;
    if (has_link(file_, name)) {
      StoredValues::dataset(file_, name).read_column(column, rows);
    } else if (!reference.table.empty() && reference.least == 0) {
      throw std::runtime_error("it is missing, and the table means nothing without it");
    } else {
      mark_not_measured(column, rows);
    }
  }

  void read_events(const std::string& table, const MutableRows& rows) const {
    if (!has_link(file_, table + "/events")) return;
    EventValues& events = *rows.events;
    events.columns = rows_of("events");
    const auto read_matrix = [&](const std::string& name, hid_t type, auto& values) {
      const StoredValues stored = StoredValues::dataset(file_, name);
      if (stored.shape() != std::vector<hsize_t>{rows.count, events.columns}) {
        throw std::runtime_error("it needs a value for each row and each of /events");
      }
      values.resize(stored.count());
      stored.read(type, values.data());
    };
    read_matrix(table + "/events", H5T_NATIVE_DOUBLE, events.values);
    read_matrix(table + "/coverage", H5T_NATIVE_FLOAT, events.coverage);
  }

  std::string path_;
  hdf5::Handle file_;
  std::map<std::string_view, std::size_t> row_counts_;  // of the tables that the file has
};

}  // namespace

Profile read_hdf5(const std::filesystem::path& path) {
  const auto file = std::make_shared<const ProfileFile>(path);
  Profile profile;
  profile.job = file->read_job();
  bool summarised = true;
  for (const TableSchema& table : table_schemas()) {
    if (!file->has(table.name)) {
      summarised = summarised && !table.name.ends_with("_summary");
      continue;
    }
    table.access.load_on_demand(
        profile, file->rows_of(table.name),
        [file, &table](const MutableRows& rows) { file->read_table(table, rows); });
  }
  if (!summarised) summarise(profile);
  return profile;
}

}  // namespace mpitally
