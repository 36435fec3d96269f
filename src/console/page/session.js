// One research session: its cost, its steps, and the review that it may wait for.

import { ask, post } from "./api.js";
import { artifacts } from "./artifacts.js";
import { h } from "./dom.js";
import { live, refresh } from "./live.js";
import { bar, card, count, empty, field, formValues, loaded, number, time } from "./parts.js";
import { attempt, link } from "./state.js";

export const KINDS = {
  A: { name: "Literature survey", about: "Find and rank papers", task: "Topic" },
  B: { name: "Hypotheses", about: "Propose ways into a gap", task: "Gap" },
  C: { name: "Experiment", about: "Test one in the sandbox", task: "Hypothesis" },
  E2E: { name: "End to end", about: "All three, then a paper", task: "Task" },
};
const TONES = { completed: "good", awaiting_review: "warn", in_progress: "note", failed: "bad", out_of_budget: "bad" };
const UNFINISHED = ["failed", "out_of_budget", "forked"];
const STEPS_SHOWN = 200;

export const statusTag = (status) => h("span.tag", { class: TONES[status] }, status.replaceAll("_", " "));

export function sessionView(id) {
  const stamp = `${live.research} ${live.progress.get(id)}`;
  const answer = ask(`session ${id}`, "/research/show", { session_id: id }, stamp);
  const draw = (session) => [
    heading(session),
    spending(session),
    session.status === "awaiting_review" && escalation(session),
    session.review &&
      h(
        "p.card.verdict",
        h("b", session.review.accepted ? "Accepted" : "Rejected"),
        h("span.faint", ` ${time(session.review.timestamp)} `),
        session.review.note,
      ),
    UNFINISHED.includes(session.status) && unfinished(session),
    h(".results", h(".stack", artifacts(session)), steps(session)),
  ];
  return h(".view", { key: `session ${id}` }, loaded(answer, draw));
}

function heading({ task, status, solution_type, created_at, origin }) {
  const beast = origin?.beast && [
    " · started by ",
    h("a", { href: link({ view: "beast", name: origin.beast }) }, origin.beast),
  ];
  return h(
    "header.title",
    h("h1.long", h("bdi", task)),
    statusTag(status),
    h("span.faint", `${KINDS[solution_type].name} · ${time(created_at)}`, beast),
  );
}

function spending({ spent, budget, confidence }) {
  const figure = (label, words, limit, value, most) =>
    h("div", h("dt", label), h("dd", words, h("small.faint", limit), bar(label, value, most)));
  return h(
    "dl.card.figures",
    figure(
      "Cost",
      `$${spent.cost_usd.toFixed(spent.cost_usd > 0 && spent.cost_usd < 0.1 ? 4 : 2)}`,
      ` of $${budget.cost_usd.toFixed(2)}`,
      spent.cost_usd,
      budget.cost_usd,
    ),
    figure("Time", `${number(spent.time_min)} min`, ` of ${number(budget.time_min)}`, spent.time_min, budget.time_min),
    figure("Confidence", number(confidence), " of 1", confidence ?? 0, 1),
  );
}

function escalation({ session_id, concerns }) {
  const answer = (accept) =>
    attempt(async ({ target }) => {
      await post("/research/review", { session_id, accept, note: formValues(target.form).note });
      refresh();
    });
  return h(
    "form.card.escalation",
    { "aria-label": "Review" },
    h("h2", "This result needs your review"),
    h(
      "ul",
      concerns.map((concern) => h("li", concern)),
    ),
    field("Note", h("textarea", { name: "note", rows: 2, placeholder: "optional" })),
    h(
      ".buttons",
      h("button.primary", { onclick: answer(true) }, "Accept"),
      h("button.bad", { onclick: answer(false) }, "Reject"),
    ),
  );
}

function unfinished({ session_id, error }) {
  const onclick = attempt(async () => {
    await post("/research/continue", { session_id });
    refresh();
  });
  return h(
    ".card.escalation",
    h("h2", "This session has not finished"),
    error && h("p.log", error),
    h(".buttons", h("button", { onclick }, "Continue")),
  );
}

function steps({ session_id, steps, status, created_at }) {
  const step = ({ agent, name, timestamp }) =>
    h(
      "li",
      h("span", h("b", agent), " ", name.replaceAll("_", " ")),
      h("small.faint", `${number((new Date(timestamp) - new Date(created_at)) / 1000)} s`),
    );
  const working =
    status === "in_progress" &&
    h("li.working", h("span", { role: "status" }, live.progress.get(session_id) ?? "Working…"));
  const list =
    steps.length > 0 || working ? h("ol.steps", steps.slice(-STEPS_SHOWN).map(step), working) : empty("None yet.");
  return card("Steps", h("span.faint", count(steps.length, "step")), list);
}
