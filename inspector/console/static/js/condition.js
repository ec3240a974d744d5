// The header: running or not, and whether what the page shows is still true.

import { byId, setText } from "./dom.js";
import { timeOfDay } from "./format.js";

const LONG_NAME = 16; // characters; a longer one is set smaller, on two lines

let lastHeard = null;

function show({ tone, title, detail }, banner, stranded) {
  byId("condition").dataset.tone = tone;
  setText(byId("condition-title"), title);
  setText(byId("condition-detail"), detail);
  setText(byId("banner"), banner);
  byId("banner").hidden = !banner;
  document.body.classList.toggle("offline", Boolean(banner));
  document.body.classList.toggle("stranded", stranded);
  setText(document.querySelector("title"), `${title} – Inspector`);
  setText(byId("clock"), timeOfDay(Date.now()));
}

export function showCondition(state) {
  lastHeard = Date.now();
  const since = state.heard ? ` since ${timeOfDay(state.heard)}` : "";
  const banner = state.ended
    ? "The inspection service has ended. Material that runs now is not inspected."
    : `No word from the inspection service${since}. Material that runs now may not be inspected.`;
  show(state.condition, state.connected ? "" : banner, false);
  for (const [id, name] of [["line-roll", state.line.roll], ["line-article", state.line.article]]) {
    setText(byId(id), name ?? "–");
    byId(id).classList.toggle("long", name?.length > LONG_NAME);
  }
}

/** The page cannot reach the console, so nothing on it can be trusted. */
export function showStranded() {
  const since = lastHeard ? ` at ${timeOfDay(lastHeard)}` : "";
  const condition = { tone: "fault", title: "No connection", detail: "Trying again" };
  show(condition, `This page lost its connection to the console${since}. What it shows is out of date.`, true);
}
