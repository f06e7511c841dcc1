// Where the time went: in the whole job, and rank by rank.

/** @param {Efficiency} efficiency */
function timeSplit(efficiency) {
  /** @type {[string, number, string][]} */
  const parts = [
    ["Useful", efficiency.useful_seconds, "var(--useful)"],
    ["Imbalance", efficiency.imbalance_seconds, "var(--imbalance)"],
    ["Communication", efficiency.communication_seconds, "var(--communication)"],
  ];
  return splitBar(
    parts.map(([name, seconds, colour]) => {
      const share = seconds / efficiency.seconds;
      return [`${name} ${duration(seconds)} (${percent(share)})`, share, colour];
    }),
  );
}

/** @param {ReportPage} page */
function rankTimesPlot({ groups, group_times: times }) {
  const plot = new Plot("Each rank's time outside and in MPI", { width: 1024, height: 140 });
  const longest =
    d3.max(times, (each) => (each.useful_seconds ?? 0) + (each.mpi_seconds ?? 0)) ?? 0;
  const y = linearScale(0, longest, [plot.height, 0]);
  plot.leftAxis(y, y.ticks(4), duration, "Time");
  plot.bottomAxis(...rankAxis(groups, plot.width), "Rank");
  const step = plot.width / groups.count;
  const width = Math.min(step - Math.max(step / 8, 1), 160);
  times.forEach(
    ({ useful_seconds: useful, mpi_seconds: mpi, most_useful_seconds: most }, group) => {
      if (useful === null || mpi === null) return;
      const left = step * (group + 0.5) - width / 2;
      plot.box(left, y(useful), width, y(0) - y(useful), "var(--useful)");
      plot.box(left, y(useful + mpi), width, y(useful) - y(useful + mpi), "var(--mpi)");
      if (groups.size > 1) plot.box(left, y(most ?? 0) - 1, width, 2, "var(--ink)");
      plot
        .box(left, -9, width, 5, "var(--bad)")
        .attr("class", "flag")
        .attr("data-evidence", `ranks ${group}`);
    },
  );
  plot.explore(groups.count, 1, (group) => {
    const { ranks, useful_seconds: useful, mpi_seconds: mpi, ...slowest } = times[group];
    const text = ranks ? `${duration(useful)} outside MPI, ${duration(mpi)} in it` : "no data";
    const most =
      ranks > 1
        ? `; rank ${slowest.slowest_rank} has most, ${duration(slowest.most_useful_seconds)}`
        : "";
    return `${asTitle(ranksOfGroup(groups, group))}: ${text}${most}`;
  });
  /** @type {[string, string][]} */
  const keys = [
    ["Outside MPI", "var(--useful)"],
    ["In MPI", "var(--mpi)"],
    [`The slowest of each ${whole(groups.size)} ranks`, "var(--ink)"],
  ];
  return element("div", {}, legend(keys.slice(0, groups.size > 1 ? 3 : 2)), plot.node);
}

/** @param {RankLine[]} ranks */
function ranksTable(ranks) {
  return sortableTable(
    "ranks-table",
    [
      { title: "Rank", value: (row) => row.rank, format: String },
      { title: "Host", value: (row) => row.host },
      { title: "Outside MPI", value: (row) => row.useful_seconds, format: duration },
      { title: "In MPI", value: (row) => row.run_mpi_seconds, format: duration },
      { title: "CPU time", value: (row) => row.cpu_seconds, format: duration },
      { title: "Waiting for a CPU", value: (row) => row.queued_seconds, format: duration },
      { title: "Peak memory", value: (row) => row.peak_resident_bytes, format: bytes },
      { title: "Allowed CPUs", value: (row) => row.affinity },
    ],
    ranks,
    { limit: 8 },
  );
}

/** @param {ReportPage} page */
function timeSection(page) {
  const { efficiency, overheads, slowest_ranks: ranks } = page.report;
  const title = "Where the time went";
  if (!efficiency)
    return section("time", title, remark("No rank's time in and outside MPI was measured."));
  const hosts =
    page.host_count > 1
      ? ` Load balance is ${ratio(efficiency.between_hosts)} between hosts and ${ratio(efficiency.within_hosts)} within them.`
      : "";
  const startup = `Start-up took ${duration(overheads.startup_seconds)}`;
  const scope = page.report.complete
    ? `From MPI_Init to MPI_Finalize. ${startup} and shut-down ${duration(overheads.shutdown_seconds)}.`
    : `From MPI_Init to MPI_Finalize or the last reading. ${startup}.`;
  return section(
    "time",
    title,
    usesMpi(page.report) ? remark(scope + hosts) : "",
    timeSplit(efficiency),
    element("h3", {}, "By rank"),
    rankTimesPlot(page),
    element(
      "details",
      {},
      element("summary", {}, "The ranks with most time outside MPI"),
      ranksTable(ranks),
    ),
  );
}
