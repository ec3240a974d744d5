// Talks to the console.

const PATIENCE_MS = 3000;
const LONG_PATIENCE_MS = 30000; // for commands, and past rolls that must be read back from the journal

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(path, patience, options = {}) {
  const response = await fetch(`api/${path}`, { ...options, signal: AbortSignal.timeout(patience) });
  if (response.ok) return response.json();
  const reason = await response.json().then((body) => body.error, () => null);
  throw new Refusal(reason ?? `The console answered ${response.status}.`, response.status);
}

export function get(path, query = {}, { slow = false } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return request(`${path}?${new URLSearchParams(given)}`, slow ? LONG_PATIENCE_MS : PATIENCE_MS);
}

export async function command(payload) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(payload) };
  try {
    return await request("command", LONG_PATIENCE_MS, options);
  } catch (error) {
    throw error instanceof Refusal ? error : new Error("The console did not answer.");
  } finally {
    refresh();
  }
}

/** `version` changes when the defect grows, so that its newer picture is fetched. */
export const cropAddress = (id, version) => `api/crop?${new URLSearchParams({ id, version })}`;

const wakers = new Set();

/** Have every poll run now. */
export function refresh() {
  for (const wake of wakers) wake();
}

/** Run `step` again and again, never twice at once, and not at all while the page is hidden. */
export async function poll(step, pauseMs) {
  for (;;) {
    let wake;
    const woken = new Promise((resolve) => (wake = resolve));
    wakers.add(wake);
    if (!document.hidden) await step().catch(console.error);
    setTimeout(wake, pauseMs);
    await woken;
    wakers.delete(wake);
  }
}

document.addEventListener("visibilitychange", refresh);
