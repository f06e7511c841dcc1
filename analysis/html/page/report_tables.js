// The sections of a report that are mostly tables.

/**
 * @param {JobReport} report
 * @param {string} list
 */
function omissionRemark(report, list) {
  const count = report.omitted[list];
  return count
    ? remark(`${counted(count, "smaller row")} left out; mpitally export has them all.`)
    : "";
}

/**
 * @template {{seconds: Spread}} Row
 * @returns {TableColumn<Row>[]}
 */
function spreadColumns() {
  return [
    { title: "Mean", value: (row) => row.seconds.mean, format: duration },
    { title: "Most", value: (row) => row.seconds.max, format: duration },
    { title: "On rank", value: (row) => row.seconds.max_rank, format: orDash(String) },
  ];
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
  const { regions, efficiency } = page.report;
  // The tree sets regions beside the calls and the time of all ranks, so it needs them all.
  const hasTree = page.whole_job.ranks > 0 && !selectionOf(page.report);
  const chart = hasTree ? icicle(page) : "";
  const how = hasTree
    ? "Width is the mean time on a rank. Choose a bar to zoom in, and again to zoom out."
    : "";
  if (!regions.length) {
    return section(
      "regions",
      "Regions",
      remark(
        `No regions were marked${hasTree ? ", so these are calls and functions" : ""}. ${how}`,
      ),
      chart,
    );
  }
  const table = sortableTable(
    "regions-table",
    [
      regionNameColumn,
      { title: "Calls", value: (row) => row.calls, format: amount },
      ...spreadColumns(),
      { title: "Self", value: (row) => row.self_seconds.mean, format: duration },
      { title: "In MPI", value: (row) => row.mpi_seconds.mean, format: duration },
      { title: "Balance", value: (row) => row.efficiency?.load_balance ?? null, format: ratio },
      shareColumn("Of the run", (row) => (row.seconds.mean ?? NaN) / (efficiency?.seconds ?? NaN)),
    ],
    regions,
    { limit: 25, evidence: (row) => `region ${row.region_id}` },
  );
  return section(
    "regions",
    "Regions",
    remark(how),
    chart,
    table,
    omissionRemark(page.report, "regions"),
  );
}

/** @type {TableColumn<{function: string, site?: string, path?: string}>[]} */
const callSiteColumns = [
  { title: "Function", value: (row) => row.function },
  { title: "Called from", value: (row) => row.site ?? "" },
  { title: "Region", value: (row) => row.path ?? "" },
];

/** @param {JobReport} report */
function mpiSection(report) {
  const places = callSiteColumns.slice(0, report.regions.length ? 3 : 2);
  /** @type {TableColumn<Call>[]} */
  const totals = [
    { title: "Calls", value: (row) => row.calls, format: amount },
    { title: "Sent", value: (row) => row.bytes_sent, format: bytes },
    ...spreadColumns(),
    shareColumn("Of the run", (row) => row.share),
  ];
  /** @type {TableColumn<Waiting>[]} */
  const split = [
    { title: "Waiting", value: (row) => row.waiting_seconds, format: duration },
    { title: "Transfer", value: (row) => row.transfer_seconds, format: duration },
    { title: "Calls sampled", value: (row) => row.coverage, format: percent },
    { title: "Late", value: (row) => (row.late_ranks.count ? row.late_ranks.text : "–") },
  ];
  /** @param {Call} row */
  const evidence = (row) => `call ${row.site_id} ${row.region_id}`;
  const sites = sortableTable("calls-table", [...places, ...totals], report.mpi_calls, {
    limit: 10,
    evidence,
  });
  /** @type {[string, () => Content][]} */
  const views = [
    ["By call site", () => sites],
    ["By function", () => sortableTable("mpi-table", [places[0], ...totals], report.mpi_functions)],
    [
      "Waiting in collectives",
      () => sortableTable("waiting-table", [...places, ...split], report.waiting),
    ],
  ];
  const lists = [report.mpi_calls, report.mpi_functions, report.waiting];
  return section(
    "mpi",
    "MPI calls",
    remark("Calls and bytes are sums over ranks; times are of one rank."),
    switcher(views.filter((_, index) => index === 0 || lists[index].length > 0)),
    omissionRemark(report, "mpi_calls"),
  );
}

