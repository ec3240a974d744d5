// The step that teaches an article: its name, the progress, and what was learnt or why nothing was.

import { byId, element, onSubmit, setFacts, setList, setText } from "../dom.js";
import { number } from "../format.js";
import { act, follow } from "./actions.js";
import { isTaught } from "./steps.js";

let articles = [];
let isTyped = false; // a typed name stays, or Teach could replace the model of an article that another panel chose

function progressRow({ camera, frames, wanted, step }) {
  const bar = step ? "" : element("progress", { value: frames, max: wanted });
  return element("label", {}, `${camera}: ${step ?? `${frames} of ${wanted} frames`}`, bar);
}

function smallestDefect({ smallest_pixels: pixels, smallest_contrast: contrast }, scale) {
  if (pixels == null) return null;
  const size = scale ? `${number(pixels * Math.max(...scale), 1)} mm (${pixels} px)` : `${pixels} px`;
  return `${size}, at ${number(100 * contrast)}% contrast`;
}

function showLearnt(article, { learnt, geometry }) {
  const rate = learnt?.camera_rate;
  const speed = (frames) => number(frames, frames < 9.5 ? 1 : 0);
  const facts = learnt && [
    ["Detector", learnt.detector],
    ["Smallest defect", smallestDefect(learnt, geometry.mm_per_pixel)],
    ["Speed", `${speed(learnt.frames_per_second)} frames a second on a core${rate ? `; the camera gave ${speed(rate)}` : ""}`],
    ["Learnt from", `${learnt.fitted_on} of ${learnt.frames} frames`],
  ];
  setFacts(byId("learnt-facts"), [["Article", article], ...(facts ?? [])]);
  setText(byId("learnt-reason"), learnt?.reason ?? "");
  const slow = "The camera is quicker than one core. If the trial misses frames, slow the camera or the line down.";
  setText(byId("learnt-slow"), learnt && rate > learnt.frames_per_second ? slow : "");
}

function warnOfReplacing() {
  const name = byId("teach-name").value.trim();
  setText(byId("teach-replaces"), articles.includes(name) ? `This replaces the model of ${name}.` : "");
}

export function showTeach({ line }, setup) {
  articles = line.articles;
  const progress = Object.entries(line.setup).flatMap(([camera, each]) => (each.progress ? [{ camera, ...each.progress }] : []));
  byId("teaching").hidden = !line.teaching;
  const task = progress.every(({ step }) => step) ? "The frames are gathered. Learning takes seconds for a web, and minutes for parts." : "Keep good material running.";
  setText(byId("teaching-name"), `Teaching ${line.teaching}. ${task}`);
  setList(byId("teaching-progress"), progress, progressRow);
  byId("teach-failed").hidden = !line.teaching_failed;
  setText(byId("teach-failure"), `Nothing was learnt: ${line.teaching_failed}`);
  byId("learnt").hidden = !isTaught(line);
  showLearnt(line.article, setup);
  byId("teach-form").hidden = Boolean(line.teaching);
  byId("teach-submit").classList.toggle("primary", !isTaught(line));
  if (byId("teach-name").value.trim() === line.article) isTyped = false;
  if (!isTyped) follow(byId("teach-name"), line.article);
  warnOfReplacing();
}

byId("teach-name").oninput = () => {
  isTyped = true;
  warnOfReplacing();
};
onSubmit("teach-form", () => act({ action: "teach", article: byId("teach-name").value, frames: byId("teach-frames").valueAsNumber }));
byId("teaching-stop").onclick = () => act({ action: "resume" });
