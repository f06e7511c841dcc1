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
      plot.dot(x(run.seconds), y, colour, `${name}, ${run.file}: ${duration(run.seconds)}`);
  };
  draw("Base", page.base, 42, "var(--useful)");
  draw("New", page.new, 96, "var(--imbalance)");
  plot.exploreDots();
  return plot.node;
}

/** @param {PartChange} change */
function changeInTime({ seconds: { estimate }, estimated }) {
  return estimateMark(estimate, estimated) + signedDuration(estimate);
}

/** @param {string} text */
function labelWidth(text) {
  const pen = /** @type {CanvasRenderingContext2D} */ (
    document.createElement("canvas").getContext("2d")
  );
  pen.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  return pen.measureText(text).width;
}

/**
 * As much of a label's end as fits.
 * @param {string} text
 * @param {number} width
 */
function endWithin(text, width) {
  if (labelWidth(text) <= width) return text;
  let letters = [...text].slice(-200);
  while (letters.length > 1 && labelWidth(`…${letters.join("")}`) > width)
    letters = letters.slice(Math.ceil(letters.length / 20));
  return `…${letters.join("")}`;
}

/**
 * A bar for each change in time, with its interval.
 * @param {PartChange[]} changes
 * @param {number} room
 */
function changesPlot(changes, room) {
  const [rowHeight, right] = [26, 100];
  const names = changes.map((change) => `${change.label} (${kindOf(change)})`);
  const labels = names.map((name) => endWithin(name, 0.55 * room));
  const left = Math.max(...labels.map(labelWidth)) + 16;
  const plot = new Plot("The change in each part's time", {
    width: room - left - right,
    height: rowHeight * changes.length,
    left,
    right,
  });
  const ends = changes.flatMap(({ seconds: { estimate, low, high } }) => [
    estimate ?? 0,
    low ?? 0,
    high ?? 0,
  ]);
  const x = linearScale(Math.min(0, ...ends), Math.max(0, ...ends), [0, plot.width]).nice();
  plot.bottomAxis(x, x.ticks(plot.width / 110), signedDuration, "Change in time");
  changes.forEach((change, row) => {
    const { estimate, low, high } = change.seconds;
    const y = (row + 0.5) * rowHeight;
    const end = x(estimate ?? 0);
    plot.label(labels[row], -10, y + 4, "end");
    plot.label(changeInTime(change), plot.width + right - 8, y + 4, "end");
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
  plot.explore(1, changes.length, (_, row) => {
    const { low, high } = changes[row].seconds;
    const range =
      low === null ? "" : `, between ${signedDuration(low)} and ${signedDuration(high)}`;
    return `${names[row]}: ${changeInTime(changes[row])}${range}`;
  });
  return plot.node;
}

/** @param {ComparedPart} part */
function kindOf({ kind }) {
  return kind.replace("_", " ");
}

/**
 * @template {ComparedPart} Row
 * @returns {TableColumn<Row>[]}
 */
function partColumns() {
  return [
    {
      title: "Name",
      value: (row) => row.label,
      show: (row) =>
        element("span", { title: row.name.replaceAll(";", " > ") }, ...breakable(row.label)),
    },
    { title: "Kind", value: (row) => kindOf(row) },
  ];
}

/** @param {EventChange[]} events */
function eventsTable(events) {
  /** @type {(title: string, side: "base" | "new") => TableColumn<EventChange>} */
  const countOn = (title, side) => ({
    title,
    format: amount,
    value: (row) => row[side].count,
    show: (row) =>
      (row.estimated ? "~" : "") +
      (row.unit === "ns" ? duration(row[side].count / 1e9) : amount(row[side].count)),
  });
  return sortableTable(
    "events-table",
    [
      { title: "Event", value: (row) => row.label },
      countOn("Base", "base"),
      countOn("New", "new"),
      { title: "How", value: (row) => row.message },
    ],
    events,
  );
}

/** @param {PartChange[]} changes */
function changesTable(changes) {
  const estimated = (/** @type {PartChange} */ row) => row.estimated;
  /** @type {(title: string, quantity: "calls" | "bytes", format: Format) => TableColumn<PartChange>} */
  const fromTo = (title, quantity, format) => ({
    title,
    format,
    optional: true,
    value: ({ base, new: now }) =>
      base[quantity] || now[quantity] ? (now[quantity] ?? 0) - (base[quantity] ?? 0) : null,
    show: (row) => {
      const [from, to] = [row.base, row.new].map((cost) => unbroken(format(cost[quantity])));
      return element("span", { class: "from-to" }, from === to ? from : `${from}\u00a0→ ${to}`);
    },
  });
  return sortableTable(
    "changes-table",
    [
      ...partColumns(),
      { title: "Base", value: (row) => row.base.seconds, format: duration, estimated },
      { title: "Change", value: (row) => row.seconds.estimate, format: signedDuration, estimated },
      fromTo("Calls", "calls", amount),
      fromTo("Bytes", "bytes", bytes),
      { title: "How", value: (row) => row.message, optional: true },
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
        { title: "Threads a rank", value: (run) => run.threads, format: whole },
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
  /** @param {PartChange} change */
  const size = (change) => Math.abs(change.seconds.estimate ?? 0);
  const all = [page.outside, page.activities, page.changes, page.call_paths, page.files].flat();
  all.sort((a, b) => size(b) - size(a));
  // Three of a kind, since the same time shows again as an activity, a region and a function.
  const timed = all
    .filter((change) => change.large)
    .filter(
      (change, at, large) =>
        large.slice(0, at).filter(({ kind }) => kind === change.kind).length < 3,
    )
    .slice(0, 10);
  const verdict = section(
    "verdict",
    "Did it regress?",
    element("p", { class: `headline ${tone}` }, page.headline),
    remark(page.summary),
    page.energy ? element("p", {}, page.energy.summary) : "",
    ...page.notes.map(remark),
    ...page.warnings.map(warning),
    definitions("tiles", [
      ["Base", duration(page.whole?.base_seconds ?? page.base.seconds)],
      ["New", duration(page.whole?.new_seconds ?? page.new.seconds)],
      ["Change", signedPercent((page.whole ?? page).slowdown.estimate)],
    ]),
  );
  const changes = section(
    "changes",
    "What changed",
    timed.length ? widePlot((room) => changesPlot(timed, room)) : "",
    remark(
      all.length
        ? "A region's or a file's time is that of its slowest rank; the others are means over ranks. " +
            "Calls, bytes and events are sums over ranks. A ~ marks an estimate."
        : "No part's time changed by enough to matter.",
    ),
    all.length ? changesTable(all) : "",
    page.events.length ? eventsTable(page.events) : "",
  );
  const runs = runsSection([...page.base.runs, ...page.new.runs]);
  runs.firstElementChild?.after(runTimesPlot(page));
  showPage(
    `${cutShort(page.program, 60)}: two versions compared`,
    `${counted(page.base.runs.length, "base run")} against ${counted(page.new.runs.length, "new run")}`,
    [
      ["Verdict", verdict],
      ["Changes", changes],
      ["Runs", runs],
    ],
  );
}
