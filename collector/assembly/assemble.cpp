#include "collector/assembly/assemble.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "analysis/summaries/summarise.hpp"
#include "collector/assembly/declared_rows.hpp"
#include "collector/assembly/written_parts.hpp"
#include "collector/journal/version_1.hpp"
#include "libcore/local_link/launch.hpp"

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

void add_rank(Assembly& assembly, DeclaredRows& declared, std::int32_t rank) {
  const auto ranks = assembly.profile.ranks.edit();
  ranks.rows.push_back({.rank = rank});
  auto identity = assembly.pages.get<pages::Identity>(rank);
  auto status = assembly.pages.get<pages::Status>(rank);
  if (!identity || !status || !(status->seconds_per_tick > 0 && status->seconds_per_tick < 1) ||
      !(identity->started > 0 && std::isfinite(identity->started))) {
    ranks.events.add_row();
    return;
  }
  assembly.collectors.insert(identity->host.bits);
  const double started_at = identity->started - assembly.profile.job.started;
  const std::vector<std::size_t>& columns = assembly.event_columns[identity->events.bits];
  const RankSource source{rank, std::move(*identity), std::move(*status), started_at, columns};
  describe_command(assembly, source);
  declared.add(source);
  add_status(assembly, source);
  declared.amend(source);
  settle_status(assembly, source);
  settle_outer_time(assembly, source);
  settle_regions(assembly, source);
  add_traces(assembly, source);
}

// Several ranks that we saw make no MPI call have most likely made them behind our back.
bool has_unseen_mpi(const Assembly& assembly) {
  if (assembly.profile.job.ranks == 1) return false;
  for (const auto& entry : assembly.pages.range(shared_by_ranks, Section::command)) {
    const auto command = wire::decode<pages::Command>(entry.second.bytes);
    if (command && !command->mpi_library.empty()) return false;
  }
  for (std::int32_t rank = 0; rank < assembly.profile.job.ranks; ++rank) {
    const auto status = assembly.pages.get<pages::Status>(rank);
    if (status && status->mpi != Ticks{}) return false;
  }
  return true;
}

void disown_mpi_values(Assembly& assembly) {
  Profile& profile = assembly.profile;
  for (RankRow& rank : std::span(profile.ranks.edit().rows).subspan(assembly.first_rank)) {
    rank.mpi_seconds = rank.run_mpi_seconds = rank.failed_poll_seconds = not_measured;
    rank.mpi_calls = rank.failed_polls = rank.bytes_sent = rank.bytes_received = -1;
  }
  for (RegionRow& region : profile.regions.edit().rows) region.mpi_seconds = not_measured;
  profile.time.clear();
  for (TimelineRow& reading : profile.timeline.edit().rows) {
    reading.run_mpi_seconds = not_measured;
    reading.mpi_calls = -1;
  }
  assembly.note(
      "mpi",
      "No rank was seen to call MPI_Init, so MPI time and efficiency are not measured. If the "
      "program uses MPI, link mpitally-openmpi or mpitally-mpich before it, or use mpitally run.");
}

void define_ids(Assembly& assembly) {
  describe_job(assembly);
  define_hosts(assembly);
  define_events(assembly);
  define_regions(assembly);
  define_sites(assembly);
  define_frames(assembly);
}

// Without a file, the whole job is one part.
Profile assemble_parts(const PageStore& pages, const std::function<void()>& progress,
                       ProfileWriter* file, std::size_t part_rows) {
  if (const auto migrated = migrate_version_1(pages))
    return assemble_parts(*migrated, progress, file, part_rows);
  if (const auto renumbered = renumber_ranks(pages))
    return assemble_parts(*renumbered, progress, file, part_rows);
  Assembly assembly{pages, progress};
  Profile& profile = assembly.profile;
  define_ids(assembly);
  profile.ranks.reserve(profile.job.ranks);
  DeclaredRows declared(assembly);
  const bool disowns_mpi = has_unseen_mpi(assembly);
  const PartStep steps[] = {sample_step(assembly), team_time_step(assembly),
                            gpu_time_step(assembly)};
  const std::unique_ptr<Summariser> summariser = all_summarisers();
  std::optional<WrittenParts> parts;
  // Old pages of samples define their functions as they go.
  const PageStore::Range old_names = pages.range(shared_by_ranks, Section::old_sample_name);
  if (file != nullptr && old_names.begin() == old_names.end()) {
    parts.emplace(profile, *file);
  } else {
    declared.reserve_all();
  }
  for (std::int32_t next = 1; next <= profile.job.ranks; ++next) {
    add_rank(assembly, declared, next - 1);
    assembly.step();
    if (next < profile.job.ranks && (!parts || parts->rows_held() < part_rows)) continue;
    if (disowns_mpi) disown_mpi_values(assembly);
    settle_files(assembly);
    for (const PartStep& step : steps) step.settle_part();
    if (progress && !parts) progress();
    summariser->add(profile, assembly.part());
    if (parts) parts->put_away();
    assembly.first_rank = next;
  }
  for (const PartStep& step : steps) {
    if (step.finish) step.finish();
  }
  declared.add_hosts();
  describe_communicators(assembly);
  add_message_sizes(assembly);
  add_collectors_notes(assembly);
  profile.job.complete = std::ranges::all_of(
      profile.ranks, [](const RankRow& rank) { return rank.state == RankState::complete; });

  summariser->settle(profile);
  const auto add_again = [&](JobPart part) {
    summariser->add_again(profile, part);
    for (std::size_t rank = 0; rank < part.size(); ++rank) assembly.step();
  };
  if (parts) {
    parts->revisit(add_again);
  } else {
    add_again(profile.ranks.rows());
  }
  summariser->finish(profile);
  return std::move(profile);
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
  return assemble_parts(pages, progress, nullptr, 0);
}

Profile assemble_into(ProfileWriter& file, const PageStore& pages,
                      const std::function<void()>& progress, std::size_t part_rows) {
  Profile profile = assemble_parts(pages, progress, &file, part_rows);
  file.finish(profile);
  return profile;
}

}  // namespace mpitally
