// Numbers as text. Each function shows what was not measured as a dash.

/** @typedef {(value: Measured) => string} Format */

/**
 * @param {(value: number) => string} format
 * @returns {Format}
 */
function orDash(format) {
  return (value) => (value === null || !Number.isFinite(value) ? "–" : format(value));
}

/**
 * Three digits, in the largest of the units that leaves at least 1.
 * @param {number} value
 * @param {[number, string][]} units largest first
 */
function inUnits(value, units) {
  const rounded = Math.abs(Number(value.toPrecision(3)));
  const [size, name] = units.find(([least]) => rounded >= least) ?? units[units.length - 1];
  const scaled = value / size;
  return (Math.abs(scaled) >= 100 ? scaled.toFixed(0) : scaled.toPrecision(3)) + name;
}

const whole = orDash((value) => Math.round(value).toLocaleString("en-US"));
const ratio = orDash((value) => value.toFixed(2));
const percent = orDash((value) =>
  value > 0 && value < 0.0005
    ? "<0.1%"
    : `${(100 * value).toFixed(Math.abs(value) < 0.1 && value ? 1 : 0)}%`,
);
const signedPercent = orDash(
  (value) => `${value < 0 ? "−" : "+"}${Math.abs(100 * value).toFixed(1)}%`,
);

const duration = orDash((value) =>
  value === 0
    ? "0 s"
    : inUnits(value, [
        [1, " s"],
        [1e-3, " ms"],
        [1e-6, " µs"],
        [1e-9, " ns"],
      ]),
);
const signedDuration = orDash(
  (value) => (value < 0 ? "−" : value > 0 ? "+" : "") + duration(Math.abs(value)),
);

const amount = orDash((value) => {
  if (Math.abs(value) >= 1e6)
    return inUnits(value, [
      [1e15, " P"],
      [1e12, " T"],
      [1e9, " G"],
      [1e6, " M"],
    ]);
  return Number.isInteger(value) || Math.abs(value) >= 100 ? whole(value) : value.toPrecision(3);
});

const bytes = orDash((value) =>
  value < 1000
    ? `${Math.round(value)} B`
    : inUnits(value, [
        [1e15, " PB"],
        [1e12, " TB"],
        [1e9, " GB"],
        [1e6, " MB"],
        [1e3, " kB"],
      ]),
);

const powerOfTwoBytes = orDash((value) => {
  const step = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 4);
  return `${value / 1024 ** step} ${["B", "KiB", "MiB", "GiB", "TiB"][step]}`;
});

/**
 * For an axis, whose ticks are round.
 * @param {Format} format
 * @returns {Format}
 */
function withoutZeros(format) {
  return (value) => format(value).replace(/(\.\d*[1-9])0+\b|\.0+\b/, "$1");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text in which no line should end between a number and its unit */
function unbroken(text) {
  return text.replace(/(\d) ([mµn]?s|[kMGT]?B)\b/g, "$1\u00a0$2");
}

/** @param {string} name such as "late_arrival" */
function asTitle(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}
