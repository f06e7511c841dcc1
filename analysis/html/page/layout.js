// The parts that pages are made of. Text only ever enters the document as text nodes.

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Content[]} children
 */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {() => void} act
 * @param {Record<string, string>} attributes
 */
function button(label, act, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", act);
  return made;
}

/** @param {string} text */
function remark(text) {
  return element("p", { class: "faint" }, text);
}

/** @param {string} text */
function warning(text) {
  return element("p", { class: "warning" }, text);
}

/** A line that tells what is under the pointer or the keyboard's focus. */
function readout() {
  return element("p", { class: "readout", "aria-live": "polite" });
}

/**
 * @param {string} id
 * @param {string} title
 * @param {Content[]} children
 */
function section(id, title, ...children) {
  return element("section", { id, "aria-label": title }, element("h2", {}, title), ...children);
}

/**
 * @param {"tiles" | "facts"} style
 * @param {[string, Content][]} pairs
 */
function definitions(style, pairs) {
  const entries = pairs.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  const children =
    style === "tiles" ? entries.map((pair) => element("div", {}, ...pair)) : entries.flat();
  return element("dl", { class: style }, ...children);
}

/**
 * @param {Measured} share of the bar that is filled
 * @param {string} colour
 */
function meter(share, colour = "var(--useful)") {
  const width = 100 * Math.min(share ?? 0, 1) || 0;
  const fill = element("i", { style: `width: ${width}%; background: ${colour}` });
  return element("span", { class: "meter" }, fill);
}

/** From no time in MPI at 0 to nothing else at 1. Its lightness rises evenly, so it needs no hue. */
const mpiShareColour = d3.interpolateLab("#075c99", "#efbcd8");

/** @param {[string, string][]} entries labels and their colours */
function legend(entries) {
  const keys = entries.map(([label, colour]) =>
    element("span", {}, element("i", { style: `background: ${colour}` }), label),
  );
  return element("div", { class: "legend" }, ...keys);
}

/** @param {[string, number, string][]} parts each with its label, share and colour */
function splitBar(parts) {
  const bars = parts.map(([, share, colour]) =>
    element("i", { style: `flex: ${1000 * share}; background: ${colour}` }),
  );
  return element(
    "div",
    {},
    element("div", { class: "split" }, ...bars),
    legend(parts.map(([label, , colour]) => [label, colour])),
  );
}

/** @type {Set<string>} */
let markedEvidence = new Set();

/** @param {Set<string>} keys of the elements to mark, as in their data-evidence */
function markEvidence(keys) {
  markedEvidence = keys;
  document.dispatchEvent(new Event("evidence"));
  for (const each of document.querySelectorAll("[data-evidence]")) {
    each.classList.toggle("marked", keys.has(each.getAttribute("data-evidence") ?? ""));
  }
}

/**
 * Shows one of several views, with a button for each.
 * @param {[string, () => Content][]} views
 */
function switcher(views) {
  const shown = element("div");
  /** @param {number} chosen */
  const show = (chosen) => {
    buttons.forEach((each, index) => each.setAttribute("aria-pressed", String(index === chosen)));
    shown.replaceChildren(views[chosen][1]());
  };
  const buttons = views.map(([label], index) => button(label, () => show(index)));
  show(0);
  return element("div", {}, element("div", { class: "controls" }, ...buttons), shown);
}

function themeButton() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} dark */
  const apply = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    toggle.textContent = dark ? "Light" : "Dark";
  };
  const toggle = button("", () => apply(root.dataset.theme !== "dark"), { id: "theme" });
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
  return toggle;
}

/**
 * @param {string} title
 * @param {string} subtitle
 * @param {[string, HTMLElement][]} sections each with its short name for the menu
 */
function showPage(title, subtitle, sections) {
  document.title = `${title} – mpitally`;
  const links = sections.map(([name, { id }]) => element("a", { href: `#${id}` }, name));
  const header = element("header", {}, element("h1", {}, title), remark(subtitle));
  document.body.prepend(
    element(
      "nav",
      {},
      element("div", {}, element("strong", {}, "mpitally"), ...links, themeButton()),
    ),
    element("main", {}, header, ...sections.map(([, content]) => content)),
  );
}
