// The flame graph: a bar for each function, under the one that called it.

/** @type {Record<string, string>} */
const codeKindNames = {
  user: "Your code",
  mpi: "MPI",
  maths: "Maths libraries",
  openmp: "OpenMP",
  library: "Other libraries",
  kernel: "Kernel",
};

/** @param {FlameNode} node */
function flameDuration({ seconds, exactSeconds }) {
  return (exactSeconds < seconds ? "~" : "") + duration(seconds);
}

/** @param {FlameChoice} choice */
function ranksOfChoice({ first, last }) {
  return first === last ? `Rank ${whole(first)}` : `Ranks ${whole(first)}–${whole(last)}`;
}

class FlameGraph {
  /**
   * @param {FlameData} flame
   * @param {Measured} rank the one to show first
   */
  constructor(flame, rank) {
    this.flame = flame;
    this.usualChoice = Math.max(
      flame.choices.findIndex(({ first, last }) => first === rank && last === rank),
      0,
    );
    this.view = { bottomUp: false, insides: false };
    this.nodes = flameTree(flame, flame.choices[0], this.view);
    /** The node that fills the width. */
    this.zoomed = this.nodes[0];
    /** The one bar that Tab reaches. */
    this.current = this.nodes[0];
    /** @type {Map<FlameNode, HTMLElement>} */
    this.bars = new Map();
    this.chart = element("div", { class: "flame", role: "group", "aria-label": "Flame graph" });
    this.line = readout();
    this.found = element("span", { class: "faint found", "aria-live": "polite" });
    const label = "Search for a function";
    this.search = element("input", { type: "search", placeholder: label, "aria-label": label });
    this.search.addEventListener("input", () => choose({ search: this.search.value }));
    this.search.addEventListener("keydown", ({ key }) => key === "Enter" && this.zoomToNextMatch());
    this.chart.addEventListener("keydown", (event) => this.press(event));
    this.node = element("div", {}, this.controls(), this.key(), this.chart, this.line);
    follow(["zoom", "search", "finding", "flame-up", "flame-ranks", "insides"], () => this.draw());
  }

  controls() {
    const directions = ["Top-down", "Bottom-up"].map((label, index) =>
      button(label, () => choose({ "flame-up": `${index || ""}`, zoom: "" })),
    );
    const { choices } = this.flame;
    const ranks = element(
      "select",
      { "aria-label": "Ranks" },
      ...choices.map((each, at) => element("option", {}, at ? ranksOfChoice(each) : "All ranks")),
    );
    ranks.hidden = choices.length === 1;
    const insides = element("input", { type: "checkbox" });
    ranks.addEventListener("change", () => choose({ "flame-ranks": `${ranks.selectedIndex}` }));
    insides.addEventListener("change", () => choose({ insides: insides.checked ? "1" : "" }));
    follow(["flame-up", "flame-ranks", "insides"], () => {
      const asked = Number(chosen("flame-ranks") || this.usualChoice);
      const bottomUp = chosen("flame-up") !== "";
      ranks.selectedIndex = choices[asked] ? asked : 0;
      insides.checked = chosen("insides") !== "";
      directions.forEach((each, at) =>
        each.setAttribute("aria-pressed", `${at === Number(bottomUp)}`),
      );
      this.view = { bottomUp, insides: insides.checked };
      this.nodes = flameTree(this.flame, choices[ranks.selectedIndex], this.view);
    });
    const option = element("label", { class: "faint" }, insides, " Inside libraries");
    const parts = [...directions, ranks, option, this.search, this.found];
    return element("div", { class: "controls" }, ...parts);
  }

  key() {
    const kinds = new Set(this.flame.codes.map((code) => code.kind));
    return legend(
      Object.entries(codeKindNames)
        .filter(([kind]) => kinds.has(kind))
        .map(([kind, name]) => [name, `var(--flame-${kind})`]),
    );
  }

  /** @param {string} address of a node, which is followed as far as the tree has it */
  nodeAt(address) {
    const codes = address ? address.split(".").map((index) => this.flame.codes[Number(index)]) : [];
    return codes.reduce(
      (node, code) => node.children.find((child) => child.code === code) ?? node,
      this.nodes[0],
    );
  }

  /** @param {FlameNode} node */
  describe(node) {
    const { code, line, seconds, exactSeconds, children } = node;
    const where = line || (code.kind === "user" ? "" : code.library);
    const self = seconds - d3.sum(children, (child) => child.seconds);
    const hasSelf = !this.view.bottomUp && children.length > 0 && self > seconds / 1000;
    return (
      `${code.function || code.name}${where ? ` (${where})` : ""}: ${flameDuration(node)}, ` +
      percent(seconds / this.nodes[0].seconds) +
      (hasSelf ? `; ~${duration(self)} in itself` : "") +
      (exactSeconds > 0 && exactSeconds < seconds ? `; ${duration(exactSeconds)} in MPI` : "")
    );
  }

  /**
   * @param {FlameNode} node
   * @param {string} mark
   */
  bar(node, mark) {
    const { start, seconds, depth } = this.zoomed;
    const left = node.depth > depth ? (node.start - start) / seconds : 0;
    const width = node.depth > depth ? node.seconds / seconds : 1;
    const bar = button(
      width < 0.02 ? "" : node.code.name,
      () => this.zoom(node === this.zoomed ? (node.parent ?? node) : node, node),
      {
        class: node.depth < depth ? "outer" : mark,
        tabindex: "-1",
        "aria-label": this.describe(node),
        style:
          `left: ${100 * left}%; width: ${100 * width}%; top: ${23 * node.depth}px;` +
          `--fill: var(--flame-${node.code.kind})`,
      },
    );
    bar.addEventListener("pointerenter", () => (this.line.textContent = this.describe(node)));
    bar.addEventListener("focus", () => this.makeCurrent(node));
    return bar;
  }

