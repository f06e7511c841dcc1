/**
 * @template Row
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {(row: Row) => Measured | string} value what it is sorted by
 * @property {Format} [format] absent for text
 * @property {(row: Row, sorted: boolean) => Content} [show] replaces the formatted value
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => Measured} share
 * @returns {TableColumn<Row>}
 */
function shareColumn(title, share) {
  /** @param {Row} row */
  const show = (row) => element("span", {}, percent(share(row)), meter(share(row)));
  return { title, value: share, format: percent, show };
}

/**
 * @template Row
 * @param {TableColumn<Row>} column
 * @param {Row} row
 * @param {boolean} sorted
 */
function tableCell(column, row, sorted) {
  const value = column.value(row);
  const text = typeof value === "string" ? value : (column.format ?? whole)(value);
  return element("td", column.format ? {} : { class: "text" }, column.show?.(row, sorted) ?? text);
}

/**
 * Rows without a value come last in either direction.
 * @template Row
 * @param {Row[]} rows
 * @param {TableColumn<Row>} column
 * @param {boolean} ascending
 */
function sortedBy(rows, column, ascending) {
  const compare = ascending ? d3.ascending : d3.descending;
  return [...rows].sort((first, second) => {
    const [a, b] = [column.value(first), column.value(second)];
    return a === null || b === null ? Number(a === null) - Number(b === null) : compare(a, b);
  });
}

/**
 * A heading sorts by its column, then reverses, then brings back the given order.
 * @template Row
 * @param {string} id
 * @param {TableColumn<Row>[]} columns
 * @param {Row[]} rows
 * @param {{limit?: number, evidence?: (row: Row) => string}} options how many rows show until all
 *   are asked for, and the key by which a finding marks each
 */
function sortableTable(id, columns, rows, { limit = 15, evidence = () => "" } = {}) {
  const body = element("tbody");
  let order = { column: -1, clicks: 0 };
  const draw = () => {
    const column = columns[order.column];
    const ascending = column && (order.clicks === 1) === !column.format;
    const ordered = column ? sortedBy(rows, column, ascending) : rows;
    headings.forEach((heading, index) => {
      const direction = ascending ? "ascending" : "descending";
      heading.setAttribute("aria-sort", index === order.column ? direction : "none");
    });
    body.replaceChildren(
      ...ordered
        .filter((row, index) => index < limit || markedEvidence.has(evidence(row)))
        .map((row) =>
          element(
            "tr",
            {
              "data-evidence": evidence(row),
              class: markedEvidence.has(evidence(row)) ? "marked" : "",
            },
            ...columns.map((each) => tableCell(each, row, Boolean(column))),
          ),
        ),
    );
    more.hidden = rows.length <= limit;
  };
  const headings = columns.map((column, index) => {
    const sort = button(column.title, () => {
      const clicks = order.column === index ? order.clicks + 1 : 1;
      order = { column: clicks > 2 ? -1 : index, clicks };
      draw();
    });
    return element("th", { scope: "col", class: column.format ? "" : "text" }, sort);
  });
  const showAll = () => {
    limit = rows.length;
    draw();
  };
  const more = element(
    "p",
    { class: "more" },
    button(`Show all ${whole(rows.length)} rows`, showAll),
  );
  document.addEventListener("evidence", draw);
  draw();
  const table = element(
    "table",
    { id },
    element("thead", {}, element("tr", {}, ...headings)),
    body,
  );
  return element("div", {}, element("div", { class: "scroller" }, table), more);
}
