// The list of research sessions, and the form that starts one.

import { ask, post } from "./api.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { count, empty, field, formValues, loaded, time } from "./parts.js";
import { KINDS, sessionView, statusTag } from "./session.js";
import { attempt, go, link, redraw } from "./state.js";

const PAGE = 50;

let shown = PAGE;
let kind = "A";

export const sessions = () => ask("sessions", "/research/list", {}, live.research);

/** Returns the side and the main part. */
export function researchView({ id }) {
  const side = h(
    "aside.side",
    { key: "sessions", "aria-label": "Sessions" },
    h("a.button.new", { href: link({ view: "research" }) }, "New job"),
    loaded(sessions(), ({ sessions }) => list(sessions, id)),
  );
  return [side, id ? sessionView(id) : jobForm()];
}

function list(sessions, current) {
  const entry = ({ session_id: id, task, status, created_at }) =>
    h(
      "li",
      h(
        "a.session",
        { href: link({ view: "research", id }), "aria-current": id === current },
        h("bdi.name", task),
        h("span", statusTag(status), " ", h("small.faint", time(created_at))),
      ),
    );
  const waits = (session) => session.status === "awaiting_review";
  const ordered = sessions.toSorted((a, b) => waits(b) - waits(a));
  return [
    h("p.caption", count(sessions.length, "session")),
    h("ul.list", ordered.slice(0, shown).map(entry)),
    sessions.length === 0 && empty("Jobs appear here, also those that beasts start."),
    sessions.length > shown && h("button", { onclick: attempt(() => (shown += PAGE)) }, "Show more"),
  ];
}

let isStarting = false;

const start = attempt(async ({ target }) => {
  const { time_min, cost_usd, no_llm, ...rest } = formValues(target);
  const job = { ...rest, no_llm: Boolean(no_llm), budget: { time_min: Number(time_min), cost_usd: Number(cost_usd) } };
  // A second click must not pay for a second job.
  if (isStarting) return;
  isStarting = true;
  const { session_id } = await post("/research/submit", job).finally(() => (isStarting = false));
  go({ view: "research", id: session_id });
});

function jobForm() {
  const choose = ({ target }) => {
    kind = target.value;
    redraw();
  };
  const option = ([value, { name, about }]) =>
    h(
      "label.choice",
      h("input", { type: "radio", name: "solution_type", value, checked: value === kind, onchange: choose }),
      h("b", name),
      h("small.faint", about),
    );
  const depths = Object.entries({ S: "10 papers", M: "100 papers", L: "500 papers" });
  const amount = (name, value, min) => h("input", { name, value, min, type: "number", step: "any", required: true });
  return h(
    ".view",
    { key: "new job" },
    h("header.title", h("h1", "New research job")),
    h(
      "form.card.job",
      { onsubmit: start },
      h("fieldset.choices", { "aria-label": "Kind of job" }, Object.entries(KINDS).map(option)),
      field(KINDS[kind].task, h("textarea", { name: "task", rows: 3, required: true })),
      h(
        ".fields",
        ["A", "E2E"].includes(kind) &&
          field(
            "Depth",
            h(
              "select",
              { name: "depth" },
              depths.map(([value, words]) => h("option", { value, selected: value === "M" }, words)),
            ),
          ),
        kind !== "C" &&
          field("Library in research/inputs", h("input", { name: "corpus", placeholder: "none: search online" })),
        ["C", "E2E"].includes(kind) && field("Data set", h("input", { name: "dataset", placeholder: "the default" })),
        field("At most, in minutes", amount("time_min", 30, 0.01)),
        field("At most, in US dollars", amount("cost_usd", 0.5, 0)),
      ),
      h("label.check", h("input", { type: "checkbox", name: "no_llm" }), "Use no language model"),
      h(".buttons", h("button.primary", "Start")),
    ),
  );
}
