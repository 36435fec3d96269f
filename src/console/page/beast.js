// One beast: its heading and its three tabs.

import { ask, post } from "./api.js";
import { h } from "./dom.js";
import { episodes } from "./episodes.js";
import { live, refresh } from "./live.js";
import { now } from "./now.js";
import { count, empty, loaded, situation } from "./parts.js";
import { rules } from "./rules.js";
import { attempt, link } from "./state.js";

const TABS = { "": "Now", episodes: "Episodes", rules: "Rules" };

export function beastView(here, status) {
  const { name, tab = "" } = here;
  const shown = ask(`beast ${name}`, "/api/beast", { beast: name }, live.ticks);
  const genome = ask(`genome ${name}`, "/api/genome", { beast: name }, live.frames);
  const answer = shown.error?.status === 404 ? { data: null } : shown;
  const content = (beast) => (genome) => {
    // A frame's rule can change at the pulse after it ends.
    const memory = [live.frames, beast?.pulse > live.lastFramePulse, beast?.frames].join();
    const subject = { name, beast, genome, memory, status };
    if (tab === "") return now(subject);
    if (!beast) return empty("This beast is not born yet. Send it a stimulus.");
    return tab === "rules" ? rules(subject, here) : episodes(subject, here);
  };
  const tabLink = ([key, label]) =>
    h("a", { href: link({ view: "beast", name, tab: key }), "aria-current": key === tab }, label);
  return h(
    ".view",
    { key: `beast ${name}` },
    heading(name, answer.data, status),
    h("nav.tabs", { "aria-label": "Views of the beast" }, Object.entries(TABS).map(tabLink)),
    h(
      ".view",
      { key: tab },
      loaded(answer, (beast) => loaded(genome, content(beast))),
    ),
  );
}

function heading(name, beast, status) {
  const isOn = beast?.test_mode ?? status?.test_mode ?? false;
  const onclick = attempt(async () => {
    // Only a living beast can show the switch.
    if (!beast) await post(`/stimulus/${encodeURIComponent(name)}`, "");
    await post("/api/test_mode", { beast: name, on: !isOn });
    refresh();
  });
  const about =
    beast && `${beast.genome.split("/").at(-1)} · ${count(beast.frames, "frame")} · ${count(beast.actions, "action")}`;
  return h(
    "header.title",
    h("h1", h("bdi", name)),
    beast && situation(beast.node),
    h("span.faint", beast === null ? "not born yet" : about),
    h("button.switch", { role: "switch", "aria-checked": isOn, onclick }, "Test mode", h("span.track")),
  );
}
