// Finds a kept frame by place, time or nearness to an alarm, and marks a defect that was missed in it.

import { command, getFrame } from "./api.js";
import { colour, rem } from "./canvas.js";
import { byId, onSubmit, setText } from "./dom.js";
import { dragBoxes } from "./dragging.js";
import { count, metres, number, timeOfDay } from "./format.js";
import { chosenCamera, drawPicture } from "./picture.js";

const DAY_MS = 24 * 3600 * 1000;

const canvas = byId("kept-frame");
const marks = new Map(); // the boxes that this page has marked, by camera and frame
let shown = null; // the frame's facts, and its `image`
let nearMiss = 0; // the rank of the frame, if it was found as a near miss
let box = null;
let placed = null; // where the frame lies on the canvas
let asked = 0;

const marksOf = ({ camera, name }) => marks.get(`${camera}/${name}`) ?? [];

function tell(text, isError = false) {
  setText(byId("mark-note"), text);
  byId("mark-note").classList.toggle("error", isError);
}

async function find(query) {
  const turn = ++asked;
  try {
    const frame = await getFrame(chosenCamera(), query);
    frame.image = await createImageBitmap(frame.jpeg);
    if (turn !== asked) return;
    shown?.image.close();
    [shown, box, nearMiss] = [frame, null, query.near_miss ?? 0];
    tell("Drag a box around the defect that was missed.");
    describe();
    draw();
  } catch (refusal) {
    if (turn === asked) tell(refusal.message, true);
  }
}

function describe() {
  const { frame, time, roll, along_mm: along, score, sensitivity, kept } = shown;
  const stretch = (span) => span && `${number(span[0] / 1000, 2)} to ${metres(span[1], 2)}`;
  const nearness = `${number(100 * score * sensitivity)}% of the threshold`;
  const rank = nearMiss && `near miss ${nearMiss} of ${kept.near_misses}`;
  setText(byId("kept-facts"), [rank, timeOfDay(time), roll, stretch(along), `frame ${frame}`, nearness].filter(Boolean).join(" · "));
  const range = [count(kept.frames, "frame"), kept.since && `since ${timeOfDay(kept.since)}`, stretch(kept.along_mm)];
  setText(byId("kept-range"), `Kept: ${range.filter(Boolean).join(", ")}`);
  setText(byId("find-miss"), nearMiss && nearMiss < kept.near_misses ? "Next near miss" : "Nearest miss");
  byId("find-place-form").hidden = !along;
}

function draw() {
  byId("mark-submit").disabled = !box;
  if (!shown) return;
  placed = drawPicture(canvas, shown.image, shown);
  const { pen, scale } = placed;
  pen.lineWidth = 0.15 * rem();
  for (const drawn of [...marksOf(shown), ...(box ? [box] : [])]) {
    pen.strokeStyle = colour(drawn === box ? "accent" : "warning");
    pen.strokeRect(...drawn.map((value) => value * scale));
  }
}

/** Show the latest frame when the view opens, or the camera changes. */
export function updateMarking(state, { opened }) {
  byId("mark-form").hidden = !state?.can_command;
  if (!state?.connected || chosenCamera() == null) return;
  if (!opened && canvas.dataset.camera === chosenCamera()) return;
  canvas.dataset.camera = chosenCamera();
  find({});
}

/** A time of day means the last time that the clock showed it. */
function lastTime(text) {
  const [hours, minutes, seconds = 0] = text.split(":").map(Number);
  const today = new Date().setHours(hours, minutes, seconds, 0);
  return new Date(today > Date.now() + 60000 ? today - DAY_MS : today).toISOString();
}

byId("find-latest").onclick = () => find({});
byId("find-earlier").onclick = () => find({ name: shown?.name, step: -1 });
byId("find-later").onclick = () => find({ name: shown?.name, step: 1 });
byId("find-miss").onclick = () => find({ near_miss: nearMiss < shown?.kept.near_misses ? nearMiss + 1 : 1 });
onSubmit("find-place-form", () => find({ along_mm: 1000 * byId("find-place").valueAsNumber }));
onSubmit("find-time-form", () => find({ time: lastTime(byId("find-time").value) }));

dragBoxes(canvas, () => placed, (dragged) => {
  box = dragged;
  draw();
});
new ResizeObserver(draw).observe(canvas);

onSubmit("mark-form", async () => {
  const [frame, drawn] = [shown, box];
  if (!drawn) return;
  byId("mark-submit").disabled = true;
  try {
    await command({ action: "mark", camera: frame.camera, frame: frame.name, box: drawn, label: byId("mark-label").value.trim() || null });
    marks.set(`${frame.camera}/${frame.name}`, [...marksOf(frame), drawn]);
    box = null;
    tell(frame.roll == null ? "Marked." : `Marked. It counts in roll ${frame.roll}.`);
  } catch (refusal) {
    tell(refusal.message, true);
  }
  draw();
});
