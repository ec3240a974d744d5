// The last step: start a roll, end it, and open its report.

import { askToEnd, askToStart } from "../controls.js";
import { byId, setFacts, setList, setText } from "../dom.js";
import { count, metres, number, partsOf, rollName, standing } from "../format.js";
import { reportLinks } from "../rolls.js";
import { isTaught, isWhole, lastRoll } from "./steps.js";

function obstacle(line) {
  if (!isTaught(line)) return "No article is taught, so nothing in a roll would be inspected.";
  const lacksScale = Object.values(line.setup).some(({ geometry }) => !geometry.mm_per_pixel && geometry.motion !== "parts");
  return lacksScale ? "With no scale, a web has no length and gets no grade." : "";
}

function task(last) {
  if (!last) return "Start a roll, let material run, and end it. Its grade and report then show here.";
  if (isWhole(last.summary)) return "The line is set up. From here on, run it from the Line view.";
  return "The last roll has gaps or no grade. Its report says why: put that right, and run another.";
}

function showResult(last) {
  byId("first-roll").hidden = !last;
  if (!last) return;
  const { key, summary } = last;
  const { result, words } = standing(summary);
  setText(byId("first-roll-name"), rollName(summary));
  byId("first-roll-grade").dataset.result = result;
  setText(byId("first-roll-grade"), words);
  setFacts(byId("first-roll-facts"), [
    ["Size", partsOf(summary) ? count(summary.parts.total, "part") : metres(summary.length_mm)],
    ["Defects", number(summary.defects)],
    ["Gaps", number(summary.gaps)],
    ["Grade", partsOf(summary) ? null : summary.grade.reason],
  ]);
  setList(byId("first-roll-reports"), [key], reportLinks);
}

export function showRoll(state) {
  const { line, cameras } = state;
  const [isOpen, last] = [line.roll != null, lastRoll(state)];
  const { position_mm: position, roll_frames: frames, roll } = Object.values(cameras)[0] ?? {};
  const sofar = position && !Object.values(line.setup).some(({ geometry }) => geometry.motion === "parts") ? metres(position) : count(frames ?? 0, "frame");
  setText(byId("roll-task"), isOpen ? `Roll ${line.roll} is running${roll === line.roll ? `: ${sofar}` : ""}. End it to get its grade.` : task(last));
  setText(byId("roll-obstacle"), obstacle(line));
  byId("guide-start").hidden = isOpen;
  byId("guide-start").classList.toggle("primary", !isWhole(last?.summary));
  byId("guide-end").hidden = !isOpen;
  showResult(isOpen ? null : last);
}

byId("guide-start").onclick = askToStart;
byId("guide-end").onclick = askToEnd;
