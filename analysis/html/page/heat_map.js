// Grids of colour with ranks down the side: the timeline and the communication matrix.

/**
 * @param {RankGroups} groups
 * @param {number} group
 */
function ranksOfGroup(groups, group) {
  const first = group * groups.size;
  const last = Math.min(first + groups.size, groups.ranks) - 1;
  return first === last ? `rank ${first}` : `ranks ${whole(first)}–${whole(last)}`;
}

/**
 * A scale that puts each rank in the middle of its share of `length`, and its ticks.
 * @param {RankGroups} groups
 * @param {number} length
 * @returns {[d3.AxisScale<number>, number[], Format]}
 */
function rankAxis(groups, length) {
  const scale = linearScale(-0.5, groups.count * groups.size - 0.5, [0, length]);
  const wanted = groups.ranks <= 16 ? groups.ranks : length / 90;
  const ticks = d3.ticks(0, groups.ranks - 1, wanted).filter(Number.isInteger);
  return [scale, ticks, whole];
}

/** @param {RankGroups} groups */
function groupingRemark(groups) {
  return groups.size > 1 ? ` Ranks are grouped by ${whole(groups.size)}.` : "";
}

/**
 * One pixel a cell, as an image: tens of thousands of shapes would make the page slow.
 * @param {number} columns
 * @param {(string | null)[]} colours row after row
 */
