// Times the console on a large store: npm ci --prefix tests/browser && node bench/console.mjs
// Linux only, as it reads the daemon's processor time from /proc.

import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { launch, open } from "../tests/browser/support.js";

const [BEASTS, FRAMES, SECONDS, SENDERS] = [100_000, 1_000_000, 8, 16];

const [browser, endings] = [await launch(), []];
const { home, page, card, button } = await open({ after: (ending) => endings.push(ending) }, browser);
const search = page.getByRole("searchbox", { name: "Find or add a beast" });

function fillStore() {
  const lessons = Array.from({ length: FRAMES }, (_, index) => [
    { pulse: 4 * index, beast: "rex", stimuli: [["call", "ball", "doorbell"][index % 3]] },
    { pulse: 4 * index + 3, beast: "rex", stimuli: [index % 7 ? "praise" : "scold"] },
  ]);
  const births = Array.from({ length: BEASTS - 1 }, (_, index) => ({ pulse: 4 * FRAMES, beast: `pup-${index}` }));
  home.replay(lessons.flat().concat(births), "--test-mode");
}

/** From the act until its result is on the page. */
async function time(name, act, words, place = "main") {
  const began = performance.now();
  await act();
  await page.waitForFunction(
    ([place, words]) => document.querySelector(place)?.textContent.includes(words),
    [place, words],
  );
  console.log(`${name}: ${Math.round(performance.now() - began)} ms`);
}

function daemonSeconds() {
  const threads = `/proc/${home.daemon.pid}/task`;
  const nanoseconds = (thread) => Number(readFileSync(`${threads}/${thread}/schedstat`, "utf8").split(" ")[0]);
  return readdirSync(threads).reduce((sum, thread) => sum + nanoseconds(thread) / 1e9, 0);
}

async function idle(name) {
  await sleep(2000);
  const before = daemonSeconds();
  await sleep(1000 * SECONDS);
  console.log(`daemon, ${name}: ${((100 * (daemonSeconds() - before)) / SECONDS).toFixed(2)}% of a core`);
}

async function underLoad(link) {
  const [origin, token] = link.split("/#token=");
  const gaps = page.evaluate(async (seconds) => {
    const times = [];
    while (!(times.at(-1) - times[0] > 1000 * seconds)) times.push(await new Promise(requestAnimationFrame));
    return times.slice(1).map((time, index) => time - times[index]);
  }, SECONDS);
  const [end, headers] = [Date.now() + 1000 * SECONDS, { authorization: `Bearer ${token}` }];
  let sent = 0;
  const sender = async () => {
    while (Date.now() < end) {
      const body = sent++ % 2 ? "praise" : "ball";
      await (await fetch(`${origin}/stimulus/rex`, { method: "POST", headers, body })).arrayBuffer();
    }
  };
  await Promise.all(Array.from({ length: SENDERS }, sender));
  const sorted = (await gaps).sort((a, b) => a - b);
  const [middle, high] = [0.5, 0.99].map((share) => Math.round(sorted[Math.floor(share * sorted.length)]));
  console.log(`at ${Math.round(sent / SECONDS)} stimuli/s to the beast in view: ${middle} ms a frame, p99 ${high} ms`);
}

try {
  fillStore();
  const link = await home.serve();
  const follow = (name) => () => page.getByRole("link", { name, exact: true }).dispatchEvent("click");
  await idle("no page");
  await time("open the page", () => page.goto(link), "100,000 beasts", "aside");
  await time("find a beast", () => search.fill("rex"), "1 beast", "aside");
  await time("open it", () => page.locator("aside a").dispatchEvent("click"), "1,000,000 frames");
  await time("latest episodes", follow("Episodes"), "999,999");
  await time("older episodes", () => button("Older").dispatchEvent("click"), "999,959");
  await page.getByLabel("Reply", { exact: true }).fill("treat");
  await time("a filter that nothing fits", () => button("Filter").dispatchEvent("click"), "No episode fits");
  await time("rules", follow("Rules"), "Mean outcome");
  await follow("Now")();
  await search.fill("");
  await card("Vitals").waitFor();
  await idle("one page open");
  await underLoad(link);
} finally {
  for (const ending of endings) await ending();
  await browser.close();
}
