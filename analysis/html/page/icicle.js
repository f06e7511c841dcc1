// The region tree, with each region's MPI functions as its leaves.

/**
 * @typedef {object} IcicleNode
 * @property {string} name
 * @property {number} seconds the mean over all ranks
 * @property {number} mpiSeconds
 * @property {"region" | "call" | "sampled"} kind
 * @property {IcicleNode[]} children
 * @typedef {d3.HierarchyRectangularNode<IcicleNode>} IcicleCell
 */

/**
 * Without regions, the tree shows who calls each MPI function, and the hot functions outside MPI.
 * @param {IcicleNode} root
 * @param {JobReport} report
 * @param {RankTimes} job
 */
function addUnmarkedDetail(root, report, job) {
  for (const { children: callers, name: called } of root.children) {
    for (const call of report.mpi_calls.filter((each) => each.function === called)) {
      const name = (call.site ?? "").replace(/ in \S+\+0x[\da-f]+$/, "");
      let caller = callers.find((known) => known.name === name);
      if (!caller)
        callers.push((caller = { name, seconds: 0, mpiSeconds: 0, kind: "call", children: [] }));
      caller.seconds += ((call.seconds.mean ?? 0) * call.ranks) / job.ranks;
      caller.mpiSeconds = caller.seconds;
    }
  }
  /** @type {IcicleNode[]} */
  const hot = report.functions
    .filter((each) => ["application", "maths"].includes(each.category) && !each.few_samples)
    .map((each) => ({
      name: each.function,
      seconds: each.seconds.mean ?? 0,
      mpiSeconds: 0,
      kind: "sampled",
      children: [],
    }));
  const seconds = job.useful_seconds ?? 0;
  // Samples are of CPU time over all threads, which need not fit into the elapsed time.
  const fits = d3.sum(hot, (each) => each.seconds) <= 1.02 * seconds;
  root.children.push({
    name: "Outside MPI",
    seconds,
    mpiSeconds: 0,
    kind: "region",
    children: fits ? hot : [],
  });
}

/** @param {ReportPage} page */
function icicleTree({ report, region_calls: calls, whole_job: job }) {
  /** @type {IcicleNode} */
  const root = {
    name: "Whole job",
    seconds: (job.useful_seconds ?? 0) + (job.mpi_seconds ?? 0),
    mpiSeconds: job.mpi_seconds ?? 0,
    kind: "region",
    children: [],
  };
  const nodes = new Map([[-1, root]]);
  for (const region of report.regions) {
    const share = region.ranks / Math.max(job.ranks, 1);
    /** @type {IcicleNode} */
    const node = {
      name: region.region,
      kind: "region",
      children: [],
      seconds: share * (region.seconds.mean ?? 0),
      mpiSeconds: share * (region.mpi_seconds.mean ?? 0),
    };
    nodes.set(region.region_id, node);
    nodes.get(region.parent_region_id)?.children.push(node);
  }
  for (const { region_id: region, function: name, seconds } of calls) {
    nodes
      .get(region)
      ?.children.push({ name, seconds, mpiSeconds: seconds, kind: "call", children: [] });
  }
  if (!report.regions.length) addUnmarkedDetail(root, report, job);
  // Children on other threads may outlast their parent, which is then drawn as wide as they are.
  const tree = d3
    .hierarchy(root)
    .sum((node) => Math.max(node.seconds - d3.sum(node.children, (child) => child.seconds), 0))
    .sort((a, b) => b.data.seconds - a.data.seconds);
  return /** @type {IcicleCell} */ (
    d3.partition()(/** @type {d3.HierarchyNode<unknown>} */ (tree))
  );
}

/**
 * @param {IcicleCell} cell
 * @param {IcicleCell} focus
 */
function icicleStyle(cell, focus) {
  /** @param {number} x */
  const across = (x) => 100 * Math.max(0, Math.min((x - focus.x0) / (focus.x1 - focus.x0), 1));
  const share = Math.min(cell.data.mpiSeconds / cell.data.seconds || 0, 1);
  return (
    `left: ${across(cell.x0)}%; width: ${across(cell.x1) - across(cell.x0)}%; top: ${32 * cell.depth}px;` +
    `background: ${mpiShareColour(share)}; color: ${share < 0.33 ? "#fff" : "#10161e"}`
  );
}

/** @param {ReportPage} page */
function icicle(page) {
  const root = icicleTree(page);
  const chart = element("div", { class: "icicle", role: "group", "aria-label": "Region tree" });
  const line = readout();
  /** @param {IcicleCell} cell */
  const describe = (cell) => {
    const { seconds, mpiSeconds, kind } = cell.data;
    const path = cell
      .ancestors()
      .reverse()
      .slice(cell.depth ? 1 : 0)
      .map(({ data }) => data.name)
      .join(" / ");
    return (
      `${path}: ${duration(seconds)} a rank, ${percent(seconds / root.data.seconds)} of the job` +
      {
        region: `, ${percent(mpiSeconds / seconds)} of it in MPI`,
        call: "",
        sampled: ", by sampling",
      }[kind]
    );
  };
  /**
   * @param {IcicleCell} focus
   * @param {IcicleCell} [keep] the cell that keeps the keyboard's focus
   */
  const zoom = (focus, keep) => {
    const least = (focus.x1 - focus.x0) / 400;
    const cells = [
      ...focus.ancestors().slice(1).reverse(),
      ...focus
        .descendants()
        .filter((cell) => cell.x1 - cell.x0 >= least && cell.depth < focus.depth + 12),
    ];
    const buttons = cells.map((cell) => {
      const room = (cell.x1 - cell.x0) / least;
      // Where a bar is short, a name's end says more than its namespace or MPI_ would.
      const { name, kind } = cell.data;
      const cut = kind !== "region" && 2.8 * name.length + 4 > room;
      const made = button(
        room < 12 ? "" : cut ? name.replace(/^MPI_|^\w+::(?=\w+::)/, "") : name,
        () => zoom(cell === focus ? (cell.parent ?? cell) : cell, cell),
        { style: icicleStyle(cell, focus), "aria-label": describe(cell) },
      );
      for (const pointing of ["pointerenter", "focus"]) {
        made.addEventListener(pointing, () => (line.textContent = describe(cell)));
      }
      return made;
    });
    chart.replaceChildren(...buttons);
    chart.style.height = `${32 * (1 + (d3.max(cells, (cell) => cell.depth) ?? 0))}px`;
    if (keep) buttons[cells.indexOf(keep)]?.focus({ preventScroll: true });
  };
  zoom(root);
  chart.addEventListener("keydown", ({ key }) => key === "Escape" && zoom(root, root));
  const key = legend([
    ["No MPI", mpiShareColour(0)],
    ["Half MPI", mpiShareColour(0.5)],
    ["All MPI", mpiShareColour(1)],
  ]);
  return element("div", {}, key, chart, line);
}
