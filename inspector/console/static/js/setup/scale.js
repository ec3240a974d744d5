// The step that gives a camera its millimetres a pixel: from the printed target, or typed.

import { colour, rem } from "../canvas.js";
import { commandDialog } from "../dialogs.js";
import { byId, onSubmit, setFacts, setText } from "../dom.js";
import { count, dateAndTime, number } from "../format.js";
import { chosenCamera } from "../picture.js";
import { act, finish, follow, numberIn, rounded } from "./actions.js";

const openForget = commandDialog("forget-dialog", () => ({ action: "calibrate", camera: chosenCamera(), forget: true }));

let outlines = []; // of the views of the target so far
let isLineScan; // its views span several frames, so only their place across counts

function showResult(scale, calibration) {
  const [across, along] = scale?.map(rounded) ?? [];
  setFacts(byId("scale-facts"), [
    ["Scale", scale && (across === along ? `${across} mm a pixel` : `${across} mm a pixel across, ${along} along`)],
    ["From", scale && (calibration ? `${count(calibration.views, "view")} of the target, ${dateAndTime(calibration.time)}` : "a typed number")],
    ["Error", calibration && `about ${number(calibration.error_percent, 2)}%, or ${number(calibration.error_mm, 2)} mm`],
  ]);
}

function showMeasuring(measuring) {
  outlines = measuring?.camera === chosenCamera() ? measuring.outlines : [];
  byId("measuring").hidden = !measuring;
  if (!measuring) return;
  setText(byId("measuring-advice"), measuring.advice);
  setText(byId("measuring-facts"), `${measuring.camera}: ${count(measuring.views, "view")} so far`);
  byId("measuring-progress").value = measuring.covered;
}

export function showScale({ line }, { geometry, fixed, calibration_fault: fault }) {
  const [scale, isFixed] = [geometry.mm_per_pixel, fixed.includes("mm_per_pixel")];
  const calibration = line.scales[chosenCamera()]?.calibration;
  showResult(line.calibrating ? null : scale, line.calibrating ? null : calibration);
  isLineScan = geometry.motion === "line-scan";
  showMeasuring(line.calibrating);
  setText(byId("scale-task"), isLineScan ? "Fix it flat on the web, press Measure, and let it run past the camera." : "Lay it flat on the material, press Measure, and move it as the page asks.");
  const failures = [line.calibration_failed && `Nothing was measured: ${line.calibration_failed}.`, fault && `Nothing is inspected: ${fault}.`];
  setText(byId("scale-failed"), line.calibrating ? "" : failures.filter(Boolean).join(" "));
  byId("scale-forget").hidden = !calibration || Boolean(line.calibrating) || fixed.includes("calibration");
  byId("scale-ways").hidden = Boolean(line.calibrating);
  byId("scale-typed").hidden = isFixed;
  byId("scale-measure").classList.toggle("primary", !scale || Boolean(fault));
  byId("scale-skip").hidden = Boolean(scale || line.calibrating || geometry.motion?.endsWith("scan"));
  const [across, along] = (calibration ? null : scale) ?? [];
  follow(byId("scale-across"), across);
  follow(byId("scale-along"), along === across ? null : along);
}

/** Shows where the target has been seen. */
export function drawViews({ pen, scale, height }) {
  Object.assign(pen, { strokeStyle: colour("good"), fillStyle: `${colour("good")}22`, lineWidth: 0.15 * rem() });
  for (const outline of outlines) {
    const [left, right] = [Math.min, Math.max].map((end) => end(...outline.map(([x]) => x)));
    const corners = isLineScan ? [[left, 0], [right, 0], [right, height], [left, height]] : outline;
    const path = new Path2D(`M${corners.map(([x, y]) => `${x * scale} ${y * scale}`).join("L")}z`);
    pen.fill(path);
    pen.stroke(path);
  }
}

onSubmit("scale-target", () => act({ action: "calibrate", camera: chosenCamera(), square_mm: numberIn(byId("scale-square")) }));
onSubmit("scale-typed", () => {
  const across = numberIn(byId("scale-across"));
  finish("scale", { mm_per_pixel: [across, numberIn(byId("scale-along")) ?? across] });
});
byId("measuring-stop").onclick = () => act({ action: "resume" });
byId("scale-forget").onclick = openForget;
byId("scale-skip").onclick = () => finish("scale");
