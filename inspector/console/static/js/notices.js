// Alarms, camera faults and gaps.

import { byId, element, setList } from "./dom.js";
import { timeOfDay } from "./format.js";

const RESULTS = { gap: "uninspected", camera: "fail" };
const none = element("li", { class: "empty" }, "None");

function entry({ kind, text, time, ended }) {
  const result = RESULTS[kind] ?? (ended ? "good" : "warning");
  return element("li", { "data-result": result }, element("time", {}, timeOfDay(time)), element("b", {}, kind), " ", text);
}

/** The newest come first, but no number of gaps pushes an alarm out of sight. */
export function showNotices(notices) {
  const rank = ({ kind }) => Number(kind in RESULTS);
  const ordered = [...notices].sort((a, b) => rank(a) - rank(b) || new Date(b.time) - new Date(a.time));
  setList(byId("notices"), ordered, entry, none);
}
