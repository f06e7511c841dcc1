// The pages of a large job, in which every rank is a copy of one of a small real job.
#pragma once

#include <algorithm>
#include <map>

#include "collector/journal/merged_pages.hpp"
#include "collector/recovery/left_journals.hpp"
#include "collector/tracing/ring_pages.hpp"
#include "pmpi/collective_sampler.hpp"

namespace mpitally {

inline constexpr int ranks_a_host = 100;

// The real job's last rank and its host, cut down to what a node collector keeps in a job of
// `ranks`. There are no windows, as in any job of over 16,384 ranks.
class Original {
 public:
  struct Cell {
    enum Kind { fixed, ticks, real, peer, cpu, own_rank, job_size, host } kind = fixed;
    std::string bytes;  // of fixed cells in a row
    std::uint64_t number = 0;
  };
  struct Table {
    std::string name;
    std::uint64_t digest = 0;
    std::vector<std::vector<Cell>> rows;
    bool is_by_cpu = false;
  };

  Original(const std::filesystem::path& journal, int job_ranks)
      : ranks(job_ranks),
        pages(LeftJournals(journal).take_pages()),
        job(pages.get<pages::Job>(shared_by_ranks).value_or(pages::Job{})),
        rank(job.ranks - 1),
        identity(pages.get<pages::Identity>(rank).value_or(pages::Identity{})),
        status(pages.get<pages::Status>(rank).value_or(pages::Status{})),
        host(pages.get<pages::Host>(after_all_ranks, identity.host.bits).value_or(pages::Host{})) {
    if (!status.complete) throw std::runtime_error("the journal is not of a finished job");
    job.ranks = ranks;
    rank_tables = read_tables(rank);
    host_tables = read_tables(of_hosts);
    for (const auto& [key, page] : pages.range(rank, Section::ring_part)) {
      if (key.index >> 32 != pages::RingPart::last_calls) continue;
      auto part = wire::decode<pages::RingPart>(page.bytes).value_or(pages::RingPart{});
      part.entries.resize(
          std::min<std::size_t>(part.entries.size(), std::clamp((1 << 18) / ranks, 4, 128)));
      std::uint32_t names = 0;
      for (const auto& entry : part.entries) names = std::max(names, entry.name + 1);
      part.names.resize(names);
      last_calls[key.index] = wire::encode(part);
    }
  }

  int ranks;
  PageStore pages;
  pages::Job job;
  std::int32_t rank;
  pages::Identity identity;
  pages::Status status;
  pages::Host host;
  std::vector<Table> rank_tables;
  std::vector<Table> host_tables;
  std::map<std::uint64_t, std::string> last_calls;
  std::int64_t mpi_calls = 0;

 private:
  std::size_t most_rows(const std::string& table) const {
    if (table == "collectives") return pmpi::CollectiveSampler::capacity_for(ranks);
    if (table == "samples") return std::clamp(2'000'000 / ranks, 48, 4096);
    if (table == "timeline") return 2 * std::clamp((1 << 20) / ranks, 8, 128) - 1;
    if (table == "timed_samples") return (1 << 18) / ranks;
    return table == "clocks" ? 1 : table == "sensor_timeline" ? 128 : SIZE_MAX;
  }

  template <class Value>
  static Value take(wire::Decoder& in) {
    Value value{};
    in(value);
    return value;
  }

