import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch, open } from "./support.js";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
/** Quick pulses, and a wait that a slow machine cannot miss. */
const QUICK = ["--pulse", "100ms", "--genome", "pet.toml"];

const browser = await launch();
after(() => browser.close());

async function openPet(t, options, wait = 600) {
  const opened = await open(t, browser, options);
  opened.home.write("pet.toml", `response_waiting_period = ${wait}\n${opened.home.text("genome", "pet")}`);
  return opened;
}

test("a newcomer trains the pet with one key, and asks why", async (t) => {
  const { home, page, card } = await openPet(t);
  await page.goto(await home.serve(...QUICK));
  const lesson = card("Lesson");
  await lesson.getByRole("button").focus();
  assert.ok(!page.url().includes("token"));
  for (const label of ["Call", "Scold", "Call", "Scold", "Call", "Praise", "Call", "Praise"]) {
    await lesson.getByRole("button", { name: label, exact: true }).waitFor();
    await page.keyboard.press("Enter");
  }
  await lesson.getByText("Lesson learned").waitFor();
  assert.equal(home.json("rules").rules.find((rule) => rule.chosen).action, "come");

  await card("Activity").getByRole("link", { name: "Why?" }).first().press("Enter");
  await page.getByRole("dialog").getByText("Experience put it in place of bark.").waitFor();
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Rules", exact: true }).click();
  await card("Rules")
    .getByRole("row", { name: /come.*chosen.*2 good/ })
    .getByRole("link")
    .click();
  await card("Episodes")
    .getByRole("row", { name: /come.*praise/ })
    .nth(1)
    .waitFor();
  assert.equal(await card("Episodes").locator("tbody tr").count(), 2);
});

test("the lesson reaches a pet whose barking has become a habit", async (t) => {
  const { home, page, card } = await openPet(t);
  const calls = Array.from({ length: 12 }, (_, index) => ({ pulse: 601 * index, beast: "rex", stimuli: ["call"] }));
  home.write("pet.toml", `response_waiting_period = 600\n${home.text("genome", "pet").replaceAll("drift", "# drift")}`);
  home.replay(calls, "--genome", "pet.toml");
  await page.goto(await home.serve(...QUICK));
  const press = (name) => card("Lesson").getByRole("button", { name, exact: true }).click();
  await press("Call");
  await card("Activity").getByText("is well known").waitFor();
  await press("Scold");
  await card("Lesson").getByText("counts as the reply").waitFor();
  await press("Call");
  await card("Lesson").getByText("Call again").waitFor();
  await press("Call");
  await card("Open frame").getByText("call", { exact: true }).waitFor();
});

test("the waiting bar shows only while a frame waits", async (t) => {
  const { home, page, card, button } = await openPet(t);
  await page.goto(await home.serve("--pulse", "1h"));
  const bar = page.getByRole("progressbar", { name: "Waiting for a reply" });
  await button("call").click();
  assert.equal(await bar.getAttribute("aria-valuenow"), "15");
  await card("Delayed queue").getByText("bark on call").waitFor();
  await page.getByRole("button", { name: "praise" }).click();
  await bar.waitFor({ state: "detached" });

  await button("call").click();
  await bar.waitFor();
  await home.stop();
  await page.getByRole("alert").getByText("The daemon does not answer").waitFor();
  assert.equal(await bar.count(), 0);
  await home.serve("--pulse", "1h");
  await card("Open frame").getByText("None.").waitFor();
});

test("test mode narrates, and a gauge moves the tree's active branch", async (t) => {
  const { home, page, card, button } = await openPet(t);
  await page.goto(await home.serve(...QUICK));
  await page.getByRole("switch", { name: "Test mode" }).click();
  await page.getByRole("switch", { checked: true }).waitFor();
  assert.equal(home.json("beast", "rex").test_mode, true);
  await button("call").click();
  await card("Activity").getByText("call led to bark, recorded in frame 1.").waitFor();
  await page.getByRole("switch").click();
  await page.getByRole("switch", { checked: false }).waitFor();
  assert.equal(home.json("beast", "rex").test_mode, false);

  const box = page.getByLabel("Stimuli to send");
  await box.fill("enrgy=20");
  await box.press("Enter");
  await page.getByRole("alert").getByText("did you mean `energy`?").waitFor();
  await box.fill("energy=20");
  await box.press("Enter");
  await card("Perception tree").locator("[aria-current]").getByText("hungry").waitFor();
  await card("Vitals").getByText("below norm 40 to 100").waitFor();
});

