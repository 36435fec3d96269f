// A session's report, plots and files. None of them is trusted.

import { request, use } from "./api.js";
import { h } from "./dom.js";
import { card, empty, loaded } from "./parts.js";
import { attempt, go, place } from "./state.js";

const IMAGE_TYPES = { png: "image/png", jpg: "image/jpeg", jpeg: "image/jpeg", svg: "image/svg+xml" };
/** In the order of the stages. The last that a session has is shown. */
const REPORTS = ["report.md", "hypotheses.md", "experiment.md", "paper.md"];
const MOST_PLOTS = 12;

const imageType = (path) => IMAGE_TYPES[path.split(".").at(-1).toLowerCase()];
const address = (session, kind, path) =>
  `/sessions/${session.session_id}/${kind}/${path.split("/").map(encodeURIComponent).join("/")}`;
const fetchFile = async (session, path) => (await request(address(session, "files", path))).blob();
/** A session that is continued writes its files anew. */
const useFile = (session, path, load) =>
  use(`file ${session.session_id} ${path}`, `${session.status} ${session.steps.length}`, null, load);

export function artifacts(session) {
  const { artifacts, summary } = session;
  const rank = (path) => REPORTS.indexOf(path);
  const pages = artifacts.filter((path) => path.endsWith(".md")).sort((a, b) => rank(b) - rank(a));
  const chosen = pages.find((path) => path === place().page) ?? pages[0];
  const page =
    chosen && useFile(session, chosen, async () => (await request(address(session, "pages", chosen))).json());
  const embedded = new Set();
  const draw = (node) => element(node, { session, from: chosen, embedded });
  const inShort = summary ? h("p.log", summary) : empty("There is none yet.");
  const report = page ? loaded(page, (tree) => h("article.report", tree.map(draw))) : inShort;
  const plots = page?.isLoading && !page.data ? [] : artifacts.filter((path) => imageType(path) && !embedded.has(path));
  const choice = h(
    "select",
    { "aria-label": "Report", onchange: ({ target }) => go({ ...place(), page: target.value }) },
    pages.map((path) => h("option", { selected: path === chosen }, path)),
  );
  return [
    card("Report", pages.length > 1 && choice, report),
    plots.length > 0 &&
      card(
        "Plots",
        null,
        plots.slice(0, MOST_PLOTS).map((path) => h("figure", image(session, path, path), h("figcaption.faint", path))),
      ),
    artifacts.length > 0 &&
      card(
        "Files",
        null,
        h(
          ".buttons",
          artifacts.map((path) => h("button", { onclick: download(session, path) }, path)),
        ),
      ),
  ];
}

function element(node, context) {
  if (typeof node === "string") return node;
  const { session, from, embedded } = context;
  const children = node.children.map((child) => element(child, context));
  if (node.tag === "thead")
    return h(
      "thead",
      h(
        "tr",
        children.map((cell) => h("th", cell.children)),
      ),
    );
  if (node.tag === "table")
    return h(".scroll", { tabindex: 0 }, h("table", children[0], h("tbody", children.slice(1))));
  // The page's own headings are above these.
  if (/^h\d$/.test(node.tag)) return h(`h${Math.min(6, Number(node.tag[1]) + 2)}`, children);
  if (node.url === undefined) return h(node.tag, children);

  const path = session.artifacts.find((path) => path === from.replace(/[^/]*$/, "") + node.url);
  if (node.tag === "img" && path && imageType(path)) {
    embedded.add(path);
    return image(session, path, node.children.filter((child) => typeof child === "string").join(""));
  }
  if (path) return h("a", { href: "#", onclick: download(session, path) }, children);
  return /^https?:\/\//i.test(node.url)
    ? h("a", { href: node.url, target: "_blank", rel: "noreferrer" }, children)
    : children;
}

/** As a `data:` URL, an SVG file has no origin: even opened by itself, it cannot reach the token. */
function image(session, path, alt) {
  const load = async () => {
    const [reader, blob] = [new FileReader(), await fetchFile(session, path)];
    reader.readAsDataURL(new Blob([blob], { type: imageType(path) }));
    await new Promise((resolve) => (reader.onloadend = resolve));
    return reader.result;
  };
  return loaded(useFile(session, path, load), (src) => h("img.plot", { src, alt }));
}

const download = (session, path) =>
  attempt(async () => {
    const href = URL.createObjectURL(await fetchFile(session, path));
    Object.assign(document.createElement("a"), { href, download: path.split("/").at(-1) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
