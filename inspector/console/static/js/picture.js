// A camera's latest picture, with its boxes, the edges of the material and what was left out.

import { Refusal, getPicture, refresh } from "./api.js";
import { colour, freshPen, rem } from "./canvas.js";
import { byId, element, setList, setText } from "./dom.js";

let chosen = null;

export const chosenCamera = () => chosen;

export function chooseCamera(name) {
  chosen = name;
  refresh();
}

export function showCameras(cameras) {
  if (!(chosen in cameras)) chosen = Object.keys(cameras)[0] ?? null;
  const entries = Object.entries(cameras).map(([name, { state }]) => ({ name, state, chosen: name === chosen }));
  for (const list of document.querySelectorAll(".cameras")) setList(list, entries, cameraButton);
}

function cameraButton({ name, state, chosen: pressed }) {
  const words = state === "running" ? name : `${name}: ${state}`;
  const button = element("button", { "data-state": state, "aria-pressed": pressed }, words);
  button.onclick = () => chooseCamera(name);
  return button;
}

/** Shows the chosen camera in `stage`. `update` fetches and draws its picture, and gives its facts. `overlay` draws on it. */
export function pictureStage(stage, overlay) {
  const canvas = element("canvas", { role: "img", "aria-label": "The camera's picture" });
  const note = element("p", { class: "empty" });
  let shown = null;
  let placed = null;
  stage.append(canvas, note);

  function draw() {
    placed = drawPicture(canvas, shown.image, shown);
    overlay?.(placed);
  }

  async function update() {
    if (chosen == null) return null;
    try {
      const picture = await getPicture(chosen);
      picture.image = await createImageBitmap(picture.jpeg);
      shown?.image.close();
      shown = picture;
      draw();
      setText(note, picture.note ?? "");
      return picture;
    } catch (error) {
      setText(note, error instanceof Refusal ? error.message : "No picture");
      return null;
    }
  }

  return { canvas, draw, update, placed: () => placed };
}

/** Returns the pen, whose origin is the frame's corner, with the frame's size, and that corner and the scale on the canvas. */
export function drawPicture(canvas, image, { width, height, boxes, edges, inspected, verdict }) {
  const pen = freshPen(canvas);
  const scale = Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
  const [left, top] = [(canvas.clientWidth - width * scale) / 2, (canvas.clientHeight - height * scale) / 2];
  pen.translate(left, top);
  pen.imageSmoothingQuality = "medium"; // with less, a weave turns into moire
  pen.drawImage(image, 0, 0, width * scale, height * scale);

  if (inspected?.length) hatchOutside(pen, inspected, scale, width * scale, height * scale);
  Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 0.15 * rem() });
  pen.setLineDash([0.6 * rem(), 0.4 * rem()]);
  for (const edge of edges ?? []) if (edge > 0 && edge < width) pen.stroke(new Path2D(`M${edge * scale} 0v${height * scale}`));
  pen.setLineDash([]);

  const room = 0.3 * rem(); // so that the line does not cover a small defect
  const ink = colour(verdict === "good" ? "good" : "p4"); // graded items have boxes too
  Object.assign(pen, { strokeStyle: ink, lineWidth: 0.2 * rem(), font: `bold ${pen.font}` });
  for (const box of boxes) {
    const [x, y] = [box.x * scale - room, box.y * scale - room];
    pen.strokeRect(x, y, box.width * scale + 2 * room, box.height * scale + 2 * room);
    if (!box.label) continue;
    const labelTop = Math.max(y - 1.4 * rem(), 0);
    pen.fillStyle = ink;
    pen.fillRect(x, labelTop, pen.measureText(box.label).width + 2 * room, 1.4 * rem());
    pen.fillStyle = colour("ground");
    pen.fillText(box.label, x + room, labelTop + 1.05 * rem());
  }
  return { pen, scale, left, top, width, height };
}

/** Hatches what was not inspected. `outlines` are in the frame's pixels; `width` and `height` are as drawn. */
function hatchOutside(pen, outlines, scale, width, height) {
  const polygons = outlines.map((outline) => `M${outline.map(([x, y]) => `${x * scale} ${y * scale}`).join("L")}z`);
  const strokes = new Path2D();
  for (let start = 0; start < width + height; start += 0.6 * rem()) {
    strokes.moveTo(start, 0);
    strokes.lineTo(start - height, height);
  }
  pen.save();
  pen.clip(new Path2D(`M0 0h${width}v${height}H0z${polygons.join("")}`), "evenodd");
  Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 0.08 * rem() });
  pen.stroke(strokes);
  pen.restore();
}

const live = pictureStage(byId("live-picture"));

export async function updateLivePicture() {
  const picture = await live.update();
  const verdict = picture && !picture.note ? picture.verdict : "";
  if (verdict === "uninspected") setText(byId("live-picture").querySelector(".empty"), picture.reason ?? "");
  byId("live-verdict").dataset.result = verdict;
  setText(byId("live-verdict"), verdict);
}
