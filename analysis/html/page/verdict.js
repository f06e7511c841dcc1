// The top of a report: how the job went, and what cost it most.

/**
 * Each link marks the finding's region, call, function and ranks wherever they are shown.
 * @param {Finding} finding
 * @param {JobReport} report
 */
function evidenceLinks(finding, report) {
  /** @type {[boolean, string, string][]} */
  const targets = [
    [
      report.outcome.places.length > 0 && !report.complete && finding.kind === "hang",
      "places",
      "Where ranks were",
    ],
    [finding.region_id !== null, "regions", "The region"],
    [finding.site_id !== null, "mpi", "The call"],
    [Boolean(finding.hot_function), "functions", "The function"],
    [finding.kind === "small_messages", "sizes", "Message sizes"],
  ];
  const found = targets.filter(([applies]) => applies);
  if (finding.kind === "hang") found.splice(1, 0, [true, "timeline", "When it stopped"]);
  else if (finding.ranks.count || !found.length) found.push([true, "time", "Time by rank"]);
  const marks = [
    `region ${finding.region_id}`,
    `call ${finding.site_id} ${finding.region_id}`,
    `function ${finding.hot_function}`,
    ...finding.ranks.groups.map((group) => `ranks ${group}`),
  ];
  return found.map(([, id, label]) => {
    const link = element("a", { href: `#${id}` }, label);
    link.addEventListener("click", () => markEvidence(new Set(marks)));
    return link;
  });
}

/**
 * @param {Finding} finding
 * @param {JobReport} report
 */
function findingItem(finding, report) {
  const seconds = finding.seconds ?? 0;
  const share = seconds / Math.max(report.efficiency?.seconds ?? 0, seconds);
  // A crash's seconds only rank it first: how much of the work was lost is not known.
  const isCost = seconds > 0 && finding.kind !== "crash";
  const cost = isCost ? remark(`${duration(seconds)}, ${percent(share)}`) : "";
  return element(
    "li",
    {},
    element("div", {}, element("strong", { class: "bad" }, finding.title), cost),
    element(
      "div",
      {},
      finding.message === report.verdict ? "" : element("p", { class: "message" }, finding.message),
      element("p", { class: "evidence" }, unbroken(finding.evidence.join(" "))),
      finding.advice
        ? element("p", { class: "advice" }, element("b", {}, "Next: "), finding.advice)
        : "",
    ),
    element("div", { class: "links" }, ...evidenceLinks(finding, report)),
  );
}

/** @param {JobReport} report */
function usesMpi(report) {
  return report.ranks > 1 || report.job.mpi_library !== "";
}

/** @param {number} efficiency of which 0.8 is acceptable */
function gauge(efficiency) {
  const colour = efficiency < 0.8 ? "var(--imbalance)" : "var(--useful)";
  return element("span", {}, ratio(efficiency), meter(efficiency, colour));
}

/**
 * What --region and --rank have narrowed the tables to, or nothing.
 * @param {JobReport} report
 */
function selectionOf({ selection: { region, rank } }) {
  return [region && `region ${region}`, rank !== null && `rank ${rank}`]
    .filter(Boolean)
    .join(" on ");
}

/** @param {JobReport} report */
function selectionWarning(report) {
  const selection = selectionOf(report);
  const scope = "Findings, efficiencies and charts are of the whole job.";
  return selection ? warning(`The tables show only ${selection}. ${scope}`) : "";
}

/** @param {JobReport} report */
function verdictSection(report) {
  const { efficiency, findings, outcome } = report;
  const well = report.complete || outcome.status === "running";
  /** @type {[string, Content][]} */
  const tiles = [["Run time", duration(efficiency?.seconds ?? null)]];
  if (efficiency && usesMpi(report)) {
    tiles.push(
      ["Parallel efficiency", gauge(efficiency.parallel)],
      ["Load balance", gauge(efficiency.load_balance)],
      ["Communication", gauge(efficiency.communication)],
    );
  }
  tiles.push(["Profiler cost, estimated", percent(report.overheads.profiler_share)]);
  return element(
    "section",
    { id: "verdict", "aria-label": "Verdict" },
    element("p", { class: well ? "faint" : "bad" }, outcome.summary),
    element("h2", { class: "headline" }, report.verdict),
    selectionWarning(report),
    definitions("tiles", tiles),
    element(
      "ol",
      { class: "findings" },
      ...findings.map((finding) => findingItem(finding, report)),
    ),
  );
}

/** @param {JobReport} report */
function placesSection({ outcome }) {
  /** @type {(id: string, title: string, rows: RanksAlike[]) => Content} */
  const table = (id, title, rows) =>
    !rows.length
      ? ""
      : sortableTable(
          id,
          [
            { title, value: (row) => row.description },
            { title: "Which", value: (row) => row.ranks.text },
            { title: "Ranks", value: (row) => row.ranks.count, format: whole },
          ],
          rows,
        );
  return section(
    "places",
    "Where the ranks were",
    table("places-table", "At the last reading", outcome.places),
    table("endings-table", "Ending", outcome.endings),
  );
}
