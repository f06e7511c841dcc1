/** @param {DiffPage} page */
function runTimesPlot(page) {
  const plot = new Plot("The time of each run", { width: 440, height: 130, left: 56, right: 28 });
  const limit = page.base.seconds * (1 + page.threshold);
  const times = [limit, ...[...page.base.runs, ...page.new.runs].map((run) => run.seconds)];
  const [least, most] = [Math.min(...times), Math.max(...times)];
  const margin = (most - least) / 10 || most / 100;
  const x = linearScale(Math.max(least - margin, 0), most + margin, [0, plot.width]);
  plot.bottomAxis(x, x.ticks(5), (value) => `${d3.format(".6~r")(value ?? 0)} s`, "Run time");
  plot.line(
    [
      [x(limit), 8],
      [x(limit), plot.height],
    ],
    "var(--faint)",
    "4 4",
  );
  plot.label("threshold", x(limit), 2, "middle");
  /** @type {(name: string, side: DiffSide, y: number, colour: string) => void} */
  const draw = (name, side, y, colour) => {
    plot.label(name, -12, y + 4, "end");
    plot.line(
      [
        [x(side.seconds), y - 16],
        [x(side.seconds), y + 16],
      ],
      colour,
    );
    for (const run of side.runs)
      plot.dot(x(run.seconds), y, colour, `${run.file}: ${duration(run.seconds)}`);
  };
  draw("Base", page.base, 42, "var(--useful)");
  draw("New", page.new, 96, "var(--imbalance)");
  return plot.node;
}

/**
 * A bar for each estimate, with its interval.
 * @param {string} title
 * @param {[string, Interval][]} entries
 * @param {Format} format
 */
function intervalsPlot(title, entries, format) {
  const rowHeight = 26;
  const plot = new Plot(title, {
    width: 320,
    height: Math.max(130, rowHeight * entries.length),
    left: 180,
    right: 24,
  });
  const ends = entries.flatMap(([, { estimate, low, high }]) => [
    estimate ?? 0,
    low ?? 0,
    high ?? 0,
  ]);
  const x = linearScale(Math.min(0, ...ends), Math.max(0, ...ends), [0, plot.width]).nice();
  plot.bottomAxis(x, x.ticks(4), format, title);
  entries.forEach(([name, { estimate, low, high }], row) => {
    const y = ((row + 0.5) * plot.height) / entries.length;
    const end = x(estimate ?? 0);
    plot.label(name.length > 26 ? `…${name.slice(-25)}` : name, -10, y + 4, "end");
    plot.box(
      Math.min(x(0), end),
      y - 8,
      Math.abs(end - x(0)),
      16,
      end > x(0) ? "var(--imbalance)" : "var(--useful)",
    );
    if (low !== null && high !== null)
      plot.line(
        [
          [x(low), y],
          [x(high), y],
        ],
        "var(--ink)",
      );
  });
  plot.line(
    [
      [x(0), 0],
      [x(0), plot.height],
    ],
    "var(--line)",
  );
  return plot.node;
}

/** @param {PartChange[]} changes */
function changesTable(changes) {
  /** @type {(title: string, quantity: keyof PartCost, format: Format) => TableColumn<PartChange>} */
  const fromTo = (title, quantity, format) => ({
    title,
    format,
    value: (row) => (row.new[quantity] ?? 0) - (row.base[quantity] ?? 0),
    show: (row) => {
      if (row.kind === "function" && quantity !== "seconds") return format(null);
      const [from, to] = [format(row.base[quantity]), format(row.new[quantity])];
      return from === to ? from : `${from} → ${to}`;
    },
  });
  return sortableTable(
    "changes-table",
    [
      { title: "Name", value: (row) => row.name },
      { title: "Kind", value: (row) => row.kind },
      { title: "Change", value: (row) => row.seconds.estimate, format: signedDuration },
      fromTo("Time", "seconds", duration),
      fromTo("Calls", "calls", amount),
      fromTo("Sent", "bytes", bytes),
      { title: "What changed", value: (row) => row.message },
    ],
    changes,
  );
}

/** @param {ComparedRun[]} runs */
function runsSection(runs) {
  return section(
    "runs",
    "The runs",
    sortableTable(
      "runs-table",
      [
        { title: "Profile", value: (run) => run.file },
        { title: "Ranks", value: (run) => run.ranks, format: whole },
        { title: "Hosts", value: (run) => run.hosts, format: whole },
        { title: "Time", value: (run) => run.seconds, format: duration },
        { title: "Complete", value: (run) => (run.complete ? "yes" : "no") },
      ],
      runs,
    ),
  );
}

/** @param {DiffPage} page */
function showDiff(page) {
  const tone = { regression: "bad", no_regression: "good", inconclusive: "unsure" }[page.verdict];
  const timed = page.changes.filter((change) => change.time_changed).slice(0, 10);
  const verdict = section(
    "verdict",
    "Did it regress?",
    element("p", { class: `headline ${tone}` }, page.summary),
    ...page.warnings.map(warning),
    definitions("tiles", [
      ["Base", duration(page.base.seconds)],
      ["New", duration(page.new.seconds)],
      ["Change", signedPercent(page.slowdown.estimate)],
    ]),
    element(
      "div",
      { class: "columns" },
      runTimesPlot(page),
      timed.length
        ? intervalsPlot(
            "Change in time",
            timed.map((change) => [change.name, change.seconds]),
            signedDuration,
          )
        : "",
    ),
  );
  const changes = section(
    "changes",
    "What changed",
    remark("A region's time is that of its slowest rank; the others are means over ranks."),
    page.changes.length
      ? changesTable(page.changes)
      : remark("No region, call or function changed beyond its noise."),
  );
  showPage(
    `${page.program}: two versions compared`,
    `${counted(page.base.runs.length, "base run")} against ${counted(page.new.runs.length, "new run")}`,
    [
      ["Verdict", verdict],
      ["Changes", changes],
      ["Runs", runsSection([...page.base.runs, ...page.new.runs])],
    ],
  );
}
