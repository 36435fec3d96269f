// What a beast has learned, with the evidence for it.

import { ask } from "./api.js";
import { h } from "./dom.js";
import {
  action,
  bar,
  card,
  count,
  empty,
  field,
  formValues,
  loaded,
  number,
  signed,
  situation,
  stimulus,
  table,
  tone,
} from "./parts.js";
import { attempt, go, link, redraw } from "./state.js";

const MOST_ROWS = 100;

let search = "";

export function rules({ name, genome, memory, beast }, here) {
  // Conditioning opens no frame, so the count of actions stands in for it.
  const learned = ask(`rules ${name}`, "/api/rules", { beast: name }, `${memory} ${beast.actions}`);
  const oninput = ({ target }) => {
    search = target.value.trim().toLowerCase();
    redraw();
  };
  const explain = attempt(({ target }) => go({ ...here, why: formValues(target).id }));
  return [
    h(
      ".card.filters.wide",
      field(
        "Stimulus or action",
        h("input", { type: "search", placeholder: "any", oninput, created: (input) => (input.value = search) }),
      ),
      h(
        "form.inline",
        { onsubmit: explain },
        field("Explain any action", h("input", { name: "id", placeholder: "its id", required: true })),
        h("button", "Why?"),
      ),
    ),
    loaded(learned, ({ rules, teacher_rules, links, more }) => [
      more && h("p.faint", "This beast knows more than one answer holds. The rules command can ask for one stimulus."),
      section("Rules", rules, "None yet. Rules add up from frames that have ended.", (rows) =>
        ruleTable(rows, genome.tolerance),
      ),
      section("Expected replies", teacher_rules, "None yet. They come from your replies.", teacherTable),
      section(
        "Conditioned links",
        links,
        "None yet. One grows when a stimulus keeps coming just before another.",
        linkTable,
      ),
    ]),
  ];
}

function section(title, all, whenEmpty, draw) {
  const fits = (rule) => [rule.stimulus, rule.action].flat().some((name) => name?.toLowerCase().includes(search));
  const found = search ? all.filter(fits) : all;
  const tally = found.length > MOST_ROWS ? `the first ${MOST_ROWS} of ${number(found.length)}` : number(found.length);
  return card(
    title,
    h("span.faint", tally),
    found.length > 0 ? draw(found.slice(0, MOST_ROWS)) : empty(all.length > 0 ? "None fits." : whenEmpty),
  );
}

export function ruleTable(rules, tolerance) {
  const row = (rule) => [
    stimulus(rule.stimulus),
    situation(rule.node),
    [
      action(rule.action),
      rule.chosen && h("span.tag.good", "chosen"),
      rule.demonstrated && h("span.tag.note", "demonstrated"),
      rule.leads_to && [h("span.faint", " leads to "), stimulus(rule.leads_to)],
    ],
    evidence(rule),
    h("b", { class: tone(rule.mean_outcome, tolerance) }, signed(rule.mean_outcome)),
    h("a", { href: framesOf(rule) }, count(rule.frames, "frame")),
  ];
  return table(["Stimulus", "Situation", "Action", "Evidence", "Mean outcome", "Episodes"], rules.map(row));
}

function evidence(rule) {
  const classes = ["good", "neutral", "bad"].filter((kind) => rule[kind] > 0);
  return [
    h(
      ".split",
      classes.map((kind) => h("i", { class: kind, "--share": rule[kind] })),
    ),
    h("small.faint", classes.map((kind) => `${number(rule[kind])} ${kind}`).join(", ")),
  ];
}

const framesOf = ({ beast, stimulus, action, node }) =>
  link({
    view: "beast",
    name: beast,
    tab: "episodes",
    stimulus: stimulus.join(" + "),
    action,
    state: node.state,
    context: node.contexts[0],
  });

function teacherTable(rules) {
  const row = (rule) => {
    const [most, all] = [rule.replies[0].frames, rule.replies.reduce((sum, { frames }) => sum + frames, 0)];
    const cue = rule.stimulus ? stimulus(rule.stimulus) : action(rule.action);
    return [
      cue,
      stimulus(rule.expects),
      [bar("Share of the replies", most, all), h("small.faint", `${number(most)} of ${number(all)}`)],
    ];
  };
  return table(["After", "Expects", "Evidence"], rules.map(row));
}

function linkTable(links) {
  const row = (link) => [
    stimulus(link.stimulus),
    situation(link.node),
    [action(link.action), link.fires && h("span.tag.good", "fires")],
    [bar("Strength", link.strength, 1), h("small.faint", number(link.strength))],
  ];
  return table(["Stimulus", "Situation", "Action", "Strength"], links.map(row));
}
