// A real daemon in a scratch folder, and Chromium on its console.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

const BINARY = process.env.NEULER ?? fileURLToPath(new URL("../../target/release/neuler", import.meta.url));
const OUTSIDE_SERVICES = ["OPENALEX", "SEMANTIC_SCHOLAR", "ARXIV", "CROSSREF", "UNPAYWALL"];

export class Home {
  folder = mkdtempSync(join(tmpdir(), "neuler-"));
  options = {
    cwd: this.folder,
    env: {
      PATH: process.env.PATH,
      HOME: this.folder,
      NEULER_DATA: "data",
      NEULER_BROKER__PORT: "0",
      NEULER_CONSOLE__PORT: "0",
      NEULER_RESEARCH__LIBRARIAN__EMBEDDING_MODEL: "none",
      ...Object.fromEntries(OUTSIDE_SERVICES.map((name) => [`NEULER_RESEARCH__LIBRARIAN__${name}__ENABLED`, "false"])),
    },
  };

  write(name, text) {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), text);
  }

  text(...words) {
    return execFileSync(BINARY, words, this.options).toString();
  }

  json(...words) {
    return JSON.parse(this.text("--json", ...words));
  }

  /** Plays the messages into the store, before the daemon starts. */
  replay(messages, ...flags) {
    this.write("input.jsonl", messages.map((message) => JSON.stringify(message)).join("\n"));
    this.text("replay", "input.jsonl", "--data", "data", "--quiet", ...flags);
  }

  /** Returns the link that opens the console. */
  async serve(...flags) {
    this.daemon = spawn(BINARY, ["serve", "--json", ...flags], {
      ...this.options,
      stdio: ["ignore", "pipe", "ignore"],
    });
    const [ready] = await Promise.race([once(createInterface(this.daemon.stdout), "line"), once(this.daemon, "exit")]);
    assert.equal(typeof ready, "string", "the daemon did not start");
    return this.json("console").link;
  }

  async stop() {
    if (this.daemon?.kill()) await once(this.daemon, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }
}

export function launch() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const places = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const executablePath = places.find(existsSync);
  assert.ok(executablePath, "Chromium is not installed");
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  return chromium.launch({ executablePath, args });
}

/** The test fails if the page throws, breaks its own policy or reaches for another host. */
export async function open(test, browser, options) {
  const [home, context, faults] = [new Home(), await browser.newContext({ locale: "en-US", ...options }), []];
  const page = await context.newPage();
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on(
    "request",
    (request) => /^(http:\/\/127\.0\.0\.1:|data:|blob:)/.test(request.url()) || faults.push(request.url()),
  );
  test.after(async () => {
    await context.close();
    await home.remove();
    assert.deepEqual(faults, []);
  });
  const card = (name) => page.getByRole("region", { name, exact: true });
  const button = (name) => page.getByRole("button", { name, exact: true });
  return { home, page, card, button };
}