test("the timeline and the list of beasts page, filter and fit a phone", async (t) => {
  const { home, page, card, button } = await openPet(t, { viewport: { width: 360, height: 740 } }, 15);
  const lesson = (index) => [
    { pulse: 5 * index, beast: "rex", stimuli: ["ball"] },
    { pulse: 5 * index + 3, beast: "rex", stimuli: [index % 10 ? "praise" : "scold"] },
  ];
  const pups = Array.from({ length: 60 }, (_, index) => ({ pulse: 0, beast: `pup-${index + 10}` }));
  home.replay([...pups, ...Array.from({ length: 100 }, (_, index) => lesson(index)).flat()], "--test-mode");
  await page.goto(await home.serve());
  const fits = async () => assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);

  await button("Next").click();
  await page.getByRole("link", { name: "pup-69" }).waitFor();
  await fits();
  await page.getByRole("searchbox").fill("RE");
  await page.getByText("1 beast", { exact: true }).waitFor();
  await page.getByRole("link", { name: "rex" }).click();
  await card("Vitals").waitFor();
  await fits();
  await page.getByRole("link", { name: "Episodes" }).click();
  const startsWith = (frame) =>
    card("Episodes").locator("tbody tr").first().getByText(frame, { exact: true }).waitFor();
  for (const [label, frame] of [
    ["Older", "60"],
    ["Older", "20"],
    ["Newer", "60"],
    ["Latest", "100"],
  ]) {
    await button(label).click();
    await startsWith(frame);
  }
  await page.getByLabel("Reply", { exact: true }).fill("scold");
  await button("Filter").click();
  await startsWith("91");
  assert.equal(await card("Episodes").locator("tbody tr").count(), 10);
  await fits();
});

test("names that hold markup show as text", async (t) => {
  const { home, page, card } = await openPet(t);
  await page.goto(await home.serve(...QUICK));
  await page.getByRole("searchbox").fill(MARKUP);
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { level: 1, name: MARKUP }).waitFor();
  for (const stimulus of [MARKUP, "sit"]) {
    await page.getByLabel("Stimuli to send").fill(JSON.stringify({ stimuli: [stimulus] }));
    await page.keyboard.press("Enter");
    await card("Activity").getByText(stimulus, { exact: true }).waitFor();
  }
  assert.equal(home.json("beasts").beasts[0].beast, MARKUP);
  await card("Perception tree").getByText(MARKUP).waitFor();
  await page.getByRole("link", { name: "Rules", exact: true }).click();
  await card("Expected replies").getByText(MARKUP).waitFor();
  assert.equal(await page.locator("main img, aside img").count(), 0);
});

test("a job's report shows, and its escalation is answered", async (t) => {
  const { home, page, card, button } = await open(t, browser);
  const paper = {
    id: "a",
    title: "Operator splitting",
    year: 2020,
    abstract: "Operator splitting &lt;script&gt;alert(1)&lt;/script&gt; ![x](http://127.0.0.1:1/x) converges.",
  };
  home.write("data/research/inputs/papers.jsonl", JSON.stringify(paper));
  await page.goto(await home.serve());
  await page.getByRole("link", { name: "Research" }).click();
  await page.getByLabel("Topic").fill(`operator splitting ${MARKUP}`);
  await page.getByLabel("Library").fill("papers.jsonl");
  await button("Start").click();

  await card("Report")
    .getByRole("blockquote")
    .getByText("<script>alert(1)</script> ![x](http://127.0.0.1:1/x)")
    .waitFor();
  await card("Report").getByRole("heading", { name: MARKUP }).waitFor();
  await card("Steps").getByText("reviewer").waitFor();
  const plot = card("Report").getByRole("img", { name: "Papers by year and theme" });
  assert.ok(await plot.evaluate((image) => image.decode().then(() => image.naturalWidth > 0)));
  assert.equal(await page.locator("main img, main script").count(), 1);
  const [download] = await Promise.all([page.waitForEvent("download"), button("report.bib").click()]);
  assert.equal(download.suggestedFilename(), "report.bib");

  await page.getByRole("link", { name: "Research 1" }).waitFor();
  await page.getByLabel("Note").fill("Too few papers");
  await button("Reject").click();
  await page.getByText("Rejected", { exact: true }).waitFor();
  const [{ status, review }] = home.json("session", "list");
  assert.deepEqual([status, review.note], ["rejected", "Too few papers"]);
});

test("without the token, the page shows nothing", async (t) => {
  const { home, page, button } = await open(t, browser);
  const link = await home.serve();
  await page.goto(`${link}0`);
  await page.getByText("That token is not this daemon’s.").waitFor();
  await page.getByLabel("paste the link").fill(link);
  await button("Open the console").click();
  await page.getByRole("heading", { name: "rex", exact: true }).waitFor();
});
