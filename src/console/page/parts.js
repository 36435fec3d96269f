// Words and small pieces that several views share.

import { h } from "./dom.js";

const NUMBERS = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2 });
const SIGNED = new Intl.NumberFormat(undefined, { maximumFractionDigits: 2, signDisplay: "exceptZero" });
const TIMES = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "medium" });

export const number = (value) => (value == null ? "–" : NUMBERS.format(value));
export const signed = (value) => (value == null ? "–" : SIGNED.format(value));
export const time = (text) => TIMES.format(new Date(text));
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${Math.min(100, Math.max(0, (100 * part) / whole || 0))}%`;
export const nodePath = (node) => [node.state, ...node.contexts].join("/");

/** The class of an outcome or a valence. */
export const tone = (value, tolerance = 0) => (value > tolerance ? "good" : value < -tolerance ? "bad" : "normal");

export const stimulus = (names) => h("bdi.word.stimulus", names.join(" + "));
export const action = (name) => (name == null ? h("span.faint", "no action") : h("bdi.word.action", name));
export const situation = (node) => h("span.tag", { class: node.state }, [node.state, ...node.contexts].join(" · "));
export const empty = (...words) => h("p.empty", words);
export const field = (label, control) => h("label.field", h("span", label), control);
export const formValues = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));

export function card(title, aside, ...body) {
  return h("section.card", { "aria-label": title }, h("header", h("h2", title), aside), h(".body", body));
}

export function bar(label, value, most) {
  const range = { "aria-valuemin": 0, "aria-valuemax": most, "aria-valuenow": value };
  return h(".bar", { role: "progressbar", "aria-label": label, ...range, "--fill": percent(value, most) });
}

/** On a phone each row becomes a block, and each cell shows its heading. */
export function table(headings, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  const row = (cells) =>
    h(
      "tr",
      cells.map((cell, column) => h("td", { "data-label": headings[column] }, h("div", cell))),
    );
  return h("table.rows", head, h("tbody", rows.map(row)));
}

/** What `draw` makes of an answer, or why there is none. */
export function loaded({ data, error }, draw) {
  if (data !== undefined) return draw(data);
  return error ? h("p.problem", { role: "alert" }, error.message) : empty("Loading…");
}
