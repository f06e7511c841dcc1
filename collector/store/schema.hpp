// The tables and columns of a Profile as data, for code that treats them all alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collector/store/profile.hpp"

namespace mpitally {

// The member is a bool, an enum of one byte, std::int32_t, std::int64_t, double or std::string.
enum class ColumnType : std::uint8_t { boolean, enumeration, int32, int64, real, text };

// What the values of an int32 column have to do with the rows of a table.
struct Reference {
  std::string_view table;  // empty if the column holds no ids
  std::int32_t least = 0;  // below 0 where the row may refer to none
  enum Order : std::uint8_t { any, ascending, row_index } order = any;
};

struct Column {
  std::string name;
  ColumnType type;
  std::size_t offset;                             // of the member in its row
  std::span<const std::string_view> enumerators;  // the names of the values 0, 1, ...
  std::string_view unit;
  std::string description;
  Reference reference;

  template <class Value>
  const Value& in(const std::byte* row) const {
    return *reinterpret_cast<const Value*>(row + offset);
  }
  template <class Value>
  Value& in(std::byte* row) const {
    return *reinterpret_cast<Value*>(row + offset);
  }
};

// The rows of a table, without their type.
template <class Byte, class Events>
struct UntypedRows {
  Byte* first;
  std::size_t count;
  std::size_t stride;
  Events* events;

  Byte* operator[](std::size_t index) const { return first + index * stride; }
};
using RowView = UntypedRows<const std::byte, const EventValues>;
using MutableRows = UntypedRows<std::byte, EventValues>;

struct TableSchema {
  struct Access {
    RowView (*view)(const Profile&);
    // On its first use the table gets `count` default rows, which are passed to `fill`.
    void (*load_on_demand)(Profile&, std::size_t count,
                           const std::function<void(const MutableRows&)>& fill);
  };

  std::string name;
  Access access;
  std::string_view description;
  std::vector<Column> columns;
};

const std::vector<Column>& job_columns();
const std::vector<TableSchema>& table_schemas();

}  // namespace mpitally