function pixelImage(columns, colours) {
  const canvas = element("canvas", { width: `${columns}`, height: `${colours.length / columns}` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  colours.forEach((colour, cell) => {
    if (colour === null) return;
    context.fillStyle = colour;
    context.fillRect(cell % columns, Math.floor(cell / columns), 1, 1);
  });
  return canvas.toDataURL();
}

/**
 * More is more opaque, and so stands out on a light page and on a dark one.
 * @param {number} share
 */
function amountColour(share) {
  return `rgba(10, 122, 194, ${0.25 + 0.75 * share})`;
}

/**
 * Fills a plot with the values, and puts their colour scale on its right.
 * @param {Plot} plot
 * @param {number} columns
 * @param {Measured[]} values row after row
 * @param {Scale} scale onto 0 to 1
 * @param {Format} format
 * @param {(share: number) => string} colourOf
 */
function paintCells(plot, columns, values, scale, format, colourOf = amountColour) {
  /** @type {(href: string, x: number, width: number) => void} */
  const place = (href, x, width) => {
    plot.svg
      .append("image")
      .attr("href", href)
      .attr("preserveAspectRatio", "none")
      .attr("x", x)
      .attr("width", width)
      .attr("height", plot.height);
  };
  plot.box(0, 0, plot.width, plot.height, "var(--wash)");
  const colours = values.map((value) => (value === null ? null : colourOf(scale(value))));
  place(pixelImage(columns, colours), 0, plot.width);

  const steps = 64;
  const ramp = d3.range(steps).map((step) => colourOf(1 - step / (steps - 1)));
  place(pixelImage(1, ramp), plot.width + 16, 12);
  for (const share of [0, 0.5, 1]) {
    plot.label(format(scale.invert(share)), plot.width + 34, (1 - share) * (plot.height - 10) + 9);
  }
}

/** @type {Record<string, [string, Format]>} */
const timelineQuantities = {
  mpi_share: ["Share of time in MPI", percent],
  least_mpi_share: ["Least share in each group", percent],
  call_rate: ["MPI calls completed", (value) => `${amount(value)}/s`],
  cpus: ["CPUs busy", ratio],
  resident_bytes: ["Resident memory", bytes],
  io_rate: ["Reads and writes", (value) => `${bytes(value)}/s`],
};

/**
 * @param {ReportPage} page
 * @param {string} quantity
 * @param {number} room
 */
function timelinePlot({ groups, timeline, report }, quantity, room) {
  const [title, format] = timelineQuantities[quantity];
  const values = timeline.quantities[quantity];
  const height = Math.max(120, Math.min(384, 24 * groups.count));
  const plot = new Plot(`${title}, by rank and time`, { width: room - 182, height, right: 110 });
  const time = linearScale(0, timeline.seconds, [0, plot.width]);
  plot.leftAxis(...rankAxis(groups, height), "Rank");
  plot.bottomAxis(time, time.ticks(plot.width / 110), duration, "Time since the job started");
  if (quantity.endsWith("mpi_share")) {
    paintCells(plot, timeline.columns, values, linearScale(0, 1), format, mpiShareColour);
  } else {
    const scale = linearScale(0, d3.max(values, (value) => value) ?? 1);
    paintCells(plot, timeline.columns, values, scale, format);
  }
  const stalled = report.findings.find(({ kind }) => kind === "hang")?.seconds;
  if (stalled) {
    const x = time(Math.max(timeline.seconds - stalled, 0));
    plot.box(x - 1, -12, 2, height + 12, "var(--bad)");
    const late = x > plot.width / 2;
    plot
      .label("The hang begins", x + (late ? -6 : 6), -3, late ? "end" : "start")
      .attr("class", "stall");
  }
  plot.explore(timeline.columns, groups.count, (column, row) => {
    const [from, to] = [column, column + 1].map(
      (edge) => (edge * timeline.seconds) / timeline.columns,
    );
    const value = values[row * timeline.columns + column];
    const reading = value === null ? "no reading" : format(value);
    return `${asTitle(ranksOfGroup(groups, row))}, ${duration(from)} to ${duration(to)}: ${reading}`;
  });
  return plot.node;
}

const memoryView = "resident_bytes";

/** @param {ReportPage} page */
function timelineViews({ timeline: { quantities } }) {
  return Object.keys(timelineQuantities).filter((name) =>
    quantities[name]?.some((value) => value !== null),
  );
}

/** @param {ReportPage} page */
function timelineSection(page) {
  const { columns } = page.timeline;
  const measured = timelineViews(page);
  if (!measured.length) return null;
  const advice =
    columns < 8 ? " The job lasted few readings; a lower MPITALLY_INTERVAL gives more." : "";
  return section(
    "timeline",
    "Ranks over time",
    remark(
      `A rank that spends less time in MPI than the rest is the one they wait for.${groupingRemark(page.groups)}${advice}`,
    ),
    switcher(
      measured.map((name) => [
        timelineQuantities[name][0],
        () => widePlot((room) => timelinePlot(page, name, room)),
      ]),
      "timeline",
    ),
  );
}

/**
 * @param {ReportPage} page
 * @param {"bytes" | "messages"} quantity
 */
function matrixPlot({ groups, matrix }, quantity) {
  const plot = new Plot(`The ${quantity} sent from each rank to each other`, {
    width: 360,
    height: 360,
    right: 100,
  });
  plot.leftAxis(...rankAxis(groups, plot.height), "Sender");
  plot.bottomAxis(...rankAxis(groups, plot.width), "Receiver");
  const values = matrix[quantity].map((value, cell) => (matrix.messages[cell] ? value : null));
  const [least = 1, most = 1] = d3.extent(values, (value) => value || undefined);
  const scale = most > 100 * least ? logScale(least, most) : linearScale(0, most);
  paintCells(plot, groups.count, values, scale, quantity === "bytes" ? bytes : amount);
  plot.explore(groups.count, groups.count, (column, row) => {
    const cell = row * groups.count + column;
    return (
      `${asTitle(ranksOfGroup(groups, row))} to ${ranksOfGroup(groups, column)}: ` +
      `${bytes(matrix.bytes[cell])} in ${counted(matrix.messages[cell] ?? NaN, "message")}`
    );
  });
  return plot.node;
}

/** @param {ReportPage} page */
function matrixSection(page) {
  if (!page.matrix.messages.some(Boolean)) return null;
  return section(
    "matrix",
    "Who sends to whom",
    remark(`Sums of point-to-point messages; grey is none.${groupingRemark(page.groups)}`),
    switcher(
      [
        ["Bytes", () => matrixPlot(page, "bytes")],
        ["Messages", () => matrixPlot(page, "messages")],
      ],
      "matrix",
    ),
  );
}
