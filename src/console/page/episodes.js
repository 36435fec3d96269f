// The episode timeline: one page of frames, newest first. Its filters are part of the page's address.

import { ask } from "./api.js";
import { h } from "./dom.js";
import {
  action,
  card,
  empty,
  field,
  formValues,
  loaded,
  number,
  percent,
  signed,
  situation,
  stimulus,
  table,
  time,
  tone,
} from "./parts.js";
import { attempt, go, link } from "./state.js";

const PAGE = 40;
const TEXTS = { stimulus: "Stimulus", action: "Action", reply: "Reply", context: "Context", since: "Since" };
const CHOICES = {
  state: ["State", { "": "any", good: "good", normal: "normal", bad: "bad" }],
  effect: ["Effect", { "": "any", gain: "gain", loss: "loss" }],
  status: [
    "Status",
    { "": "complete", answered: "answered", expired: "expired", interrupted: "interrupted", open: "open" },
  ],
};

let filledFor;

export function episodes({ name, genome, memory }, here) {
  const found = ask(`episodes ${name}`, "/api/recall", { beast: name, limit: PAGE, ...question(here, genome) }, memory);
  const page = ({ frames, more }) => {
    const newestFirst = frames.toSorted((a, b) => b.frame - a.frame);
    return [
      frames.length > 0
        ? [outcomes(newestFirst, genome), frameTable(newestFirst, genome.tolerance)]
        : empty("No episode fits."),
      pager(here, newestFirst, more),
    ];
  };
  return [filters(here), card("Episodes", null, loaded(found, page))];
}

function question(here, { tolerance }) {
  const names = (text) => text?.split(/ \+ |,/).map((name) => name.trim());
  const frame = (text) => text && Number(text);
  const { action, context, since, state, status } = here;
  const effect = { gain: { min_effect: tolerance }, loss: { max_effect: -tolerance } }[here.effect];
  const range = { before: frame(here.before), after: frame(here.after) };
  return {
    stimulus: names(here.stimulus),
    reply: names(here.reply),
    action,
    context,
    since,
    state,
    status,
    ...effect,
    ...range,
  };
}

function filters(here) {
  const start = { view: here.view, name: here.name, tab: here.tab };
  const apply = attempt(({ target }) => go({ ...start, ...formValues(target.form ?? target) }));
  // Typing is left alone, but the back button and links must still show in the form.
  const fill = (control) => (control.value = here[control.name] ?? "");
  if (location.hash !== filledFor) document.querySelectorAll(".filters [name]").forEach(fill);
  filledFor = location.hash;
  const text = ([name, label]) =>
    field(
      label,
      h("input", {
        name,
        placeholder: name === "since" ? "2h, or a date" : "any",
        autocapitalize: "off",
        created: fill,
      }),
    );
  const choice = ([name, [label, options]]) =>
    field(
      label,
      h(
        "select",
        { name, onchange: apply, created: fill },
        Object.entries(options).map(([value, words]) => h("option", { value }, words)),
      ),
    );
  return h(
    "form.card.filters",
    { onsubmit: apply, "aria-label": "Filters" },
    Object.entries(TEXTS).map(text),
    Object.entries(CHOICES).map(choice),
    field("Before frame", h("input", { name: "before", type: "number", min: 1, placeholder: "latest", created: fill })),
    h(".buttons", h("button.primary", "Filter"), h("a.button", { href: link(start) }, "Clear")),
  );
}

function outcomes(frames, { tolerance }) {
  const largest = Math.max(...frames.map(({ outcome }) => Math.abs(outcome)));
  const column = ({ frame, outcome }) =>
    h("i", {
      class: tone(outcome, tolerance),
      title: `Frame ${frame}: ${signed(outcome)}`,
      "--fill": percent(Math.abs(outcome), 2 * largest),
    });
  return h(
    "figure",
    h(".outcomes", { "aria-hidden": true }, frames.toReversed().map(column)),
    h("figcaption.faint", "Outcomes on this page, oldest first"),
  );
}

export function frameTable(frames, tolerance) {
  const row = (frame) => [
    [
      h("b", number(frame.frame)),
      " ",
      h("span.faint", frame.opened_at ? time(frame.opened_at) : `pulse ${number(frame.opened_pulse)}`),
    ],
    situation(frame.node),
    stimulus(frame.stimulus),
    action(frame.action),
    [
      frame.response ? stimulus(frame.response) : h("span.faint", frame.status),
      frame.early_reply && h("span.faint", " early"),
    ],
    h("b", { class: tone(frame.outcome, tolerance) }, signed(frame.outcome)),
    signed(frame.effect),
  ];
  return table(["Frame", "Situation", "Stimulus", "Action", "Reply", "Outcome", "Effect"], frames.map(row));
}

function pager(here, frames, more) {
  const [hasNewer, hasOlder] = here.after ? [more, true] : [Boolean(here.before), more];
  const turn = (label, isOpen, to) =>
    h("button", { disabled: !isOpen, onclick: () => go({ ...here, before: null, after: null, ...to }) }, label);
  return h(
    ".pager",
    { hidden: !hasNewer && !hasOlder },
    turn("Latest", here.before || here.after, {}),
    turn("Newer", hasNewer, { after: frames[0]?.frame }),
    turn("Older", hasOlder, { before: frames.at(-1)?.frame }),
  );
}
