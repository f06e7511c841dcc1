#include "collector/assembly/assemble.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "collector/assembly/assembly.hpp"
#include "collector/store/summarise.hpp"
#include "libcore/link/launch.hpp"

namespace mpitally {
namespace {

void describe_job(Assembly& assembly) {
  const auto page = assembly.pages.get<pages::Job>(shared_by_ranks);
  if (!page || page->ranks < 1 || page->ranks > link::max_ranks) {
    throw std::runtime_error("no rank had reported when the journal ended");
  }
  Job& job = assembly.profile.job;
  job.id = page->id;
  job.launcher = page->launcher;
  job.mpitally_version = page->version;
  job.ranks = page->ranks;
  for (std::int32_t rank = 0; rank < job.ranks; ++rank) {
    const auto identity = assembly.pages.get<pages::Identity>(rank);
    if (identity && identity->started > 0 &&
        (job.started == 0 || identity->started < job.started)) {
      job.started = identity->started;
    }
  }
}

void describe_command(Assembly& assembly, const RankSource& source) {
  const auto command =
      assembly.pages.get<pages::Command>(shared_by_ranks, source.identity.command.bits);
  if (!command) return;
  Profile& profile = assembly.profile;
  profile.ranks.edit().rows.back().program = command->program;
  if (profile.job.mpi_library.empty()) profile.job.mpi_library = command->mpi_library;
  if (!profile.job.program.empty()) return;
  profile.job.program = command->program;
  profile.job.command = command->command;
  profile.job.working_folder = command->working_folder;
  for (const std::string& entry : command->environment) {
    const std::size_t equals = entry.find('=');
    profile.environment.edit().rows.push_back({entry.substr(0, equals), entry.substr(equals + 1)});
  }
}

void add_rank(Assembly& assembly, std::int32_t rank) {
  auto& ranks = assembly.profile.ranks.edit();
  ranks.rows.push_back({.rank = rank});
  auto identity = assembly.pages.get<pages::Identity>(rank);
  auto status = assembly.pages.get<pages::Status>(rank);
  if (!identity || !status || !(status->seconds_per_tick > 0 && status->seconds_per_tick < 1) ||
      !(identity->started > 0 && std::isfinite(identity->started))) {
    ranks.events.add_row();
    return;
  }
  const double started_at = identity->started - assembly.profile.job.started;
  const std::vector<std::size_t>& columns = assembly.event_columns[identity->events.bits];
  const RankSource source{rank, std::move(*identity), std::move(*status), started_at, columns};
  describe_command(assembly, source);
  add_communication(assembly, source);
  add_status(assembly, source);
  add_tree(assembly, source);
}

// Several ranks that we saw make no MPI call have most likely made them behind our back.
void disown_mpi_values(Assembly& assembly) {
  Profile& profile = assembly.profile;
  if (profile.job.ranks == 1 || !profile.mpi.empty() || !profile.job.mpi_library.empty()) return;
  for (RankRow& rank : profile.ranks.edit().rows) {
    rank.mpi_seconds = rank.run_mpi_seconds = rank.failed_poll_seconds = not_measured;
    rank.mpi_calls = rank.failed_polls = rank.bytes_sent = rank.bytes_received = -1;
  }
  for (RegionRow& region : profile.regions.edit().rows) region.mpi_seconds = not_measured;
  for (TimelineRow& reading : profile.timeline.edit().rows) {
    reading.run_mpi_seconds = not_measured;
    reading.mpi_calls = -1;
  }
  assembly.note(
      "mpi",
      "No rank was seen to call MPI_Init, so MPI time and efficiency are not measured. If the "
      "program uses MPI, link mpitally-openmpi or mpitally-mpich before it, or use mpitally run.");
}

// Growing a vector of twenty million rows would, for a moment, need it one and a half times more.
template <class Row>
void reserve_rows(const PageStore& pages, Section section, Table<Row>& table) {
  std::size_t rows = 0;
  for (const auto& [key, page] : pages.all()) {
    if (key.section != section) continue;
    std::uint64_t count = 0;
    wire::Decoder{page.bytes}(count);
    rows += std::min<std::uint64_t>(count, page.bytes.size());
  }
  auto& contents = table.edit();
  contents.rows.reserve(rows);
  contents.events.values.reserve(rows * contents.events.columns);
  contents.events.coverage.reserve(rows * contents.events.columns);
}

}  // namespace

void Assembly::note(const std::string& kind, const std::string& text, std::int32_t rank) {
  auto& rows = profile.notes.edit().rows;
  const auto [place, is_new] = note_rows.try_emplace(text, rows.size());
  if (is_new) rows.push_back({kind, text, 0, rank});
  if (rank >= 0) ++rows[place->second].ranks;
}

void Assembly::note_damage(std::int32_t rank) {
  if (rank >= 0 && std::exchange(last_damaged_rank, rank) == rank) return;
  note("damage", "Some of the journal's data could not be decoded and is left out.", rank);
}

void RankSource::add_events(EventValues& values, const std::vector<pages::EventCell>& cells) const {
  using Form = pages::EventCell::Form;
  if (values.columns == 0) return;
  const std::size_t row = values.values.size() / values.columns;
  values.add_row();
  for (std::size_t index = 0; index < std::min(cells.size(), event_columns.size()); ++index) {
    const pages::EventCell& cell = cells[index];
    if (cell.form == Form::whole)
      values.set(row, event_columns[index], static_cast<double>(cell.whole), 1);
    if (cell.form == Form::estimate && std::isfinite(cell.estimate) && cell.coverage >= 0 &&
        cell.coverage <= 1) {
      values.set(row, event_columns[index], cell.estimate, cell.coverage);
    }
  }
}

Profile assemble(const PageStore& pages, const std::function<void()>& progress) {
  Assembly assembly{pages, progress};
  Profile& profile = assembly.profile;
  describe_job(assembly);
  define_hosts(assembly);
  define_events(assembly);
  define_regions(assembly);
  define_sites(assembly);
  reserve_rows(pages, Section::regions, profile.regions);
  reserve_rows(pages, Section::calls, profile.mpi);
  for (std::int32_t rank = 0; rank < profile.job.ranks; ++rank) {
    add_rank(assembly, rank);
    assembly.step();
  }
  disown_mpi_values(assembly);
  add_message_sizes(assembly);
  add_samples(assembly);
  profile.job.complete =
      std::all_of(profile.ranks.begin(), profile.ranks.end(),
                  [](const RankRow& rank) { return rank.state == RankState::complete; });
  if (progress) progress();
  summarise(profile);
  return std::move(profile);
}

}  // namespace mpitally
