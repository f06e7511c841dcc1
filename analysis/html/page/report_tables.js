// The sections of a report that are mostly tables.

/** @param {number} count */
function omissionRemark(count) {
  return count
    ? remark(`${counted(count, "smaller row")} left out; mpitally export has them all.`)
    : "";
}

/**
 * @template Row
 * @param {(row: Row) => {max: Measured, max_rank: Measured}} spread
 * @param {(row: Row) => boolean} [estimated]
 * @returns {TableColumn<Row>}
 */
function maxColumn(spread, estimated) {
  /** @param {Row} row */
  const show = (row) => {
    const { max, max_rank: rank } = spread(row);
    return rank === null ? "–" : `${estimateMark(max, estimated?.(row))}${duration(max)} (${rank})`;
  };
  const value = (/** @type {Row} */ row) =>
    spread(row).max_rank === null ? null : spread(row).max;
  return { title: "Max (rank)", value, format: duration, show, optional: true };
}

/**
 * The columns that compare ranks, or none if the tables are of one rank.
 * @template Row
 * @param {JobReport} report
 * @param {TableColumn<Row>[]} columns
 */
function amongRanks({ ranks, selection }, columns) {
  return ranks > 1 && selection.rank === null ? columns : [];
}

/** @type {TableColumn<Region>} */
const regionNameColumn = {
  title: "Region",
  value: (row) => row.path,
  show: (row, sorted) => {
    const indent = {
      style: `display: block; padding-left: ${sorted ? 0 : Math.min(row.depth, 12)}rem`,
    };
    return element(
      "span",
      indent,
      (sorted ? row.path : row.region) + (row.open_ranks ? " (open)" : ""),
    );
  },
};

/** @param {ReportPage} page */
function regionsSection(page) {
  const { report } = page;
  const { regions } = report;
  if (!regions.length) return null;
  // The tree sets regions beside the calls and the time of all ranks, so it needs them all.
  const hasTree = page.whole_job.ranks > 0 && !selectionOf(report);
  /** @type {TableColumn<Region>[]} */
  const spread = [
    { title: "Ranks", value: (row) => row.ranks, format: whole },
    { title: "Min", value: (row) => row.seconds.min, format: duration },
    maxColumn((row) => row.seconds),
    {
      title: "Balance",
      // That of the moments between MPI calls would alarm, and cost nothing.
      value: ({ efficiency }) =>
        efficiency && efficiency.communication >= 0.01 ? efficiency.load_balance : null,
      format: ratio,
    },
  ];
  const table = sortableTable(
    "regions-table",
    [
      regionNameColumn,
      { title: "Calls", value: (row) => row.mean_calls, format: amount },
      { title: "Time", value: (row) => row.seconds.mean, format: duration },
      { title: "Self", value: (row) => row.self_seconds.mean, format: duration },
      ...(usesMpi(report)
        ? [
            shareColumn("In MPI", (/** @type {Region} */ row) =>
              quotient(row.mpi_seconds.mean, row.seconds.mean),
            ),
          ]
        : []),
      ...amongRanks(
        report,
        spread.slice(regions.every((row) => row.ranks === report.ranks) ? 1 : 0),
      ),
    ],
    regions,
    { limit: 25, evidence: (row) => `region ${row.region_id}` },
  );
  return section(
    "regions",
    "Regions",
    hasTree ? icicle(page) : "",
    remark(
      "Calls, time and self are means over the ranks that entered a region. Self leaves out the regions within it.",
    ),
    table,
    omissionRemark(report.omitted.regions),
  );
}

/** @type {TableColumn<{function: string, site?: string, path?: string}>[]} */
const callSiteColumns = [
  { title: "Function", value: (row) => row.function },
  { title: "Called from", value: (row) => row.site ?? "", optional: true },
  { title: "Region", value: (row) => row.path ?? "", optional: true },
];

/** @param {JobReport} report */
function waitingView({ waiting, omitted }) {
  if (!waiting.length) return [];
  const estimated = (/** @type {Waiting} */ row) => row.estimated;
  return [
    element("h3", {}, "Waiting in collectives"),
    remark("Times are means over ranks. A ~ marks an estimate from a sample of the calls."),
    sortableTable(
      "waiting-table",
      [
        ...callSiteColumns,
        { title: "Waiting", value: (row) => row.waiting_seconds, format: duration, estimated },
        { title: "Transfer", value: (row) => row.transfer_seconds, format: duration, estimated },
        { title: "Sampled", value: (row) => row.coverage, format: percent },
        { title: "Late", value: (row) => (row.late_ranks.count ? row.late_ranks.text : null) },
      ],
      waiting,
      { limit: 4, evidence: siteKey },
    ),
    omissionRemark(omitted.waiting),
  ];
}

/** @param {JobReport} report */
function pythonCallsView({ python_calls: calls, omitted }) {
  if (!calls.length) return [];
  return [
    element("h3", {}, "From Python, estimated from samples"),
    sortableTable(
      "python-table",
      [
        { title: "Function", value: (row) => row.function },
        { title: "Line", value: (row) => row.place },
        { title: "Ranks", value: (row) => row.ranks, format: whole },
        { title: "Time", value: (row) => row.seconds, format: duration, estimated: () => true },
      ],
      calls,
      { limit: 6 },
    ),
    omissionRemark(omitted.python_calls),
  ];
}