  Cell read_cell(const std::string& table, const Column& column, wire::Decoder& in) {
    using Kind = tables::Cell;
    const auto fixed = [&]<class Value>(const Value& value) {
      return Cell{Cell::fixed, wire::encode(value)};
    };
    switch (column.cell.value_or(Kind::flag)) {
      case Kind::time:
      case Kind::moment:
        return {Cell::ticks, "", take<std::uint64_t>(in)};
      case Kind::real:
        return {column.name == "rate" ? Cell::fixed : Cell::real,
                wire::encode(take<wire::Digest>(in))};
      case Kind::peer:
        return {Cell::peer, "", static_cast<std::uint64_t>(take<std::int32_t>(in))};
      case Kind::host:
        return {Cell::host, "", take<wire::Digest>(in).bits};
      case Kind::number: {
        const auto number = take<std::int32_t>(in);
        if (column.name == "cpu") return {Cell::cpu, "", static_cast<std::uint64_t>(number)};
        if (column.name == "communicator_rank") return {Cell::own_rank};
        return column.name == "size" ? Cell{Cell::job_size} : fixed(number);
      }
      case Kind::text:
        return fixed(take<std::string>(in));
      case Kind::events:
        return fixed(take<sent::cell::events>(in));
      case Kind::sizes:
        return fixed(take<sent::cell::sizes>(in));
      case Kind::flag:
      case Kind::thread:
      case Kind::count: {
        const auto number = take<std::uint64_t>(in);
        if (table == "mpi" && column.name == "calls") mpi_calls += as_signed(number) - 1;
        return fixed(number);
      }
      default:
        return fixed(take<wire::Digest>(in));
    }
  }

  static std::int64_t as_signed(std::uint64_t number) { return static_cast<std::int64_t>(number); }

  std::vector<Table> read_tables(std::int32_t owner) {
    std::map<std::uint64_t, Table> by_digest;
    for (const auto& entry : pages.range(owner, Section::rows)) {
      const auto page = wire::decode<pages::Rows>(entry.second.bytes).value_or(pages::Rows{});
      const auto text = pages.get<pages::Declaration>(shared_by_ranks, page.declaration.bits);
      const auto schema = text ? parse_declaration(text->text) : std::nullopt;
      if (!schema) throw std::runtime_error("the journal is damaged");
      Table& table = by_digest[page.declaration.bits];
      table.name = schema->name;
      table.digest = page.declaration.bits;
      table.is_by_cpu = std::ranges::count(schema->columns, "cpu", &Column::name) > 0;
      for (const std::string& bytes : page.rows) {
        wire::Decoder in(bytes);
        std::vector<Cell>& row = table.rows.emplace_back();
        for (const Column& column : schema->columns)
          row.push_back(read_cell(table.name, column, in));
      }
    }
    std::vector<Table> tables;
    for (auto& [digest, table] : by_digest) {
      const std::size_t all = table.rows.size();
      const std::size_t kept = std::min(all, most_rows(table.name));
      for (std::size_t row = 0; row < kept; ++row) table.rows[row] = table.rows[row * all / kept];
      table.rows.resize(kept);
      tables.push_back(std::move(table));
    }
    return tables;
  }
};

// Times differ by up to a thousandth between ranks and steps. So, like real ones, they neither
// compress nor leave a page unchanged.
class CopiedHost {
 public:
  CopiedHost(const Original& original, int number)
      : original_(original), first_rank_(number * ranks_a_host), host_(original.host) {
    host_.name = "node" + std::to_string(number);
    host_.ranks = ranks_a_host;
    host_.cpus = host_.cores = 2 * ranks_a_host;
    host_.memory_bytes *= ranks_a_host;
    id_ = {hash_text(0, host_.name) | 1};
    for (const auto& [key, page] : original.pages.all()) {
      if (key.rank == shared_by_ranks && key.section != Section::job) store_.merge(page.copy(key));
    }
    store_.merge({{shared_by_ranks, Section::job}, 0, wire::encode(original.job)});
    for (int local = 0; local < ranks_a_host; ++local) {
      pages::Identity identity = original.identity;
      identity.host = id_;
      identity.affinity = std::to_string(2 * local) + "-" + std::to_string(2 * local + 1);
      put({first_rank_ + local, Section::identity}, wire::encode(identity));
    }
  }

  const PageStore& store() const { return store_; }

