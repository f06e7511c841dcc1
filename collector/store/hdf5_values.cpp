#include "collector/store/hdf5_values.hpp"

#include <cstring>
#include <stdexcept>

namespace mpitally::hdf5 {
namespace {

template <class Value>
void scatter(const StoredValues& stored, const Column& column, const MutableRows& rows) {
  std::vector<Value> values(rows.count);
  stored.read(value_type(column), values.data());
  for (std::size_t i = 0; i < rows.count; ++i) column.in<Value>(rows[i]) = values[i];
}

}  // namespace

StoredValues StoredValues::dataset(hid_t group, const std::string& name) {
  return {Handle(H5Dopen2(group, name.c_str(), H5P_DEFAULT)), true};
}

StoredValues StoredValues::attribute(hid_t object, const std::string& name) {
  return {Handle(H5Aopen(object, name.c_str(), H5P_DEFAULT)), false};
}

StoredValues::StoredValues(Handle object, bool is_dataset)
    : object_(std::move(object)),
      is_dataset_(is_dataset),
      type_(is_dataset ? H5Dget_type(object_) : H5Aget_type(object_)) {
  const Handle space(is_dataset ? H5Dget_space(object_) : H5Aget_space(object_));
  shape_.resize(checked(H5Sget_simple_extent_ndims(space)));
  checked(H5Sget_simple_extent_dims(space, shape_.data(), nullptr));
  count_ = checked(H5Sget_simple_extent_npoints(space));

  // A false length must not make us allocate what the file cannot hold.
  constexpr double best_deflate_ratio = 1032;
  auto bytes = static_cast<double>(H5Tget_size(type_));
  for (const hsize_t extent : shape_) bytes *= static_cast<double>(extent);
  if (is_dataset &&
      bytes > best_deflate_ratio * static_cast<double>(H5Dget_storage_size(object_))) {
    throw std::runtime_error("it claims more values than are stored");
  }
}

void StoredValues::read(hid_t type, void* to) const {
  if (count_ == 0) return;
  checked(is_dataset_ ? H5Dread(object_, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, to)
                      : H5Aread(object_, type, to));
}

std::vector<std::string> StoredValues::read_texts() const {
  if (H5Tget_class(type_) != H5T_STRING) throw std::runtime_error("it is not text");
  std::vector<std::string> texts(count_);
  if (checked(H5Tis_variable_str(type_)) > 0) {
    std::vector<char*> pointers(count_);
    read(type_, pointers.data());
    for (std::size_t i = 0; i < count_; ++i) {
      if (pointers[i] != nullptr) texts[i] = pointers[i];
      H5free_memory(pointers[i]);
    }
    return texts;
  }
  const std::size_t width = H5Tget_size(type_);
  std::vector<char> bytes(count_ * width);
  read(type_, bytes.data());
  for (std::size_t i = 0; i < count_; ++i) {
    texts[i].assign(&bytes[i * width], strnlen(&bytes[i * width], width));
  }
  return texts;
}

void StoredValues::read_enumeration(const Column& column, const MutableRows& rows) const {
  std::vector<std::int16_t> values(count_);
  read(H5T_NATIVE_INT16, values.data());
  for (std::size_t i = 0; i < count_; ++i) {
    // What a byte cannot hold stays a value that no enumeration has.
    const bool fits = values[i] >= 0 && values[i] <= UINT8_MAX;
    column.in<std::uint8_t>(rows[i]) = fits ? static_cast<std::uint8_t>(values[i]) : UINT8_MAX;
  }
}

void StoredValues::read_column(const Column& column, const MutableRows& rows) const {
  if (count_ != rows.count || shape_.size() > 1) {
    throw std::runtime_error("it has " + std::to_string(count_) + " values for " +
                             std::to_string(rows.count) + " rows");
  }
  switch (column.type) {
    case ColumnType::boolean:
    case ColumnType::enumeration:
      return read_enumeration(column, rows);
    case ColumnType::int32:
      return scatter<std::int32_t>(*this, column, rows);
    case ColumnType::int64:
      return scatter<std::int64_t>(*this, column, rows);
    case ColumnType::real:
      return scatter<double>(*this, column, rows);
    case ColumnType::text:
      std::vector<std::string> texts = read_texts();
      for (std::size_t i = 0; i < count_; ++i) column.in<std::string>(rows[i]).swap(texts[i]);
  }
}

}  // namespace mpitally::hdf5
