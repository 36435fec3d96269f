// The frame around the views, and the choice of view.

import { access, ask, signIn, sweep } from "./api.js";
import { beastView } from "./beast.js";
import { isPet } from "./coach.js";
import { h, patch } from "./dom.js";
import { herd } from "./herd.js";
import { live, refresh, watch } from "./live.js";
import { field, formValues, number } from "./parts.js";
import { pulseView, record } from "./pulse.js";
import { researchView, sessions } from "./research.js";
import { attempt, drawWith, link, notice, place, redraw } from "./state.js";
import { whyDialog } from "./why.js";

function page() {
  const here = place();
  watch(Boolean(access.token), here.view === "beast" ? here.name : null);
  if (!access.token) return gate();
  const status = ask("status", "/api/status", {}, live.ticks);
  record(status.data);
  if (!here.view) arrive();
  const isBeast = here.view === "beast" && here.name;
  const [side, main] =
    here.view === "research"
      ? researchView(here)
      : [herd(status.data, isBeast ? here.name : null), isBeast ? beastView(here, status.data) : pulseView(status)];
  document.title = `${isBeast ? here.name : here.view === "research" ? "Research" : "Beasts"} · Neuler`;
  return [
    header(here, status.data),
    live.hasFailed && h("p.banner", { role: "alert" }, "The daemon does not answer. Trying again…"),
    h(".columns", { class: isBeast || here.id ? "detail" : null }, side, h("main", { tabindex: -1 }, main)),
    whyDialog(here),
    toast(),
  ];
}

/** A newcomer lands on a pet to train. */
function arrive() {
  const genome = ask("first genome", "/api/genome", {}, live.isConnected).data;
  const first = ask("first beast", "/api/beasts", { limit: 1 }, live.isConnected).data;
  if (!genome || !first) return;
  const pet = { view: "beast", name: first.beasts[0]?.beast ?? "rex" };
  location.replace(link(isPet(genome) && first.total <= 1 ? pet : { view: "beasts" }));
}

function header(here, status) {
  const waiting = sessions().data?.sessions.filter((session) => session.status === "awaiting_review").length;
  const section = (view, isCurrent, ...label) => h("a", { href: link({ view }), "aria-current": isCurrent }, label);
  return h(
    "header.top",
    h("a.skip", { href: "#", onclick: attempt(() => document.querySelector("main").focus()) }, "Skip to the content"),
    h("a.brand", { href: link({ view: "beasts" }), "aria-label": "Neuler" }, logo(), h("span", "Neuler")),
    h(
      "nav",
      { "aria-label": "Sections" },
      section("beasts", here.view !== "research", "Beasts"),
      section(
        "research",
        here.view === "research",
        "Research",
        waiting > 0 && h("span.badge", { title: "Awaiting review" }, waiting),
      ),
    ),
    h(
      ".pulse",
      h("span.beat", { class: live.isConnected ? (status?.pulse % 2 ? "on odd" : "on") : null }),
      h("span.faint", "pulse"),
      h("b", number(status?.pulse)),
    ),
    h("button.icon", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, h("span.theme")),
  );
}

const logo = () => h("img", { src: "/page/icon.svg", alt: "", width: 26, height: 26 });

function gate() {
  const enter = attempt(({ target }) => signIn(formValues(target).token.match(/[\w.~+/-]+(?=\s*$)/)?.[0]));
  return h(
    "main.gate",
    h(
      "form.card",
      { onsubmit: enter },
      h(".brand", logo(), h("h1", "Neuler")),
      h("p", "Run ", h("code", "neuler console"), " where the daemon runs, and open the link that it prints."),
      field("Or paste the link or its token", h("input", { name: "token", type: "password", required: true })),
      access.wasRefused && h("p.problem", { role: "alert" }, "That token is not this daemon’s."),
      h("button.primary", "Open the console"),
    ),
  );
}

function toast() {
  const close = h("button.icon", { onclick: attempt(() => {}), "aria-label": "Dismiss" }, "×");
  return notice.text && h(".toast", h("span", { role: "alert" }, notice.text), close);
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (localStorage.getItem("theme") ?? system) === "dark" ? "light" : "dark";
  theme === system ? localStorage.removeItem("theme") : localStorage.setItem("theme", theme);
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
}

/** The token leaves the address bar at once, so that it is not shared by accident. */
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  signIn(token);
  history.replaceState(null, "", "/");
}

addEventListener("hashchange", ({ oldURL, newURL }) => {
  // A dialog leaves the page under it where it was.
  if (oldURL.split("&why=")[0] !== newURL.split("&why=")[0]) scrollTo(0, 0);
  takeToken();
  notice.text = "";
  refresh();
  redraw();
});
document.addEventListener("visibilitychange", () => (document.hidden ? watch(false) : redraw()));
applyTheme();
takeToken();
drawWith(() => {
  patch(document.getElementById("app"), [page()]);
  sweep();
});
