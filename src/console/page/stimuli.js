// The buttons and the box that send a beast stimuli.

import { post } from "./api.js";
import { h } from "./dom.js";
import { note, refresh } from "./live.js";
import { card, signed, tone } from "./parts.js";
import { attempt } from "./state.js";

const MOST_BUTTONS = 24;

export async function send(beast, body) {
  // The receipt takes its place now, as the events that it causes may arrive before it.
  const receipt = {};
  note(receipt);
  Object.assign(receipt, await post(`/stimulus/${encodeURIComponent(beast)}`, body));
  refresh();
}

/** `food, bell`, or with gauges `food, energy=20`. JSON goes as it is. */
function message(text) {
  if (text.trim().startsWith("{")) return text;
  const parts = text.split(",").map((part) => part.trim());
  const gauges = parts.map((part) => part.match(/^(.+?)\s*=\s*(-?[\d.]+)$/));
  if (gauges.some((gauge) => gauge && Number.isNaN(Number(gauge[2]))))
    throw new Error("Write a gauge as in energy=20.5");
  return {
    stimuli: parts.filter((part, index) => part && !gauges[index]),
    vitals: Object.fromEntries(gauges.filter(Boolean).map(([, name, value]) => [name, Number(value)])),
  };
}

export function stimuliCard({ name, beast, genome }) {
  const met = (beast?.tree ?? []).flatMap((branch) => branch.stimuli.flatMap((known) => known.stimulus)).sort();
  const names = [
    ...new Set([...genome.reflexes.flatMap((reflex) => reflex.stimuli), ...Object.keys(genome.stimuli), ...met]),
  ];
  const valence = (stimulus) => genome.stimuli[stimulus]?.valence ?? 0;
  const button = (stimulus) =>
    h(
      "button",
      { class: tone(valence(stimulus)), onclick: attempt(() => send(name, { stimuli: [stimulus] })) },
      h("bdi", stimulus),
      valence(stimulus) !== 0 && h("small", signed(valence(stimulus))),
    );
  const buttons = (wanted) => names.filter(wanted).slice(0, MOST_BUTTONS).map(button);
  const onsubmit = attempt(async ({ target }) => {
    await send(name, message(target.elements.message.value));
    target.reset();
  });
  const placeholder = `Any names${genome.vitals.length > 0 ? `, or ${genome.vitals[0]}=20` : ""}`;
  return card(
    "Stimuli",
    null,
    h(
      ".buttons",
      buttons((stimulus) => valence(stimulus) === 0),
    ),
    h(
      ".buttons",
      buttons((stimulus) => valence(stimulus) !== 0),
    ),
    h(
      "form.inline",
      { onsubmit },
      h("input", {
        name: "message",
        placeholder,
        "aria-label": "Stimuli to send",
        required: true,
        autocomplete: "off",
        autocapitalize: "off",
      }),
      h("button", "Send"),
    ),
  );
}
