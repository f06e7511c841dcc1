// The pages of declared tables, and a structure for what a host sends of each built-in one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/journal/sections.hpp"
#include "collector/store/schema.hpp"
#include "libcore/system/hash.hpp"

namespace mpitally {
namespace pages {

// Its index is the `declaration_digest` of its text.
struct Declaration {
  static constexpr Section section = Section::declaration;
  std::string text;

  static void fields(auto& self, auto& visit) { visit(self.text); }
};

// Some of a rank's or a node collector's rows of one table. Its index is the declaration's digest,
// plus the writer's if there may be several, plus a page number.
// Each row is its cells in the declared order, with counts and times stored plus one, so that
// `no_value` is short. Since a row carries its length, a reader can skip the cells that it does not
// know.
struct Rows {
  static constexpr Section section = Section::rows;
  Digest declaration;
  std::vector<std::string> rows;

  static void fields(auto& self, auto& visit) { visit(self.declaration, self.rows); }
};

constexpr Digest declaration_digest(std::string_view text) {
  return {hash_text(0, text) | 1};
}

struct SizeCount {
  std::uint8_t bucket = 0;
  std::uint64_t messages = 0;

  friend bool operator==(const SizeCount&, const SizeCount&) = default;
  static void fields(auto& self, auto& visit) { visit(self.bucket, self.messages); }
};

}  // namespace pages

// The columns end before the first whose kind of cell this release does not know. Nothing if the
// text is no declaration, or is beyond the limits.
std::optional<TableSchema> parse_declaration(std::string_view text);
inline constexpr std::size_t max_declared_tables = 64;

// From a row of `ranks` to one of `timeline`, sent or stored.
void copy_run_activities(const auto& from, auto& to) {
#define SENT(cell, name, merge, unit, description) to.name = from.name;
#include "collector/store/run_activities.def"
#undef SENT
}

namespace sent {

// What holds each kind of cell on a host.
namespace cell {
using flag = bool;
using number = std::int32_t;
using count = std::uint64_t;
using time = Ticks;
using moment = Ticks;
using text = std::string;
using thread = std::uint32_t;
using region = wire::Digest;
using within = wire::Digest;
using site = wire::Digest;
using stack = wire::Digest;
using communicator = wire::Digest;
using real = double;
using host = wire::Digest;  // of the node collector
using peer = std::int32_t;
using events = std::vector<pages::EventCell>;
using sizes = std::vector<pages::SizeCount>;
}  // namespace cell

inline constexpr Ticks no_time{tables::no_value};

template <class Value>
void put_cell(wire::Encoder& out, const Value& value) {
  if constexpr (std::is_same_v<Value, std::uint64_t> || std::is_same_v<Value, Ticks>) {
    out(static_cast<std::uint64_t>(value) + 1);
  } else {
    out(value);
  }
}

template <class Row>
inline constexpr std::string_view declaration;

// clang-format off
#define MPITALLY_TABLES "collector/store/tables.def"
#define TABLE(Row, name, description) struct Row {
#define SENT(kind, name, merge, unit, description) cell::kind name{};
#define END };
#include "libcore/tables/expand.inc"

#define TABLE(Row, name, description) \
  inline void put_row([[maybe_unused]] wire::Encoder& out, [[maybe_unused]] const Row& row) {
#define SENT(kind, name, merge, unit, description) put_cell(out, row.name);
#define END }
#include "libcore/tables/expand.inc"

#define TABLE(Row, name, description) \
  template <> inline constexpr std::string_view declaration<Row> = \
      MPITALLY_DECLARE_TABLE(name, description)
#define TABLE_VERSION MPITALLY_DECLARE_VERSION
#define TABLE_ACTIVITY MPITALLY_DECLARE_ACTIVITY
#define SENT MPITALLY_DECLARE_COLUMN
#define END "\n";
#include "libcore/tables/expand.inc"
#undef MPITALLY_TABLES
// clang-format on

// Its columns of the time account are not measured.
TimelineRow timeline_row(const pages::Moment& moment, double seconds_per_tick);

}  // namespace sent
}  // namespace mpitally
