// Requests to the daemon, and the answers that the views are drawn from.

import { redraw } from "./state.js";

/** Not a cookie: every program on this host would get that, whatever its port. */
export const access = { token: localStorage.getItem("token"), wasRefused: false };

export function signIn(token) {
  Object.assign(access, { token, wasRefused: false });
  token ? localStorage.setItem("token", token) : localStorage.removeItem("token");
  redraw();
}

export async function request(path, options) {
  const { token } = access;
  const response = await fetch(path, { ...options, headers: { authorization: `Bearer ${token}` } }).catch(() => {
    throw new Error("The daemon does not answer.");
  });
  if (response.ok) return response;
  if (response.status === 401 && token && token === access.token) {
    signIn(null);
    access.wasRefused = true;
  }
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export async function post(path, body) {
  const response = await request(path, {
    method: "POST",
    body: typeof body === "string" ? body : JSON.stringify(body),
  });
  return response.json();
}

const slots = new Map();
const SHORTEST_REST_MS = 200;
/** A slow question is repeated seldom, so that no view takes more than a tenth of the daemon's time. */
const REST_FACTOR = 10;

/**
 * Returns the slot's last `{ data, error }`, and loads anew in the background: at once when `question` has changed,
 * and after a rest when only `stamp` has.
 */
export function use(name, question, stamp, load) {
  if (!slots.has(name)) slots.set(name, {});
  const slot = Object.assign(slots.get(name), { isUsed: true });
  const isStale = slot.stamp !== stamp && !slot.isResting;
  if (!slot.isLoading && (slot.question !== question || isStale)) {
    fill(Object.assign(slot, { question, stamp }), load);
  }
  return slot;
}

export const ask = (name, path, body, stamp) => use(name, JSON.stringify(body), stamp, () => post(path, body));

async function fill(slot, load) {
  const began = performance.now();
  slot.isLoading = true;
  try {
    Object.assign(slot, { data: await load(), error: null });
  } catch (error) {
    // What was last known stays in view while the daemon is away.
    Object.assign(slot, { error, data: error.status < 500 ? undefined : slot.data });
  }
  Object.assign(slot, { isLoading: false, isResting: true });
  clearTimeout(slot.rest);
  // One slow answer may be a hiccup, so it takes two in a row.
  const took = performance.now() - began;
  const rest = Math.max(SHORTEST_REST_MS, REST_FACTOR * Math.min(took, slot.took ?? 0));
  slot.took = took;
  slot.rest = setTimeout(() => wake(slot), rest);
  redraw();
}

function wake(slot) {
  slot.isResting = false;
  redraw();
}

/** After the operator has changed something, nothing waits out its rest. */
export function hurry() {
  slots.forEach(wake);
}

/** Forgets what the last drawing did not use. */
export function sweep() {
  for (const [name, slot] of slots) {
    slot.isUsed ? (slot.isUsed = false) : slots.delete(name);
  }
}
