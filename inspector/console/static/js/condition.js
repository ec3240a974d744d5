// The header: running or not, and whether what the page shows is still true.

import { byId, setText } from "./dom.js";
import { timeOfDay } from "./format.js";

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
  const banner = `No word from the inspection service${since}. Material that runs now may not be inspected.`;
  show(state.condition, state.connected ? "" : banner, false);
  setText(byId("line-roll"), state.line.roll ?? "–");
  setText(byId("line-article"), state.line.article ?? "–");
}

/** The page cannot reach the console, so nothing on it can be trusted. */
export function showStranded() {
  const since = lastHeard ? ` at ${timeOfDay(lastHeard)}` : "";
  const condition = { tone: "fault", title: "No connection", detail: "Trying again" };
  show(condition, `This page lost its connection to the console${since}. What it shows is out of date.`, true);
}
