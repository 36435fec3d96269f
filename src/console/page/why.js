// The reflex, rules and frames behind one action.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { frameTable } from "./episodes.js";
import { action, loaded, number, situation, stimulus } from "./parts.js";
import { ruleTable } from "./rules.js";
import { go, link, place } from "./state.js";

export const whyLink = (id) => h("a", { href: link({ ...place(), why: id }) }, "Why?");

export function whyDialog(here) {
  if (!here.why) return null;
  const answer = ask(`why ${here.why}`, "/api/why", { id: here.why });
  const genome = answer.data && ask("why genome", "/api/genome", { beast: answer.data.beast }).data;
  const onclose = () => go({ ...here, why: null });
  return h(
    "dialog.card",
    { "aria-label": "Why", closedby: "any", onclose, created: (dialog) => dialog.showModal() },
    h(
      "header",
      h("h2", "Why"),
      h("button.icon", { "aria-label": "Close", onclick: ({ target }) => target.closest("dialog").close() }, "×"),
    ),
    h(
      ".body",
      loaded(answer, (why) => explanation(why, genome?.tolerance)),
    ),
  );
}

function explanation(why, tolerance) {
  const { reflex } = why;
  const spaced = (names) => names.flatMap((name) => [" ", action(name)]);
  const frames = [why.frame, ...why.frames].filter(Boolean);
  return [
    h(
      "p.lead",
      h("bdi", why.beast),
      " did ",
      action(why.action),
      why.stimulus.length > 0 && [" on ", stimulus(why.stimulus)],
      " in ",
      situation(why.node),
      ` at pulse ${number(why.pulse)}.`,
    ),
    h("p", why.reason),
    why.borrowed_from && h("p", "The situation was new, so it borrowed from ", situation(why.borrowed_from), "."),
    why.link_strength != null && h("p", `The link’s strength is now ${number(why.link_strength)}.`),
    reflex &&
      h(
        "p",
        `The reflex on line ${reflex.line} of ${reflex.genome} is`,
        spaced([reflex.action]),
        reflex.alternatives.length > 0 && [", and it allows", spaced(reflex.alternatives)],
        ".",
      ),
    why.rules.length > 0 && [h("h3", "The rules, as they stand now"), ruleTable(why.rules, tolerance)],
    frames.length > 0 && [
      h("h3", why.frame ? "Its frame, and those before it" : "The frames before it"),
      frameTable(frames, tolerance),
    ],
  ];
}
