#pragma once

#include "collector/store/balance_rows.hpp"
#include "collector/store/rows.hpp"
#include "collector/store/sample_rows.hpp"
#include "collector/store/table.hpp"

namespace mpitally {

// All that is known of a job. Every id in a table is valid in the table that defines it.
struct Profile {
  Job job;
  Table<VariableRow> environment;
  Table<NoteRow> notes;
  Table<HostRow> hosts;
  Table<EventRow> events;
  Table<PathRow> paths;
  Table<SiteRow> sites;
  Table<CommunicatorRow> communicators;

  Table<RankRow> ranks;
  Table<ThreadRow> threads;
  Table<WaitRow> waits;
  Table<MemberRow> members;
  Table<CollectiveRow> collectives;
  Table<TimelineRow> timeline;
  Table<MessageSizeRow> message_sizes;
  Table<SymbolRow> symbols;
  Table<SamplingRow> sampling;
  Table<LineRow> lines;
  Table<StackRow> stacks;

  // Tens of millions of rows in a large job, so the default report does without them.
  Table<RegionRow> regions;
  Table<MpiRow> mpi;
  Table<PeerRow> peers;
  Table<FunctionRow> functions;

  // Made by `summarise`.
  Table<RegionSummaryRow> region_summary;
  Table<MpiSummaryRow> mpi_summary;
  Table<SiteSummaryRow> site_summary;
  Table<WaitingSummaryRow> waiting_summary;
  Table<LateRankRow> late_ranks;
  Table<SlowRankRow> slow_ranks;
  Table<IntervalRow> intervals;
  Table<TrendRow> trends;
  Table<FunctionSummaryRow> function_summary;
};

}  // namespace mpitally
