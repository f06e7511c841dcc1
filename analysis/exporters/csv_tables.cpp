#include "analysis/exporters/csv_writer.hpp"
#include "analysis/format/names.hpp"

namespace mpitally::analysis {

void write_regions_csv(const Profile& profile, CsvWriter& csv) {
  const EventValues& events = profile.regions.events();
  csv.cells("rank", "thread", "region_id", "parent_region_id", "region", "path", "calls", "seconds",
            "self_seconds", "mpi_seconds", "open");
  csv.event_names(profile, events).end_row();
  std::size_t index = 0;
  for (const RegionRow& row : profile.regions) {
    const PathRow& path = profile.paths[row.region_id];
    csv.cells(row.rank, row.thread, row.region_id, path.parent_region_id, path.region, path.path,
              row.calls, row.seconds, row.self_seconds, row.mpi_seconds, row.open);
    csv.event_values(events, index++).end_row();
  }
}

void write_mpi_csv(const Profile& profile, CsvWriter& csv) {
  const auto& rows = profile.mpi.rows();
  csv.cells("rank", "thread", "path", "function", "site", "calls", "seconds", "min_seconds",
            "max_seconds", "bytes_sent", "bytes_received", "failed_polls", "failed_poll_seconds");
  csv.end_row();
  for (const MpiRow& row : rows) {
    const SiteRow& site = profile.sites[row.site_id];
    csv.cells(row.rank, row.thread, path_of(profile, row.region_id), site.function, site.site,
              row.calls, row.seconds, row.min_seconds, row.max_seconds, IfMeasured{row.bytes_sent},
              IfMeasured{row.bytes_received}, row.failed_polls, row.failed_poll_seconds);
    csv.end_row();
  }
}

void write_peers_csv(const Profile& profile, CsvWriter& csv) {
  const auto& rows = profile.peers.rows();
  csv.cells("rank", "peer", "messages", "bytes").end_row();
  for (const PeerRow& row : rows) csv.cells(row.rank, row.peer, row.messages, row.bytes).end_row();
}

void write_ranks_csv(const Profile& profile, CsvWriter& csv) {
  const EventValues& events = profile.ranks.events();
  csv.cells("rank", "host", "state", "seconds", "mpi_seconds", "ending", "exit_code", "signal",
            "program", "affinity", "startup_seconds", "run_seconds", "shutdown_seconds",
            "run_mpi_seconds", "mpi_calls", "failed_polls", "bytes_sent", "bytes_received",
            "user_seconds", "system_seconds", "queued_seconds", "threads", "peak_resident_bytes",
            "read_bytes", "written_bytes");
  csv.event_names(profile, events).end_row();
  std::size_t index = 0;
  for (const RankRow& row : profile.ranks) {
    csv.cells(row.rank, host_of(profile, row), state_name(row.state), row.seconds, row.mpi_seconds,
              ending_name(row.ending), IfMeasured{row.exit_code}, IfMeasured{row.signal},
              row.program, row.affinity, row.startup_seconds, row.run_seconds, row.shutdown_seconds,
              row.run_mpi_seconds, IfMeasured{row.mpi_calls}, IfMeasured{row.failed_polls},
              IfMeasured{row.bytes_sent}, IfMeasured{row.bytes_received}, row.user_seconds,
              row.system_seconds, row.queued_seconds, IfMeasured{row.threads},
              IfMeasured{row.peak_resident_bytes}, IfMeasured{row.read_bytes},
              IfMeasured{row.written_bytes});
    csv.event_values(events, index++).end_row();
  }
}

void write_timeline_csv(const Profile& profile, CsvWriter& csv) {
  const EventValues& events = profile.timeline.events();
  csv.cells("rank", "time", "run_seconds", "run_mpi_seconds", "mpi_calls", "cpu_seconds",
            "resident_bytes", "read_bytes", "written_bytes");
  csv.event_names(profile, events).end_row();
  std::size_t index = 0;
  for (const TimelineRow& row : profile.timeline) {
    csv.cells(row.rank, row.time, row.run_seconds, row.run_mpi_seconds, IfMeasured{row.mpi_calls},
              row.cpu_seconds, IfMeasured{row.resident_bytes}, IfMeasured{row.read_bytes},
              IfMeasured{row.written_bytes});
    csv.event_values(events, index++).end_row();
  }
}

}  // namespace mpitally::analysis
