#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "collector/store/chunk_compressor.hpp"
#include "collector/store/hdf5_library.hpp"
#include "collector/store/hdf5_profile.hpp"
#include "collector/store/valid_text.hpp"

namespace mpitally {
namespace {

using hdf5::checked;
using hdf5::Handle;

// A dataset up to this size lies in its header, which is checksummed and much quicker to make.
constexpr std::size_t compact_bytes = 16 << 10;
constexpr std::size_t chunk_bytes = 1 << 20;

constexpr std::string_view file_description =
    "The profile of a job. /job has attributes; every other group is a table, whose datasets are "
    "its columns. An id is the index of a row in the table that defines it. What was not measured "
    "is NaN, or -1 in an integer.";

// The values of a dataset: `rows` rows, `stride` bytes apart, of `columns` values each.
struct DatasetSource {
  hid_t type;
  std::size_t width;  // of a value
  std::size_t rows;
  std::size_t columns;  // 0 for one dimension
  // Copies `count` rows, from row `first` on, into zeroed memory.
  std::function<void(std::size_t first, std::size_t count, std::byte* to)> copy;

  std::size_t row_bytes() const { return width * std::max<std::size_t>(columns, 1); }
  int dimensions() const { return columns == 0 ? 1 : 2; }
};

template <std::size_t width>
void gather(const std::byte* from, std::size_t stride, std::size_t count, std::byte* to) {
  for (std::size_t i = 0; i < count; ++i) std::memcpy(to + i * width, from + i * stride, width);
}

class ProfileWriter {
 public:
  explicit ProfileWriter(const std::function<void()>& progress) : progress_(progress) {
    checked(H5Pset_layout(compact_, H5D_COMPACT));
    checked(H5Pset_obj_track_times(compact_, false));
    // Keeps a table's links in its header, where creating them costs least.
    checked(H5Pset_link_phase_change(group_properties_, 64, 48));
  }

  void write(hid_t file, const Profile& profile) {
    set_text(file, "format", hdf5::format_name);
    set_attribute(file, "format_version", H5T_NATIVE_INT32, &hdf5::format_version);
    set_text(file, "description", file_description);
    write_job(new_group(file, "job"), profile.job);
    for (const TableSchema& table : table_schemas()) {
      const Handle group = new_group(file, table.name.c_str());
      const RowView rows = table.access.view(profile);
      set_text(group, "description", table.description);
      for (const Column& column : table.columns) write_column(group, column, rows);
      write_events(group, rows);
      if (progress_) progress_();
    }
  }

 private:
  Handle new_group(hid_t file, const char* name) const {
    return Handle(H5Gcreate2(file, name, H5P_DEFAULT, group_properties_, H5P_DEFAULT));
  }

  void set_attribute(hid_t object, const char* name, hid_t type, const void* value) const {
    const Handle attribute(H5Acreate2(object, name, type, scalar_, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(attribute, type, value));
  }

  void set_text(hid_t object, const char* name, std::string_view text) const {
    const std::string valid = valid_text(text);
    checked(H5Tset_size(attribute_text_, valid.size() + 1));
    set_attribute(object, name, attribute_text_, valid.c_str());
  }

  void describe(hid_t dataset, std::string_view unit, std::string_view description) const {
    set_text(dataset, "unit", unit);
    set_text(dataset, "description", description);
  }

  void write_job(hid_t group, const Job& job) const {
    const auto* row = reinterpret_cast<const std::byte*>(&job);
    // An attribute cannot have attributes of its own.
    std::string description = "What ran";
    for (const Column& column : job_columns()) {
      description.append(". ").append(column.name);
      if (!column.unit.empty()) description.append(" (").append(column.unit).append(")");
      description.append(": ").append(column.description);
      if (column.type == ColumnType::text) {
        set_text(group, column.name.c_str(), column.in<std::string>(row));
      } else {
        set_attribute(group, column.name.c_str(), hdf5::value_type(column), row + column.offset);
      }
    }
    set_text(group, "description", description);
  }

  void write_column(hid_t group, const Column& column, const RowView& rows) {
    const Handle dataset = column.type == ColumnType::text ? write_texts(group, column, rows)
                                                           : write_values(group, column, rows);
    describe(dataset, column.unit, column.description);
  }

  Handle write_values(hid_t group, const Column& column, const RowView& rows) {
    const std::size_t width = hdf5::value_bytes(column);
    const auto copy = [&](std::size_t first, std::size_t count, std::byte* to) {
      const auto gather_values = width == 1 ? gather<1> : width == 4 ? gather<4> : gather<8>;
      gather_values(rows[first] + column.offset, rows.stride, count, to);
    };
    return write_dataset(group, column.name.c_str(),
                         {hdf5::value_type(column), width, rows.count, 0, copy});
  }

  // Strings have a fixed length, since HDF5 neither compresses nor checksums the other kind.
  Handle write_texts(hid_t group, const Column& column, const RowView& rows) {
    std::vector<std::string> texts(rows.count);
    std::size_t width = 1;
    for (std::size_t i = 0; i < rows.count; ++i) {
      texts[i] = valid_text(column.in<std::string>(rows[i]));
      width = std::max(width, texts[i].size() + 1);
    }
    const auto copy = [&](std::size_t first, std::size_t count, std::byte* to) {
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(to + i * width, texts[first + i].data(), texts[first + i].size());
      }
    };
    return write_dataset(group, column.name.c_str(),
                         {hdf5::text_type(width), width, rows.count, 0, copy});
  }

