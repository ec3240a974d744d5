// The aids for aiming and exposing a camera: focus, edges, brightness, saturation and the line profile.

import { colour, plot, rem } from "../canvas.js";
import { byId, setTile } from "../dom.js";
import { number } from "../format.js";

const MOST_SATURATED = 0.01; // a share of the pixels
const BRIGHTNESS = [0.2, 0.8]; // leaves room for both dark and bright defects
const [AIMED_MEAN, AIMED_PEAK] = [0.5, 0.85];
const MOST_FACTOR = 8; // a black picture does not show how far off it is
const IN_FOCUS = 0.9; // of the best seen

const bestFocus = new Map();
let latest;

/** By how much to multiply the exposure, for a middling brightness that clips nothing. */
export const lightWanted = () => (latest ? Math.min(AIMED_MEAN / latest.mean, AIMED_PEAK / latest.peak, MOST_FACTOR) : 1);

export function showAids(picture) {
  const { width, saturated, mean, edges } = (latest = picture);
  drawProfile(picture);
  showFocus(picture);

  const clipped = saturated > MOST_SATURATED;
  setTile("saturation", {
    title: "Saturated",
    figure: number(100 * saturated, 1),
    unit: "% of the material",
    note: clipped ? "Detail is lost there: lower the exposure." : "Nothing much is clipped.",
    result: clipped ? "warning" : "",
  });
  const advice = mean < BRIGHTNESS[0] ? "Dark: add light or exposure." : mean > BRIGHTNESS[1] ? "Bright: lower the exposure." : "";
  setTile("brightness", {
    title: "Brightness",
    figure: number(100 * mean),
    unit: "% of the range",
    note: advice || "There is room for dark and bright defects.",
    result: advice && "warning",
  });
  const filled = edges && edges[0] === 0 && edges[1] === width;
  setTile("edges", {
    title: "Material",
    figure: edges ? number(edges[1] - edges[0]) : "–",
    unit: "px to inspect",
    note: !edges ? "No edges were found." : filled ? "It fills the frame." : `Edges at ${edges[0]} and ${edges[1]} px.`,
  });
}

function showFocus({ camera, focus }) {
  const best = Math.max(bestFocus.get(camera) ?? 0, focus ?? 0);
  bestFocus.set(camera, best);
  const share = focus ? focus / best : null;
  setTile("focus", {
    title: "Focus",
    figure: number(share && 100 * share),
    unit: "% of the best seen",
    note: focus ? `Sharpness ${focus.toPrecision(3)}. Turn the lens past its best, and then back.` : "The picture shows nothing to focus on.",
    result: share < IN_FOCUS ? "warning" : "",
  });
  byId("focus-gauge").style.width = `${100 * share}%`;
}

function drawProfile({ profile, width, edges }) {
  const axes = { xSpan: [0, width], ySpan: [100, 0], xLabel: (value) => `${value} px`, yLabel: (value) => `${value}%` };
  const { pen, x, y, top, height } = plot(byId("profile"), axes);
  if (edges) {
    pen.fillStyle = `${colour("accent")}22`;
    pen.fillRect(x(edges[0]), top, x(edges[1]) - x(edges[0]), height);
  }
  const line = new Path2D();
  profile.forEach((level, index) => line.lineTo(x(((index + 0.5) * width) / profile.length), y(100 * level)));
  Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 0.13 * rem(), lineJoin: "round" });
  pen.stroke(line);
}

byId("focus-reset").onclick = () => bestFocus.clear();
