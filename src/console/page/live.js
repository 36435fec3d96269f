// The event stream. Views repeat their questions when one of its counts changes, and never poll.

import { hurry, request } from "./api.js";
import { place, redraw } from "./state.js";

const EVENTS_KEPT = 60;
const RETRY_MS = 1500;

export const live = {
  isConnected: false,
  hasFailed: false,
  /** Counts of events: of any kind, of the watched beast's frames, and of research. */
  ticks: 0,
  frames: 0,
  research: 0,
  lastFramePulse: 0,
  /** Newest first. */
  activity: [],
  refusals: [],
  /** What each running session last said. */
  progress: new Map(),
};

let watched = { key: null };

/** Call it with each drawing. A hidden page listens to nothing. */
export function watch(isWanted, beast) {
  const key = isWanted && !document.hidden ? (beast ?? "") : null;
  if (key === watched.key) return;
  watched.stop?.abort();
  if (key && key !== watched.beast) live.activity = [];
  watched = { key, beast: key || watched.beast, stop: new AbortController() };
  if (key === null) live.isConnected = false;
  else listen(key ? `/events?${new URLSearchParams({ beast })}` : "/events", watched.stop.signal);
}

/** Has the view ask again. */
export function refresh() {
  live.ticks++;
  live[place().view === "research" ? "research" : "frames"]++;
  hurry();
}

export function note(event, list = live.activity) {
  list.unshift(event);
  list.splice(EVENTS_KEPT);
}

async function listen(path, signal) {
  while (!signal.aborted) {
    await read(path, signal).catch(() => {});
    if (signal.aborted) return;
    Object.assign(live, { isConnected: false, hasFailed: true });
    redraw();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** `EventSource` cannot send the token in a header. */
async function read(path, signal) {
  const reader = (await request(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    lines.filter((line) => line.startsWith("data:")).forEach((line) => take(JSON.parse(line.slice("data:".length))));
    redraw();
  }
}

function take(event) {
  live.ticks++;
  if (event.event === "watching") {
    if (!live.isConnected) live.research++;
    Object.assign(live, { isConnected: true, hasFailed: false });
    refresh();
  } else if (event.event === "progress") {
    live.progress.set(event.session_id, event.message);
  } else if (event.session_id) {
    live.research++;
    if (event.event !== "step") live.progress.delete(event.session_id);
  } else if (event.event === "rejected") {
    note(event, live.refusals);
  } else if (event.event !== "pulse") {
    if (event.event === "frame") Object.assign(live, { frames: live.frames + 1, lastFramePulse: event.pulse });
    note(event);
  }
}
