// The data that analysis/html puts into each page, as far as the scripts use it.

type Measured = number | null;

interface Spread {
  min: Measured;
  mean: Measured;
  max: Measured;
  max_rank: Measured;
}
interface RankList {
  count: number;
  text: string;
  groups: number[];
}
interface RankGroups {
  ranks: number;
  size: number;
  count: number;
}

interface Efficiency {
  parallel: number;
  load_balance: number;
  communication: number;
  between_hosts: Measured;
  within_hosts: Measured;
  seconds: number;
  useful_seconds: number;
  imbalance_seconds: number;
  communication_seconds: number;
}

interface Finding {
  kind: string;
  title: string;
  ranks: RankList;
  seconds: Measured;
  message: string;
  evidence: string[];
  advice: string;
  region_id: Measured;
  site_id: Measured;
  hot_function: string;
}

interface Metric {
  name: string;
  value: Measured;
  unit: "count" | "ns" | "ratio" | "share" | "1/s";
  coverage: Measured;
  derived: boolean;
}

interface Region {
  region_id: number;
  parent_region_id: number;
  region: string;
  path: string;
  depth: number;
  ranks: number;
  open_ranks: number;
  calls: Measured;
  seconds: Spread;
  self_seconds: Spread;
  mpi_seconds: Spread;
  efficiency: Efficiency | null;
  /** The value and coverage of each of the page's `region_metrics`. */
  metrics: [Measured, Measured][];
}

interface Call {
  function: string;
  site?: string;
  path?: string;
  site_id?: Measured;
  region_id?: Measured;
  ranks: number;
  calls: Measured;
  seconds: Spread;
  share: Measured;
  bytes_sent: Measured;
}

interface Waiting {
  function: string;
  site: string;
  path: string;
  waiting_seconds: Measured;
  transfer_seconds: Measured;
  coverage: Measured;
  late_ranks: RankList;
}

interface HotFunction {
  function: string;
  module: string;
  category: string;
  hottest_line: string;
  samples: number;
  few_samples: boolean;
  share: Measured;
  seconds: Spread;
}

interface RankLine {
  rank: number;
  host: string;
  useful_seconds: Measured;
  run_mpi_seconds: Measured;
  cpu_seconds: Measured;
  queued_seconds: Measured;
  peak_resident_bytes: Measured;
  affinity: string;
}

interface RanksAlike {
  description: string;
  ranks: RankList;
}

interface JobReport {
  complete: boolean;
  ranks: number;
  verdict: string;
  efficiency: Efficiency | null;
  findings: Finding[];
  outcome: {
    status: string;
    summary: string;
    stalled_seconds: Measured;
    endings: RanksAlike[];
    places: RanksAlike[];
  };
  overheads: { startup_seconds: Measured; shutdown_seconds: Measured; profiler_share: Measured };
  job: {
    id: string;
    launcher: string;
    program: string;
    command: string;
    working_folder: string;
    mpi_library: string;
    mpitally_version: string;
    started: Measured;
  };
  selection: { rank: Measured; region: string };
  hosts: { name: string; cpu: string; kernel: string; cores: Measured; memory_bytes: Measured }[];
  events: { name: string; definition: string; measured: boolean; reason: string }[];
  metrics: Metric[];
  regions: Region[];
  mpi_functions: Call[];
  mpi_calls: Call[];
  waiting: Waiting[];
  functions: HotFunction[];
  sampling: {
    event: string;
    samples: number;
    ranks: number;
    categories: Record<string, number>;
  } | null;
  slowest_ranks: RankLine[];
  caveats: { text: string }[];
  omitted: Record<string, number>;
}

/** Means over the ranks that have data. */
interface RankTimes {
  ranks: number;
  useful_seconds: Measured;
  mpi_seconds: Measured;
  most_useful_seconds: Measured;
  slowest_rank: Measured;
}
interface MessageSize {
  function: string;
  least_bytes: number;
  messages: number;
}

/** Grids go row after row, with a row for each group of ranks. */
interface ReportPage {
  report: JobReport;
  region_metrics: Metric[];
  groups: RankGroups;
  whole_job: RankTimes;
  group_times: RankTimes[];
  region_calls: { region_id: number; function: string; seconds: number }[];
  timeline: { columns: number; seconds: number; quantities: Record<string, Measured[]> };
  matrix: { bytes: Measured[]; messages: Measured[] };
  message_sizes: MessageSize[];
  environment: { name: string; value: string }[];
  host_count: number;
}

interface Interval {
  estimate: Measured;
  low: Measured;
  high: Measured;
}
interface ComparedRun {
  file: string;
  ranks: number;
  hosts: number;
  seconds: number;
  complete: boolean;
}
interface PartCost {
  seconds: Measured;
  calls: Measured;
  bytes: Measured;
}
interface PartChange {
  kind: string;
  name: string;
  base: PartCost;
  new: PartCost;
  seconds: Interval;
  time_changed: boolean;
  message: string;
}
interface DiffSide {
  seconds: number;
  runs: ComparedRun[];
}

interface DiffPage {
  program: string;
  verdict: "regression" | "no_regression" | "inconclusive";
  summary: string;
  warnings: string[];
  threshold: number;
  slowdown: Interval;
  base: DiffSide;
  new: DiffSide;
  changes: PartChange[];
}

interface ScalingStep {
  ranks: number;
  runs: number;
  seconds: number;
  ideal_seconds: number;
  speedup: number;
  efficiency: number;
  load_balance: Measured;
  communication: Measured;
  computation: Measured;
}
interface LaggingPart {
  kind: string;
  name: string;
  seconds: Measured[];
  lost_seconds: number;
  scales_to: number;
  law: { formula: string } | null;
}
interface Prediction {
  ranks: number;
  seconds: Interval;
}

interface ScalePage {
  program: string;
  kind: "strong" | "weak";
  summary: string;
  outlook: string[];
  warnings: string[];
  runs: ComparedRun[];
  steps: ScalingStep[];
  lagging: LaggingPart[];
  forecast: { predictions: Prediction[]; curve: Prediction[] } | null;
}