/** @type {Record<string, string>} */
const categoryNames = { mpi: "MPI", openmp: "OpenMP", maths: "Maths libraries" };

/** @type {Record<string, string>} */
const categoryColours = {
  application: "var(--useful)",
  mpi: "var(--communication)",
  openmp: "var(--imbalance)",
  maths: "var(--maths)",
};

/** @param {JobReport} report */
function functionsSection(report) {
  const { sampling, functions } = report;
  const title = "Hot functions";
  if (report.selection.region)
    return section("functions", title, remark("Samples are not kept by region."));
  if (!sampling || !functions.length)
    return section("functions", title, remark("No samples were taken."));
  return section(
    "functions",
    title,
    remark(
      `${counted(sampling.samples, "sample")} of ${sampling.event} on ${counted(sampling.ranks, "rank")}, ` +
        "in each function itself. A ~ marks too few samples to trust.",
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
        { title: "Where", value: (row) => row.hottest_line || row.module.replace(/.*\//, "") },
        {
          title: "Samples",
          value: (row) => row.samples,
          format: whole,
          show: (row) => (row.few_samples ? "~" : "") + whole(row.samples),
        },
        ...spreadColumns(),
        shareColumn("Share", (row) => row.share),
      ],
      functions,
      { limit: 10, evidence: (row) => `function ${row.function}` },
    ),
    omissionRemark(report, "functions"),
  );
}

/** @param {Metric} metric */
function metricText({ value, unit, coverage }) {
  if (value === null) return "not counted";
  const text = {
    count: amount(value),
    ns: duration(value / 1e9),
    ratio: ratio(value),
    share: percent(value),
    "1/s": `${amount(value)}/s`,
  }[unit];
  return (coverage ?? 1) < 0.9995 ? `~${text}` : text;
}

/** @param {ReportPage} page */
function countersSection({ report, region_metrics: regionMetrics }) {
  const { events, metrics, regions, selection } = report;
  const scope = selection.rank === null ? "Whole job" : `Rank ${selection.rank}`;
  if (!events.length) return section("counters", "Counters", remark("No events were asked for."));
  const uncounted = events.filter((event) => !event.measured);
  const failures = [...new Set(uncounted.map((event) => event.reason))].map((reason) => {
    const names = uncounted.filter((event) => event.reason === reason).map((event) => event.name);
    return warning(`Not counted: ${names.join(", ")}. Reason: ${reason}`);
  });
  if (!metrics.length) return section("counters", "Counters", ...failures);
  /** @param {Metric} metric */
  const definition = ({ name, derived }) =>
    derived ? "derived" : (events.find((event) => event.name === name)?.definition ?? "");
  const totals = sortableTable(
    "counters-table",
    [
      { title: "Event", value: (row) => row.name },
      { title: "Counted as", value: definition },
      { title: scope, value: (row) => row.value, format: amount, show: metricText },
      shareColumn("Coverage", (row) => (row.value === null ? null : row.coverage)),
    ],
    metrics,
  );
  /** @type {TableColumn<Region>[]} */
  const columns = regionMetrics.map((metric, index) => ({
    title: metric.name,
    format: amount,
    value: (row) => row.metrics[index][0],
    show: (row) => {
      const [value, coverage] = row.metrics[index];
      return metricText({ ...metric, value, coverage });
    },
  }));
  return section(
    "counters",
    "Counters",
    remark(
      "Sums over ranks. Coverage is the share of the time for which an event was counted; a ~ marks a value scaled up from less.",
    ),
    ...failures,
    totals,
    columns.length
      ? sortableTable("region-counters-table", [regionNameColumn, ...columns], regions, {
          limit: 10,
        })
      : "",
  );
}

/** @param {ReportPage} page */
function jobSection({ report: { job, hosts, caveats }, environment, host_count: hostCount }) {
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
          (host) => `${host.cpu} (${whole(host.cores)} cores, ${bytes(host.memory_bytes)})`,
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
    environment.length
      ? element("details", {}, element("summary", {}, "Environment"), variables)
      : "",
    caveats.length ? element("h3", {}, "To judge these numbers") : "",
    ...caveats.map((caveat) => remark(caveat.text)),
  );
}
