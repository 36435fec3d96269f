// A beast at this moment: what it feels, what it waits for and what it has just done.

import { coach, isPet } from "./coach.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { action, bar, card, count, empty, number, percent, signed, situation, stimulus, tone } from "./parts.js";
import { stimuliCard } from "./stimuli.js";
import { whyLink } from "./why.js";

const STATES = ["good", "normal", "bad"];
const MOST_ROWS = 30;
const ROLES = {
  attended: "draws attention",
  reply: "is taken as the reply",
  unfamiliar: "is still unfamiliar",
  settled: "is well known",
};

export function now(subject) {
  const { beast, genome } = subject;
  return [
    isPet(genome) && coach(subject),
    h(
      ".halves",
      h(".stack", stimuliCard(subject), openFrame(subject), activity(subject)),
      h(".stack", genome.vitals.length > 0 && vitals(beast), delayed(beast), tree(beast)),
    ),
  ];
}

function openFrame({ beast, genome, status }) {
  const frame = beast?.open_frame;
  if (!frame)
    return card("Open frame", null, h(".frame", empty("None. The next stimulus that draws attention opens one.")));
  const left = beast.wait_ends_pulse - beast.pulse;
  const isWaiting = live.isConnected && frame.status === "open" && left > 0;
  const step = (label, content) => h("li", h("span.caption", label), content);
  const blank = (words) => h("span.word.blank", words);
  return card(
    "Open frame",
    h("span.faint", `frame ${number(frame.frame)}`),
    h(
      ".frame",
      h(
        "ol.chain",
        step("Stimulus", stimulus(frame.stimulus)),
        step("Action", frame.action ? action(frame.action) : blank(beast.delayed.length > 0 ? "held back" : "none")),
        step("Reply", blank("yours")),
      ),
      isWaiting && [
        bar("Waiting for a reply", left, genome.response_waiting_period),
        h(
          "p.faint",
          `Waits ${count(left, "more pulse")} (${number((left * status?.pulse_ms) / 1000)} s). The next stimulus is the reply.`,
        ),
      ],
    ),
  );
}

function vitals(beast) {
  const gauge = ({ name, value, range: [least, most], norm: [low, high] }) => {
    const at = (point) => percent(point - least, most - least);
    const verdict = value < low ? "below" : value > high ? "above" : null;
    const range = { "aria-valuemin": least, "aria-valuemax": most, "aria-valuenow": value };
    return h(
      ".vital",
      { class: verdict && "bad" },
      h(
        "p",
        h("bdi", name),
        h("span.faint", `${verdict ?? ""} norm ${number(low)} to ${number(high)}`),
        h("b", number(value)),
      ),
      h(".gauge", {
        role: "meter",
        "aria-label": name,
        ...range,
        "--low": at(low),
        "--high": at(high),
        "--at": at(value),
      }),
    );
  };
  const importance = beast && h("span.faint", `importance ${signed(beast.importance)}`);
  return card("Vitals", importance, beast ? beast.vitals.map(gauge) : empty("They start at birth."));
}

function delayed(beast) {
  const held = beast?.delayed ?? [];
  const row = (reflex) =>
    h(
      "li",
      h("span", action(reflex.action), " on ", stimulus(reflex.stimulus)),
      h("span.faint", `${reflex.source}, in ${count(reflex.due_pulse - beast.pulse, "pulse")}`),
    );
  const rows = held.length > 0 ? h("ol.queue", held.slice(0, MOST_ROWS).map(row)) : empty("No reflex is held back.");
  return card("Delayed queue", held.length > 1 && h("span.faint", number(held.length)), rows);
}

function tree(beast) {
  const known = ({ stimulus: names, samples, age }) =>
    h(
      "li",
      { class: age, title: `${age}, ${count(samples, "sample")}` },
      h("bdi", names.join(" + ")),
      h("small", number(samples)),
    );
  const leaf = ({ node, active, stimuli }) =>
    h(
      "li",
      { "aria-current": active },
      h("span.branch", node.contexts.join(" + ") || "no context"),
      stimuli.length > 0 && h("ul.known", stimuli.map(known)),
    );
  const branch = (state) => {
    const leaves = (beast?.tree ?? []).filter(({ node }) => node.state === state);
    const shown = leaves.filter(({ active }, index) => active || index < MOST_ROWS);
    const classes = [beast?.node.state === state && "active", leaves.length === 0 && "bare"].filter(Boolean).join(" ");
    return h(
      "li",
      { class: classes },
      h("span.branch", h("span.dot", { class: state }), state),
      h("ul", shown.map(leaf)),
    );
  };
  const legend = ["unfamiliar", "attended", "settled"].map((age) => h("li", { class: age }, age));
  return card(
    "Perception tree",
    null,
    h("ul.tree", STATES.map(branch)),
    h("ul.known.legend", { "aria-label": "Key" }, legend),
  );
}

function activity({ beast, genome }) {
  const lines = live.activity.flatMap((event) => {
    const words = inWords(event, genome);
    return words
      ? [h("li", { class: event.event === "trace" && "trace" }, h("span.when", number(event.pulse)), h("span", words))]
      : [];
  });
  const list = h("ol.feed", { tabindex: 0, "aria-label": "Latest first" }, lines);
  const narrating = beast?.test_mode && h("span.tag.note", "narrating");
  return card(
    "Activity",
    narrating,
    lines.length > 0 ? list : empty("What the beast does appears here as it happens."),
  );
}

function inWords(event, genome) {
  switch (event.event) {
    case "stored":
      return event.stimulus && [stimulus(event.stimulus), " ", ROLES[event.role]];
    case "action":
      return ["does ", action(event.action), h("span.faint", ` (${event.source}) `), whyLink(event.id)];
    case "situation":
      return ["is now ", situation(event.node)];
    case "trace":
      return event.text;
    default:
      return (
        event.outcome != null && [
          `frame ${number(event.frame)} ${event.status}, outcome `,
          h("b", { class: tone(event.outcome, genome.tolerance) }, signed(event.outcome)),
        ]
      );
  }
}
