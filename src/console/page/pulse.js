// The daemon as a whole: its pulse, rates, queues and refusals.

import { h } from "./dom.js";
import { live } from "./live.js";
import { card, count, empty, loaded, number, percent } from "./parts.js";

const READINGS = 40;
const SHORTEST_READING_MS = 900;

/** Oldest first. */
const readings = [];

export function record(status) {
  const [last, at] = [readings.at(-1), performance.now()];
  if (!status || status === last?.status || at - last?.at < SHORTEST_READING_MS) return;
  readings.push({ status, at });
  readings.splice(0, readings.length - READINGS - 1);
}

function rates(key) {
  const rate = ({ status, at }, index) => {
    const before = readings[index];
    return (1000 * Math.max(0, status[key] - before.status[key])) / (at - before.at);
  };
  return readings.slice(1).map(rate);
}

function rateCard(title, key, status) {
  const history = rates(key);
  const highest = Math.max(...history);
  const slots = [...Array(READINGS - history.length).fill(0), ...history];
  const now = history.at(-1);
  return card(
    title,
    h("span.faint", `${number(status[key])} since start`),
    h("p.figure", h("b", number(now >= 100 ? Math.round(now) : now)), h("span.faint", "per second")),
    h(
      ".spark",
      { "aria-hidden": true },
      slots.map((rate) => h("i", { "--fill": percent(rate, highest) })),
    ),
  );
}

const figure = (label, value, isAlarming) => h("div", h("dt", label), h("dd", { class: isAlarming && "bad" }, value));

const refusal = ({ pulse, beast, cause, count: messages }) =>
  h(
    "li",
    h("span.when", number(pulse)),
    h("span", beast && [h("bdi.word", beast), " "], messages > 1 && `${count(messages, "message")}: `, cause),
  );

export const pulseView = (answer) =>
  loaded(answer, (status) =>
    h(
      ".view",
      { key: "pulse" },
      h(
        "header.title",
        h("h1", "Pulse"),
        h("span.faint", `Every ${number(status.pulse_ms / 1000)} s · Neuler ${status.version}`),
      ),
      h(
        "dl.card.figures",
        figure("Beasts", number(status.beasts)),
        figure("Open frames", number(status.waiting)),
        figure("Delayed reflexes", number(status.delayed)),
        figure("Queued stimuli", number(status.queued)),
        figure("Pulse lag", `${number(status.lag_ms)} ms`, status.lag_ms > status.pulse_ms),
        figure("Dropped", number(status.dropped), status.dropped > 0),
      ),
      h(
        ".thirds",
        rateCard("Stimuli", "stimuli", status),
        rateCard("Actions", "actions", status),
        rateCard("Frames", "frames", status),
      ),
      card(
        "Refused input",
        h("span.faint", `${number(status.rejected)} since start`),
        live.refusals.length > 0
          ? h("ol.feed", live.refusals.map(refusal))
          : empty("Refusals appear here as they happen."),
      ),
    ),
  );
