// The page of many jobs.

/** @type {Format} */
const centreHours = (value) =>
  value === null || value >= 99.95 ? whole(value) : String(Number(value.toPrecision(3)));

/**
 * @param {CentreField} field
 * @param {number} index
 * @returns {TableColumn<CentreRow>}
 */
function centreColumn({ title, kind }, index) {
  /** @type {Record<string, Format | undefined>} */
  const formats = { whole, seconds: duration, hours: centreHours, ratio, percent };
  /** @param {CentreRow} row */
  const value = (row) => row[index];
  if (formats[kind]) return { title, value, format: formats[kind] };
  /** @param {CentreRow} row */
  const show = (row) => {
    const text = String(row[index] ?? "–");
    if (kind === "date")
      return element("span", {}, element("time", {}, text.slice(0, 10)), text.slice(10));
    return element("span", text.length > 13 ? { class: "name" } : {}, ...breakable(text));
  };
  return { title, value, show };
}

/**
 * @param {string} name
 * @param {CentreSheet} sheet
 */
function centreTable(name, { fields, rows }, limit = 10) {
  const table = sortableTable(`${name}-table`, fields.map(centreColumn), rows, { limit });
  table.classList.add("centre");
  return table;
}

/**
 * A bar for each day, or for several where there would be more than 90.
 * @param {CentreSheet} days
 * @param {number} room
 */
function centreTrend({ fields, rows }, room) {
  const dayLength = 86400e3;
  /** @type {(row: CentreRow, key: string) => Measured} */
  const cell = (row, key) =>
    /** @type {Measured} */ (row[fields.findIndex((field) => field.key === key)]);
  /** @param {CentreRow} row */
  const dayOf = (row) => Date.parse(String(row[0])) / dayLength;
  const first = dayOf(rows[0]);
  const span = dayOf(rows[rows.length - 1]) - first + 1;
  const step = span <= 90 ? 1 : 7 * Math.ceil(span / 7 / 90);
  const bars = d3.range(Math.ceil(span / step)).map((index) => ({
    date: new Date((first + index * step) * dayLength).toISOString().slice(0, 10),
    jobs: 0,
    used: 0,
    lost: /** @type {Measured} */ (null),
  }));
  for (const row of rows) {
    const [bar, lost] = [
      bars[Math.floor((dayOf(row) - first) / step)],
      cell(row, "lost_core_hours"),
    ];
    bar.jobs += cell(row, "jobs") ?? 0;
    bar.used += cell(row, "core_hours") ?? 0;
    if (lost !== null) bar.lost = (bar.lost ?? 0) + lost;
  }

  const plot = new Plot("Core-hours used and lost over time", {
    width: room - 112,
    height: 200,
    right: 40,
  });
  const x = linearScale(-0.5, bars.length - 0.5, [0, plot.width]);
  const y = linearScale(0, Math.max(...bars.map((bar) => bar.used)), [plot.height, 0]).nice();
  plot.leftAxis(y, y.ticks(4), centreHours, "Core-hours");
  const width = Math.min((0.8 * plot.width) / bars.length, 60);
  bars.forEach(({ used, lost }, index) => {
    const [left, split] = [x(index) - width / 2, y(lost ?? 0)];
    plot.box(left, y(used), width, split - y(used), "var(--useful)");
    plot.box(left, split, width, plot.height - split, "var(--imbalance)");
  });
  plot.bottomAxis(
    x,
    d3.range(0, bars.length, Math.ceil((100 * bars.length) / plot.width)),
    (index) => bars[index ?? 0].date,
    step === 1 ? "The day on which jobs started" : `When jobs started, in periods of ${step} days`,
  );
  plot.explore(bars.length, 1, (index) => {
    const { date, jobs, used, lost } = bars[index];
    const hours = `${centreHours(used)} core-hours, ${centreHours(lost)} lost`;
    return `${date}: ${jobs ? `${counted(jobs, "job")}, ${hours}` : "no jobs"}`;
  });
  const keys = legend([
    ["Lost", "var(--imbalance)"],
    ["The rest", "var(--useful)"],
  ]);
  return element("div", {}, keys, plot.node);
}

/** @param {CentrePage} page */
function showCentre(page) {
  const { sheets } = page;
  const [headline, ...details] = page.summary;
  const days = sheets.day.rows.map((row) => row[0]);
  /** @type {(name: string, noun: string, rest: string) => Content} */
  const pointer = (name, noun, rest) => {
    const count = sheets[name].rows.length;
    return count ? element("p", {}, linkTo(counted(count, noun), `to-${name}`), rest) : "";
  };
  const overview = section(
    "overview",
    "Where did the core-hours go?",
    element("p", { class: "headline" }, headline),
    ...details.map((line) => element("p", {}, line)),
    pointer("slow_hosts", "host", " held up unrelated jobs."),
    pointer("slowdowns", "workload", " became slower."),
    definitions("tiles", [
      ["Jobs", whole(page.jobs)],
      ["Core-hours", centreHours(page.core_hours)],
      ["Lost", centreHours(page.lost_core_hours)],
      ["Parallel efficiency", ratio(page.efficiency)],
    ]),
    days.length ? widePlot((room) => centreTrend(sheets.day, room)) : "",
    remark(
      "Lost is what fixing a job's top cause would save. A job that crashed, hung or was killed " +
        "counts whole, since its profile does not show what checkpoints it left.",
    ),
  );
  // The sheet, its name in the menu if it has one, and its title.
  const parts = [
    ["jobs", "Jobs", "Jobs, with the largest loss first"],
    ["slow_hosts", "Slow hosts", "Hosts that are slow in unrelated jobs"],
    ["slowdowns", "Slowdowns", "Programs that became slower"],
    ["user", "Sums", "By user"],
    ["program", "", "By program"],
    ["cause", "", "By top cause"],
    ["ending", "", "By ending"],
    ["host", "", "By host"],
    ["skipped", "Skipped", "Files that could not be read"],
  ];
  /** @type {[string, HTMLElement][]} */
  const sections = [["Trend", overview]];
  for (const [name, label, title] of parts) {
    const limit = name === "jobs" ? 20 : 10;
    if (!sheets[name]?.rows.length) continue;
    const content = centreTable(name, sheets[name], limit);
    if (label) sections.push([label, element("div", { id: `to-${name}` })]);
    sections[sections.length - 1][1].append(section(name, title, content));
  }
  showPage("Jobs", days.length ? `From ${days[0]} to ${days[days.length - 1]}` : "", sections);
}
