/** @param {ReportPage} page */
function showReport(page) {
  const { report } = page;
  const mpi = usesMpi(report);
  /** @type {[string, boolean, () => HTMLElement][]} */
  const sections = [
    ["Verdict", true, () => verdictSection(report)],
    ["Places", !report.complete, () => placesSection(report)],
    ["Time", true, () => timeSection(page)],
    ["Regions", true, () => regionsSection(page)],
    ["Timeline", true, () => timelineSection(page)],
    [
      "Messages",
      mpi,
      () =>
        element(
          "div",
          { id: "messages", class: "columns pair" },
          matrixSection(page),
          sizesSection(page),
        ),
    ],
    ["MPI", mpi, () => mpiSection(report)],
    ["Functions", true, () => functionsSection(report)],
    ["Counters", true, () => countersSection(page)],
    ["What ran", true, () => jobSection(page)],
  ];
  const program = report.job.program.replace(/.*\//, "") || "A job";
  const { command } = report.job;
  showPage(
    `${program} on ${counted(report.ranks, "rank")}`,
    command.length > 160 ? `${command.slice(0, 160)}…` : command,
    sections.filter(([, applies]) => applies).map(([name, , make]) => [name, make()]),
  );
}