  // Returns the keys of the pages that changed.
  std::vector<PageKey> step(bool with_rows, bool is_last = false) {
    for (int rank = first_rank_; rank < first_rank_ + ranks_a_host; ++rank) {
      for (const Original::Table& table : original_.rank_tables) {
        if (with_rows || table.name == "ranks" || table.name == "threads")
          put_table(rank, table, rank, table.digest);
      }
      for (const auto& [index, bytes] : original_.last_calls) {
        if (with_rows) put({rank, Section::ring_part, index}, bytes);
      }
      put_status(rank, is_last);
    }
    for (const Original::Table& table : original_.host_tables) {
      for (int local = 0; with_rows && local < (table.is_by_cpu ? ranks_a_host : 1); ++local)
        put_table(of_hosts, table, first_rank_ + local,
                  hash_number(id_.bits + local, table.digest));
    }
    if (with_rows) put_merged<pages::SiteSizes>();
    if (with_rows) put_merged<pages::CommunicatorName>();
    host_.time = ++steps_;
    host_.finished = is_last;
    put({after_all_ranks, Section::host, id_.bits}, wire::encode(host_));
    return std::exchange(changes_, {});
  }

 private:
  void put(const PageKey& key, std::string bytes) {
    store_.merge({key, ++sequence_, std::move(bytes)});
    changes_.push_back(key);
  }

  template <class Entry>
  void put_merged() {
    std::uint64_t index = id_.bits;
    for (const auto& [key, page] : original_.pages.range(of_hosts, Entry::section)) {
      auto merged = wire::decode<pages::Merged<Entry>>(page.bytes).value_or(pages::Merged<Entry>{});
      merged.collector = id_;
      put({of_hosts, Entry::section, index++}, wire::encode(merged));
    }
  }

  std::uint64_t varied(std::uint64_t ticks) {
    state_ = scramble(state_ + 1 + first_rank_);
    return ticks + (((state_ >> 48) * (ticks >> 10)) >> 16);
  }

  void put_status(int rank, bool is_last) {
    pages::Status status = original_.status;
    for (Ticks* time : {&status.now.age, &status.now.run, &status.now.run_mpi, &status.mpi})
      *time = Ticks{varied(count(*time))};
    status.complete = is_last;
    if (!is_last) status.ending = Ending::unknown;
    put({rank, Section::status}, wire::encode(status));
  }

  void put_cell(const Original::Cell& cell, int rank) {
    using Cell = Original::Cell;
    wire::Encoder out(row_);
    if (cell.kind == Cell::fixed) row_ += cell.bytes;
    if (cell.kind == Cell::ticks) out(varied(cell.number));
    if (cell.kind == Cell::real) {
      const auto bits = wire::decode<wire::Digest>(cell.bytes).value_or(wire::Digest{}).bits;
      out(std::bit_cast<double>(bits) * static_cast<double>(varied(1 << 30)) / (1 << 30));
    }
    if (cell.kind == Cell::peer) out((rank + 1 + static_cast<int>(cell.number)) % original_.ranks);
    if (cell.kind == Cell::cpu) out(2 * (rank - first_rank_) + static_cast<int>(cell.number % 2));
    if (cell.kind == Cell::own_rank) out(rank);
    if (cell.kind == Cell::job_size) out(original_.ranks);
    if (cell.kind == Cell::host) out(id_);
  }

  void put_table(std::int32_t owner, const Original::Table& table, int rank, std::uint64_t index) {
    constexpr std::size_t rows_a_page = 64;
    for (std::size_t first = 0; first < table.rows.size(); first += rows_a_page) {
      const std::size_t rows = std::min(rows_a_page, table.rows.size() - first);
      std::string bytes;
      wire::Encoder page(bytes);
      page(wire::Digest{table.digest}, rows);
      for (const auto& row : std::span(table.rows).subspan(first, rows)) {
        row_.clear();
        for (const Original::Cell& cell : row) put_cell(cell, rank);
        page(row_);
      }
      put({owner, Section::rows, index++}, std::move(bytes));
    }
  }

  const Original& original_;
  int first_rank_;
  pages::Host host_;
  wire::Digest id_;
  PageStore store_;
  std::vector<PageKey> changes_;
  std::string row_;
  std::uint64_t sequence_ = 0;
  std::uint64_t state_ = 0;
  int steps_ = 0;
};

}  // namespace mpitally
