// The list of beasts: a search, and one page of names.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { count, empty, loaded } from "./parts.js";
import { attempt, go, link, redraw } from "./state.js";

const PAGE = 50;
/** Drift can change a beast's state with no count changing. */
const STALE_MS = 30_000;

let search = "";
/** The last name of each earlier page. */
let trail = [];

export function herd(status, current) {
  const stamp = [status?.beasts, status?.stimuli, live.isConnected, Math.floor(Date.now() / STALE_MS)].join();
  const list = ask("beasts", "/api/beasts", { search, after: trail.at(-1), limit: PAGE }, stamp);
  const oninput = ({ target }) => {
    [search, trail] = [target.value.trim(), []];
    redraw();
  };
  const box = { type: "search", placeholder: "Find or add a beast", "aria-label": "Find or add a beast", oninput };
  return h(
    "aside.side",
    { key: "herd", "aria-label": "Beasts" },
    h(
      "form",
      { role: "search", onsubmit: attempt(() => search && go({ view: "beast", name: search })) },
      h("input", { ...box, autocapitalize: "off", created: (input) => (input.value = search) }),
    ),
    loaded(list, (page) => names(page, current)),
  );
}

function names({ beasts, total, more }, current) {
  const entry = (name, ...content) =>
    h("li", h("a", { href: link({ view: "beast", name }), "aria-current": name === current }, content));
  const born = ({ beast, node }) =>
    entry(beast, h("span.dot", { class: node?.state }), h("bdi.name", beast), h("span.faint", node?.state));
  const isNew = search && trail.length === 0 && !beasts.some(({ beast }) => beast === search);
  const turn = (label, disabled, change) => h("button", { disabled, onclick: attempt(change) }, label);
  return [
    h("p.caption", count(total, "beast")),
    h("ul.list", beasts.map(born), isNew && entry(search, h("span.name", "Add “", h("bdi", search), "”"))),
    total === 0 && !search && empty("A beast is born with its first stimulus."),
    (more || trail.length > 0) &&
      h(
        ".pager",
        turn("Previous", trail.length === 0, () => trail.pop()),
        turn("Next", !more, () => trail.push(beasts.at(-1).beast)),
      ),
  ];
}
