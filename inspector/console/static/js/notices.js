// Alarms, camera faults and gaps, the newest first.

import { byId, element, setList } from "./dom.js";
import { timeOfDay } from "./format.js";

const RESULTS = { gap: "uninspected", camera: "fail" };
const none = element("li", { class: "empty" }, "None");

function entry({ kind, text, time }) {
  const result = RESULTS[kind] ?? "warning";
  return element("li", { "data-result": result }, element("time", {}, timeOfDay(time)), element("b", {}, kind), " ", text);
}

export function showNotices(notices) {
  const newestFirst = [...notices].sort((a, b) => new Date(b.time) - new Date(a.time));
  setList(byId("notices"), newestFirst, entry, none);
}