/** @param {JobReport} report */
function mpiSection(report) {
  if (!report.mpi_calls.length) return null;
  /** @param {Call} row */
  const size = (row) => quotient(Math.max(row.bytes_sent ?? 0, row.bytes_received ?? 0), row.calls);
  /** @type {TableColumn<Call>[]} */
  const columns = [
    ...callSiteColumns,
    { title: "Calls", value: (row) => row.mean_calls, format: amount },
    { title: "Time", value: (row) => row.seconds.mean, format: duration },
    shareColumn("Of run", (row) => row.share),
    { title: "Size", value: (row) => size(row) || null, format: bytes },
    ...amongRanks(report, [maxColumn((/** @type {Call} */ row) => row.seconds)]),
  ];
  /** @type {[string, () => Content][]} */
  const views = [
    [
      "By call site",
      () =>
        sortableTable("calls-table", columns, report.mpi_calls, { limit: 8, evidence: siteKey }),
    ],
    ["By function", () => sortableTable("mpi-table", columns, report.mpi_functions)],
  ];
  return section(
    "mpi",
    "MPI calls",
    remark(
      "Calls and time are means over the ranks that made the call. Size is the mean of one call.",
    ),
    switcher(views.slice(0, report.mpi_functions.length ? 2 : 1), "mpi"),
    omissionRemark(report.omitted.mpi_calls),
    ...waitingView(report),
    ...pythonCallsView(report),
  );
}

/** @type {Record<string, string>} */
const categoryNames = {
  mpi: "MPI",
  openmp: "OpenMP waiting",
  maths: "Maths libraries",
  other: "The rest",
};

/** @type {Record<string, string>} */
const categoryColours = {
  application: "var(--useful)",
  mpi: "var(--communication)",
  openmp: "var(--imbalance)",
  maths: "var(--maths)",
};

/** @param {JobReport} report */
function functionsSection(report) {
  const { sampling } = report;
  // Those without samples only call others, and come last.
  const functions = report.functions.filter((row) => row.samples);
  if (!sampling || !functions.length) return null;
  return section(
    "functions",
    "Each function by itself",
    remark(
      `From ${counted(sampling.samples, "sample")} of ${sampling.event} on ${counted(sampling.ranks, "rank")}, ` +
        "without what a function calls. The mean is over ranks. A ? marks a share that rests on few samples.",
    ),
    splitBar(
      Object.entries(sampling.categories).map(([name, share]) => [
        `${categoryNames[name] ?? asTitle(name)} ${percent(share)}`,
        share,
        categoryColours[name] ?? "var(--other)",
      ]),
    ),
    sortableTable(
      "functions-table",
      [
        { title: "Function", value: (row) => row.function },
        shareColumn(
          "Share",
          (row) => row.share,
          (row) => row.few_samples,
        ),
        {
          title: "Mean",
          value: (row) => row.seconds.mean,
          format: duration,
          estimated: () => true,
          optional: true,
        },
        ...amongRanks(report, [
          maxColumn(
            (/** @type {HotFunction} */ row) => row.seconds,
            () => true,
          ),
        ]),
        { title: "Hottest line", value: (row) => row.hottest_line, optional: true },
        {
          title: "Library or program",
          value: (row) => row.module.replace(/.*\//, ""),
          optional: true,
        },
      ],
      functions,
      { limit: 10, evidence: (row) => `function ${row.function}` },
    ),
    functions.length < report.functions.length ? "" : omissionRemark(report.omitted.functions),
  );
}

/** @param {ReportPage} page */
function jobSection({ report, environment, host_count: hostCount }) {
  const { job, hosts, caveats } = report;
  /** @type {(values: string[], total?: number) => string} */
  const some = (values, total = new Set(values).size) =>
    [...new Set(values)].slice(0, 8).join(", ") +
    (total > 8 ? ` and ${whole(total - 8)} more` : "");
  /** @type {[string, string][]} */
  const facts = [
    ["Command", job.command],
    ["Folder", job.working_folder],
    [
      "Started",
      job.started ? d3.utcFormat("%Y-%m-%d %H:%M:%S UTC")(new Date(1000 * job.started)) : "",
    ],
    ["Job", `${job.launcher} ${job.id}`.trim()],
    ["MPI", job.mpi_library],
    [
      "Hosts",
      some(
        hosts.map((host) => host.name),
        hostCount,
      ),
    ],
    [
      "Hardware",
      some(
        hosts.map(
          (host) =>
            host.cpu +
            (host.cores ? ` (${whole(host.cores)} cores, ${bytes(host.memory_bytes)})` : ""),
        ),
      ),
    ],
    ["Kernel", some(hosts.map((host) => host.kernel))],
    ["mpitally", job.mpitally_version],
  ];
  const variables = definitions(
    "facts",
    environment.map(({ name, value }) => [name, value]),
  );
  return section(
    "job",
    "What ran",
    definitions(
      "facts",
      facts.filter(([, value]) => value),
    ),
    environment.length ? folded("environment", "Environment", variables) : "",
    caveats.length ? element("h3", {}, "To judge these numbers") : "",
    ...caveats.map((caveat) => remark(caveat.text)),
  );
}