  /** @param {FlameNode} node */
  makeCurrent(node) {
    this.bars.get(this.current)?.setAttribute("tabindex", "-1");
    this.current = node;
    this.bars.get(node)?.setAttribute("tabindex", "0");
    this.line.textContent = this.describe(node);
  }

  draw() {
    const mostBars = 3000;
    this.zoomed = this.nodeAt(chosen("zoom"));
    if (this.search.value !== chosen("search")) this.search.value = chosen("search");
    const stack = [...markedEvidence].find((key) => key.startsWith("stack "));
    const blamed = stack && !this.view.bottomUp && this.nodeAt(stack.slice("stack ".length));
    const { all, outermost } = flameMatches(this.nodes, this.search.value);
    const searching = this.search.value.trim() !== "";
    const shown = flamePath(this.zoomed);
    for (let at = shown.length - 1; at < shown.length && shown.length < mostBars; ++at)
      shown.push(...shown[at].children.filter((each) => each.seconds >= this.zoomed.seconds / 600));
    /** @param {FlameNode} node */
    const mark = (node) =>
      all.has(node) ? "match" : searching ? "other" : node === blamed ? "marked" : "";
    this.bars = new Map(shown.map((node) => [node, this.bar(node, mark(node))]));
    this.chart.replaceChildren(...this.bars.values());
    this.chart.style.height = `${23 * (shown[shown.length - 1].depth + 1)}px`;
    this.makeCurrent(this.bars.has(this.current) ? this.current : this.zoomed);
    const share = percent(d3.sum(outermost, (node) => node.seconds) / this.nodes[0].seconds);
    this.found.textContent = all.size
      ? `${share} of the time, in ${counted(outermost.length, "place")}`
      : searching
        ? "Nothing matches"
        : "";
  }

  /**
   * @param {FlameNode} node
   * @param {FlameNode} focused
   */
  zoom(node, focused) {
    this.current = focused;
    choose({ zoom: flameAddress(this.flame, node) });
    this.bars.get(this.current)?.focus({ preventScroll: true });
  }

  zoomToNextMatch() {
    const { outermost } = flameMatches(this.nodes, this.search.value);
    if (!outermost.length) return;
    this.current = outermost[(outermost.indexOf(this.zoomed) + 1) % outermost.length];
    choose({ zoom: flameAddress(this.flame, this.current) });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (isShortcut(event)) return;
    const { current } = this;
    const row = [...this.bars.keys()].filter((node) => node.depth === current.depth);
    /** @type {Record<string, FlameNode | null | undefined>} */
    const neighbours = {
      ArrowUp: current.parent,
      ArrowDown: current.children.find((child) => this.bars.has(child)),
      ArrowLeft: row[row.indexOf(current) - 1],
      ArrowRight: row[row.indexOf(current) + 1],
    };
    if (event.key === "Escape") this.zoom(this.nodes[0], current);
    else if (event.key === "/") this.search.focus();
    else if (event.key in neighbours) this.bars.get(neighbours[event.key] ?? current)?.focus();
    else return;
    event.preventDefault();
  }
}

/**
 * @param {JobReport} report
 * @param {ChargedFunction[]} functions
 */
function chargedTable(report, functions) {
  /** @param {ChargedFunction} row */
  const libraries = (row) =>
    row.libraries
      .filter((use) => use.seconds >= row.seconds / 20)
      .map((use) => {
        const via = use.via ? ` through ${use.via}` : "";
        return `${use.label}${via} ${percent(use.seconds / row.seconds)}`;
      })
      .join(", ");
  return sortableTable(
    "charged-table",
    [
      { title: "Function", value: (row) => row.name },
      shareColumn(
        "Share",
        (row) => row.share,
        (row) => row.few_samples,
      ),
      {
        title: "Time",
        value: (row) => row.seconds,
        format: duration,
        estimated: (row) => row.estimated,
      },
      ...amongRanks(report, [
        maxColumn(
          (/** @type {ChargedFunction} */ row) => ({
            max: row.max_seconds,
            max_rank: row.max_rank,
          }),
          (row) => row.estimated,
        ),
      ]),
      { title: "Of that, in", value: libraries, optional: true },
      { title: "Line", value: (row) => row.line ?? "", optional: true },
    ],
    functions,
    { limit: 8 },
  );
}

/** @param {ReportPage} page */
function stacksSection({ flame, report }) {
  if (!flame) return null;
  const graph = new FlameGraph(flame, report.selection.rank);
  return section(
    "stacks",
    "Call stacks",
    remark(
      "Width is the mean time on a rank, summed over its threads. " +
        (flame.exact_calls ? "MPI calls are timed exactly. " : "") +
        "A ~ marks CPU time estimated from samples. Choose a bar to zoom in; the arrow keys move, " +
        "and Escape zooms out.",
    ),
    graph.node,
    report.call_tree ? element("h3", {}, "Functions, with the libraries that they call") : "",
    report.call_tree
      ? remark("Time is the mean over ranks. A ? marks a share that rests on few samples.")
      : "",
    report.call_tree ? chargedTable(report, report.call_tree.functions) : "",
  );
}
