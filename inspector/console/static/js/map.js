// The roll map. A click on a defect opens it, and a click elsewhere zooms in there.

import { get, refresh } from "./api.js";
import { colour, freshPen, plot, rem } from "./canvas.js";
import { resetCrops } from "./crops.js";
import { byId, setText } from "./dom.js";
import { alongLabel, rollName } from "./format.js";
import { openReview } from "./review.js";

const ZOOM = 4;
const NARROWEST = { mm: 200, frames: 4 };

const canvas = byId("map");
let roll = null;
let area = null;
let zoomed = null; // { length, end }, where an `end` of null follows the web

export const mapQuery = () => zoomed ?? {};

export function resetMap() {
  zoomed = null;
}

export function showMap(latest) {
  roll = latest;
  for (const id of ["map-back", "map-on", "map-out", "map-whole"]) byId(id).disabled = !zoomed;
  byId("map-in").disabled = !roll;
  setText(byId("map-roll"), roll?.summary.ended ? `${rollName(roll.summary)}, ended` : "");
  if (!roll) return void freshPen(canvas);
  const { unit, along, across, gaps, density, marks } = roll.map;
  const inMm = unit === "mm";
  byId("legend-points").hidden = !inMm || Boolean(density);
  byId("legend-density").hidden = !density;
  area = plot(canvas, {
    xSpan: along,
    ySpan: across,
    xLabel: alongLabel(unit),
    yLabel: (value) => (across[1] - across[0] > 1 ? `${value} ${inMm ? "mm" : "px"}` : ""),
  });
  const { pen, left, width } = area;
  pen.rect(left - 0.4 * rem(), 0, width + 0.8 * rem(), canvas.clientHeight);
  pen.clip();
  if (density) drawDensity(density);
  gaps.forEach(drawGap);
  drawMarks(marks);
}

function drawDensity(density) {
  const { pen, left, top, width, height } = area;
  const peak = Math.max(...density.flat());
  const x = (column) => Math.round(left + (column * width) / density.length);
  const y = (lane) => Math.round(top + (lane * height) / density[0].length);
  pen.fillStyle = colour("p3");
  density.forEach((lanes, column) =>
    lanes.forEach((count, lane) => {
      pen.globalAlpha = count && 0.2 + (0.8 * count) / peak;
      pen.fillRect(x(column), y(lane), x(column + 1) - x(column), y(lane + 1) - y(lane));
    }),
  );
  pen.globalAlpha = 1;
}

function hatching(pen) {
  const tile = new OffscreenCanvas(8, 8).getContext("2d");
  tile.fillStyle = `${colour("gap")}40`;
  tile.fillRect(0, 0, 8, 8);
  Object.assign(tile, { strokeStyle: colour("gap"), lineWidth: 2 });
  tile.stroke(new Path2D("M-2 2l4-4M0 8l8-8M6 10l4-4"));
  return pen.createPattern(tile.canvas, "repeat");
}

function drawGap([start, end], index) {
  const { pen, x, top, height } = area;
  if (index === 0) pen.fillStyle = hatching(pen);
  pen.fillRect(x(start), top, Math.max(x(end) - x(start), 0.25 * rem()), height);
}

/** A defect's rectangle on the canvas: its true size, or else large enough to see. */
function outline({ along, across, length, width }) {
  const { x, y } = area;
  const least = (roll.map.marks.length > 200 ? 0.55 : 0.85) * rem();
  const [w, h] = [Math.max(x(along + length) - x(along), least), Math.max(y(across + width) - y(across), least)];
  return [x(along + length / 2) - w / 2, y(across + width / 2) - h / 2, w, h];
}

/** The worst are drawn last, on top. */
function drawMarks(marks) {
  const { pen } = area;
  const shade = (mark) => (mark.dismissed ? "dismissed" : roll.map.unit === "mm" ? `p${Math.min(mark.points, 4)}` : "p3");
  for (const name of ["dismissed", "p0", "p1", "p2", "p3", "p4"]) {
    pen.fillStyle = pen.strokeStyle = colour(name === "dismissed" ? "quiet" : name);
    for (const mark of marks.filter((candidate) => shade(candidate) === name)) {
      pen.beginPath();
      pen.roundRect(...outline(mark), rem() / 2);
      if (mark.dismissed) pen.stroke();
      else pen.fill();
    }
  }
}

function look(middle, factor) {
  const { whole, along, unit } = roll.map;
  const length = Math.max((along[1] - along[0]) * factor, NARROWEST[unit]);
  const end = Math.max(middle + length / 2, whole[0] + length);
  zoomed = length >= whole[1] - whole[0] ? null : { length, end: end >= whole[1] ? null : end };
  resetCrops();
  refresh();
}

/** The place `share` of the way along what the map now shows. */
const place = (share) => roll.map.along[0] + share * (roll.map.along[1] - roll.map.along[0]);

canvas.onclick = async ({ offsetX, offsetY }) => {
  if (!roll) return;
  const distance = (mark) => {
    const [x, y, w, h] = outline(mark);
    return Math.hypot(Math.max(x - offsetX, 0, offsetX - x - w), Math.max(y - offsetY, 0, offsetY - y - h));
  };
  const [nearest] = roll.map.marks.filter((mark) => distance(mark) < 0.7 * rem()).sort((a, b) => distance(a) - distance(b));
  if (nearest) openReview(await get(`rolls/${roll.key}/defects/${nearest.row}`));
  else look(place((offsetX - area.left) / area.width), 1 / ZOOM);
};
byId("map-in").onclick = () => look(place(zoomed?.end == null && !roll.summary.ended ? 1 : 0.5), 1 / ZOOM);
byId("map-out").onclick = () => look(place(0.5), ZOOM);
byId("map-back").onclick = () => look(place(-0.3), 1);
byId("map-on").onclick = () => look(place(1.3), 1);
byId("map-whole").onclick = () => look(0, Infinity);
