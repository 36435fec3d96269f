// A first lesson with the pet. It reads the beast's real state, so it follows whatever the operator does.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { action, nodePath, stimulus } from "./parts.js";
import { attempt, link } from "./state.js";
import { send } from "./stimuli.js";

const [CUE, GOAL] = ["call", "come"];
const PRAISES_NEEDED = 2;

export const isPet = (genome) =>
  /(^|\/)pet(\.toml)?$/.test(genome.genome) &&
  genome.reflexes.some((reflex) => reflex.stimuli.join() === CUE && reflex.alternatives.includes(GOAL));

export function coach(subject) {
  const { name, beast, memory } = subject;
  const learned =
    ask(`lesson ${name}`, "/api/rules", { beast: name, stimulus: CUE, action: GOAL }, memory).data?.rules ?? [];
  const isHere = (rule) => beast && nodePath(rule.node) === nodePath(beast.node);
  const rule = learned.find(isHere) ?? learned.find((rule) => rule.chosen);
  const praises = rule?.chosen ? Math.min(rule.good, PRAISES_NEEDED) : 0;
  const isDone = praises === PRAISES_NEEDED;
  const [words, label, next] = nextStep(subject, isDone);
  const onclick = attempt(() => next && send(name, { stimuli: [next] }));
  const marks = Array.from({ length: PRAISES_NEEDED }, (_, index) => h("i", { class: index < praises && "won" }));
  return h(
    "section.coach",
    { "aria-label": "Lesson", class: isDone && "done" },
    h(
      "div",
      h("h2", isDone ? "Lesson learned" : ["Teach ", h("bdi", name), " to come when called"], h("span.marks", marks)),
      h("p", { role: "status" }, words),
    ),
    // Never `disabled`, which would take the keyboard's focus away in the middle of the lesson.
    h("button.primary", { onclick, "aria-disabled": !next }, label),
  );
}

/** A call that has gone unanswered often is settled and opens no frame, but a scolding still surprises. */
function habit({ beast, genome }) {
  const last = live.activity.find(({ event }) => event === "stored");
  const isFresh = last?.role === "settled" && beast?.pulse - last.pulse < genome.response_waiting_period;
  return isFresh && last.action !== GOAL ? last : null;
}

function nextStep(subject, isDone) {
  const { name, beast } = subject;
  const [frame, who] = [beast?.open_frame ?? habit(subject), h("bdi", name)];
  if (frame?.stimulus.join() === CUE) {
    if (!frame.action) return [[who, " is paying attention, and will act in a moment."], "Wait…"];
    if (frame.action === GOAL) return [[who, " does ", action(GOAL), ". That’s it!"], "Praise", "praise"];
    return [[who, " does ", action(frame.action), ". That is not what you want."], "Scold", "scold"];
  }
  if (beast?.open_frame && !isDone) {
    return [[who, " is attending to ", stimulus(frame.stimulus), ", so a call now counts as the reply."], "Call", CUE];
  }
  if (isDone) {
    const rules = h("a", { href: link({ view: "beast", name, tab: "rules" }) }, "See the rule that it made");
    return [[who, " now comes when you call. ", rules, "."], "Call again", CUE];
  }
  return [
    beast?.frames > 0
      ? ["Call again, and see what ", who, " makes of your reply."]
      : "Call, then reward what you like.",
    "Call",
    CUE,
  ];
}