  void write_events(hid_t group, const RowView& rows) {
    const EventValues& events = *rows.events;
    if (events.columns == 0) return;
    if (events.values.size() != rows.count * events.columns ||
        events.coverage.size() != events.values.size()) {
      throw std::runtime_error("a table's event values do not match its rows");
    }
    const auto write_matrix = [&](const char* name, hid_t type, const auto& values) {
      const auto copy = [&](std::size_t first, std::size_t count, std::byte* to) {
        std::memcpy(to, &values[first * events.columns], count * events.columns * sizeof values[0]);
      };
      return write_dataset(group, name, {type, sizeof values[0], rows.count, events.columns, copy});
    };
    describe(write_matrix("events", H5T_NATIVE_DOUBLE, events.values), "see /events/unit",
             "A column for each row of /events; NaN where not counted");
    describe(write_matrix("coverage", H5T_NATIVE_FLOAT, events.coverage), "fraction",
             "The share of the time for which each event was counted");
  }

  Handle write_dataset(hid_t group, const char* name, const DatasetSource& source) {
    const hsize_t shape[] = {source.rows, source.columns};
    const Handle space(H5Screate_simple(source.dimensions(), shape, nullptr));
    if (source.rows * source.row_bytes() > compact_bytes) {
      return write_chunked(group, name, space, source);
    }
    Handle dataset(H5Dcreate2(group, name, source.type, space, H5P_DEFAULT, compact_, H5P_DEFAULT));
    if (source.rows > 0) {
      buffer_.assign(source.rows * source.row_bytes(), std::byte{0});
      source.copy(0, source.rows, buffer_.data());
      checked(H5Dwrite(dataset, source.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer_.data()));
    }
    return dataset;
  }

  Handle write_chunked(hid_t group, const char* name, hid_t space, const DatasetSource& source) {
    const std::size_t chunk_rows =
        std::clamp<std::size_t>(chunk_bytes / source.row_bytes(), 1, source.rows);
    const bool shuffled = H5Tget_class(source.type) != H5T_STRING;
    const hsize_t chunk_shape[] = {chunk_rows, source.columns};
    const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
    checked(H5Pset_chunk(properties, source.dimensions(), chunk_shape));
    if (shuffled) checked(H5Pset_shuffle(properties));
    checked(H5Pset_deflate(properties, Z_BEST_SPEED));

    Handle dataset(
        H5Dcreate2(group, name, source.type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
    for (std::size_t first = 0; first < source.rows; first += chunk_rows) {
      buffer_.assign(chunk_rows * source.row_bytes(), std::byte{0});
      source.copy(first, std::min(chunk_rows, source.rows - first), buffer_.data());
      const auto chunk = compressor_.compress(buffer_, shuffled ? source.width : 1);
      const hsize_t corner[] = {first, 0};
      checked(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner, chunk.size(), chunk.data()));
      if (progress_) progress_();
    }
    return dataset;
  }

  const std::function<void()>& progress_;
  Handle scalar_{H5Screate(H5S_SCALAR)};
  Handle attribute_text_ = hdf5::text_type(1);
  Handle compact_{H5Pcreate(H5P_DATASET_CREATE)};
  Handle group_properties_{H5Pcreate(H5P_GROUP_CREATE)};
  std::vector<std::byte> buffer_;
  ChunkCompressor compressor_;
};

}  // namespace

void write_hdf5(const Profile& profile, const std::filesystem::path& path,
                const std::function<void()>& progress) {
  try {
    const Handle access = hdf5::prepare_file_access();
    // The formats of HDF5 1.8 have checksums, and every reader in use knows them.
    checked(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    Handle file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
    ProfileWriter(progress).write(file, profile);
    file.close();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot write " + path.string() + ": " + error.what());
  }
}

}  // namespace mpitally
