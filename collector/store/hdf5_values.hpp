#pragma once

#include <string>
#include <vector>

#include "collector/store/hdf5_library.hpp"

namespace mpitally::hdf5 {

// A dataset or an attribute of a file that anyone may have written. Failures throw.
class StoredValues {
 public:
  static StoredValues dataset(hid_t group, const std::string& name);
  static StoredValues attribute(hid_t object, const std::string& name);

  // Empty for a scalar.
  const std::vector<hsize_t>& shape() const { return shape_; }
  std::size_t count() const { return count_; }

  // `to` has room for count() values of `type`.
  void read(hid_t type, void* to) const;
  std::vector<std::string> read_texts() const;
  // Sets the column's member in each of `rows`, of which there must be count().
  void read_column(const Column& column, const MutableRows& rows) const;

 private:
  StoredValues(Handle object, bool is_dataset);
  void read_enumeration(const Column& column, const MutableRows& rows) const;

  Handle object_;
  bool is_dataset_;
  Handle type_;
  std::vector<hsize_t> shape_;
  std::size_t count_ = 0;
};

}  // namespace mpitally::hdf5
