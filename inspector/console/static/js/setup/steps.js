// The steps of the set-up, and which of them the service's state shows to be done.

import { partsOf } from "../format.js";

const NO_SETUP = { done: [], controls: {}, geometry: {}, fixed: [], changed: [] }; // for a page that can only watch

export const setupOf = (line, camera) => line.setup[camera] ?? NO_SETUP;
export const changedKeys = (line) => [...new Set(Object.values(line.setup).flatMap(({ changed }) => changed))];
export const isTaught = (line) => line.article != null && !line.teaching && !changedKeys(line).length;

/** The last roll that ended, if it was of the article in force. */
export const lastRoll = ({ line, last_ended: last }) => (line.article != null && last?.summary.article === line.article ? last : null);

/** Whether all of a roll was inspected, and it has a grade or a yield. */
export const isWhole = (summary) => Boolean(summary && (partsOf(summary) || summary.grade.result !== "ungraded") && !summary.gaps);

const confirmed = (step) => ({ done }) => done.includes(step);
const hasScale = ({ done, geometry, calibration_fault: fault }) =>
  !fault && (geometry.mm_per_pixel != null || (done.includes("scale") && !geometry.motion?.endsWith("scan")));
const hasPosition = ({ done, geometry }) => done.includes("position") || geometry.motion === "parts";
const isTried = ({ line }) => isTaught(line) && (line.trial?.accepted || !Object.keys(line.models).length);

// A step is either `ofCamera` or `ofLine`, and that function says whether it is done.
export const STEPS = [
  { name: "aim", title: "Aim", task: "aim and focus", ofCamera: confirmed("aim") },
  { name: "exposure", title: "Exposure", task: "set the exposure", ofCamera: confirmed("exposure") },
  { name: "motion", title: "Motion", task: "say how the material moves", ofCamera: confirmed("motion") },
  { name: "region", title: "Region", task: "choose the region", ofCamera: confirmed("region") },
  { name: "scale", title: "Scale", task: "calibrate", ofCamera: hasScale },
  { name: "position", title: "Position", task: "say what gives the position", ofCamera: hasPosition },
  { name: "teach", title: "Teach", task: "teach the article", ofLine: ({ line }) => isTaught(line) },
  { name: "trial", title: "Trial", task: "try the model", ofLine: isTried },
  { name: "roll", title: "Roll", task: "grade a roll", ofLine: (state) => isTried(state) && isWhole(lastRoll(state)?.summary) },
];

export const isDone = (step, state, camera) => Boolean(step.ofLine ? step.ofLine(state) : step.ofCamera(setupOf(state.line, camera)));

/** The first step that is not done, with its camera if it has one. Each camera is finished before the next. */
export function nextStep(state) {
  const ofCameras = state.line.cameras.flatMap((camera) => STEPS.filter((step) => step.ofCamera).map((step) => ({ step, camera })));
  const ofLine = STEPS.filter((step) => step.ofLine).map((step) => ({ step }));
  return [...ofCameras, ...ofLine].find(({ step, camera }) => !isDone(step, state, camera));
}
