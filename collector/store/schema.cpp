#include "collector/store/schema.hpp"

#include <type_traits>

namespace mpitally {
namespace {

using Columns = std::vector<Column>;
using Names = std::span<const std::string_view>;

// Files hold the position in these lists, so names are only ever appended.
constexpr std::string_view boolean_names[] = {"FALSE", "TRUE"};  // h5py reads this pair as bool
constexpr std::string_view state_names[] = {"missing", "partial", "complete"};
constexpr std::string_view ending_names[] = {"unknown", "exited", "aborted", "signaled",
                                             "vanished"};
constexpr std::string_view wait_names[] = {"receive", "send"};
constexpr std::string_view category_names[] = {"application", "mpi", "openmp", "maths", "other"};
constexpr std::string_view call_names[] = {"other",          "init",      "finalize", "abort",
                                           "point_to_point", "wait",      "poll",     "collective",
                                           "synchronising",  "one_sided", "io"};

struct Kind {
  ColumnType type;
  Names enumerators;
};
constexpr Kind kind_of(const bool*) {
  return {ColumnType::boolean, boolean_names};
}
constexpr Kind kind_of(const RankState*) {
  return {ColumnType::enumeration, state_names};
}
constexpr Kind kind_of(const Ending*) {
  return {ColumnType::enumeration, ending_names};
}
constexpr Kind kind_of(const WaitKind*) {
  return {ColumnType::enumeration, wait_names};
}
constexpr Kind kind_of(const CallKind*) {
  return {ColumnType::enumeration, call_names};
}
constexpr Kind kind_of(const CodeCategory*) {
  return {ColumnType::enumeration, category_names};
}
constexpr Kind kind_of(const std::int32_t*) {
  return {ColumnType::int32, {}};
}
constexpr Kind kind_of(const std::int64_t*) {
  return {ColumnType::int64, {}};
}
constexpr Kind kind_of(const double*) {
  return {ColumnType::real, {}};
}
constexpr Kind kind_of(const std::string*) {
  return {ColumnType::text, {}};
}

// A line of columns.def. It is plain data, which compiles far faster than a list of Columns.
struct Entry {
  enum Role : std::uint8_t { table, column, spread } role;
  const char* name;
  const char* description;
  const char* unit = "";
  std::size_t offset = 0;
  Kind kind{};
  Reference reference{};
  TableSchema::Access access{};
};

constexpr Reference defines(std::string_view table) {
  return {table, 0, Reference::row_index};
}
constexpr Reference id_in(std::string_view table) {
  return {table};
}
constexpr Reference optional_id_in(std::string_view table) {
  return {table, -1};
}
constexpr Reference by_rank{"ranks", 0, Reference::ascending};

template <auto table>
RowView view_of(const Profile& profile) {
  const auto& rows = (profile.*table).rows();
  return {reinterpret_cast<const std::byte*>(rows.data()), rows.size(), sizeof rows[0],
          &(profile.*table).events()};
}

template <auto table>
void load_later(Profile& profile, std::size_t count,
                const std::function<void(const MutableRows&)>& fill) {
  using Contents = typename std::remove_reference_t<decltype(profile.*table)>::Contents;
  (profile.*table).load_on_demand([count, fill] {
    Contents contents{decltype(Contents::rows)(count), {}};
    fill({reinterpret_cast<std::byte*>(contents.rows.data()), count, sizeof contents.rows[0],
          &contents.events});
    return contents;
  });
}

// clang-format off
#define KIND(Row, member) kind_of(static_cast<decltype(&std::declval<Row&>().member)>(nullptr))
#define TABLE(member, description) \
  {Entry::table, #member, description, "", 0, {}, {}, \
   {view_of<&Profile::member>, load_later<&Profile::member>}},
#define COLUMN(Row, member, unit, description) \
  {Entry::column, #member, description, unit, offsetof(Row, member), KIND(Row, member)},
#define ID(Row, member, reference, description) \
  {Entry::column, #member, description, "", offsetof(Row, member), KIND(Row, member), reference},
#define SPREAD(Row, member, description) \
  {Entry::spread, #member, description, "s", offsetof(Row, member)},
// clang-format on

constexpr Entry entries[] = {
#include "collector/store/columns.def"
};

#undef KIND
#undef TABLE
#undef COLUMN
#undef ID
#undef SPREAD

void add_spread(Columns& columns, const std::string& name, const Entry& entry) {
  const std::string what = entry.description;
  const auto add = [&](const char* suffix, std::size_t offset, const char* statistic) {
    columns.push_back(
        {name + suffix, ColumnType::real, entry.offset + offset, {}, entry.unit, what + statistic});
  };
  add("_min", offsetof(Spread, min), ": the least of any rank");
  add("_mean", offsetof(Spread, mean), ": the mean over ranks");
  add("_max", offsetof(Spread, max), ": the most of any rank");
  add("_deviation", offsetof(Spread, deviation), ": the population's standard deviation");
  columns.push_back({name + "_max_rank", ColumnType::int32,
                     entry.offset + offsetof(Spread, max_rank), Names(), "",
                     what + ": the rank with the most", optional_id_in("ranks")});
}

struct Schema {
  Columns job;
  std::vector<TableSchema> tables;
};

Schema make_schema() {
  Schema made;
  for (const Entry& entry : entries) {
    if (entry.role == Entry::table) {
      made.tables.push_back({entry.name, entry.access, entry.description, {}});
      continue;
    }
    Columns& columns = made.tables.empty() ? made.job : made.tables.back().columns;
    std::string name = entry.name;
    name.erase(0, name.rfind('.') + 1);  // totals.calls is the column `calls`
    if (entry.role == Entry::spread) {
      add_spread(columns, name, entry);
    } else {
      columns.push_back({name, entry.kind.type, entry.offset, entry.kind.enumerators, entry.unit,
                         entry.description, entry.reference});
    }
  }
  return made;
}

const Schema& schema() {
  static const Schema made = make_schema();
  return made;
}

}  // namespace

const std::vector<Column>& job_columns() {
  return schema().job;
}

const std::vector<TableSchema>& table_schemas() {
  return schema().tables;
}

}  // namespace mpitally
