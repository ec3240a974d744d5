// The step that limits inspection to a rectangle of the frame.

import { colour, rem } from "../canvas.js";
import { byId, setText } from "../dom.js";
import { dragBoxes } from "../dragging.js";
import { chosenCamera } from "../picture.js";
import { FIXED, finish } from "./actions.js";

let setup;
let camera;
let dragged = null; // a box that the service does not have yet

const isFixed = () => setup?.fixed.includes("region");

/** Why no box can be drawn: a region's shape depends on how the material moves. */
function obstacle() {
  const { motion, enters } = setup?.geometry ?? {};
  const isKnown = motion === "area-scan" ? enters : motion;
  return isFixed() ? FIXED : isKnown ? "" : "To draw a region, set the motion first, and for area-scan the side at which material enters.";
}

/** On a web the region is a lane, or stretches of it would pass unseen. */
function widened([x, y, width, height], frame) {
  const { motion, enters } = setup.geometry;
  if (motion === "parts") return [x, y, width, height];
  return ["left", "right"].includes(enters) ? [0, y, frame.width, height] : [x, 0, width, frame.height];
}

function describe() {
  const [x, y, width, height] = dragged ?? setup.region ?? [];
  const words = width ? `${dragged ? "Drawn" : "In use"}: ${width} × ${height} px, from ${x}, ${y}.` : "In use: the whole frame.";
  setText(byId("region-now"), `${words} ${obstacle()}`);
  setText(byId("region-whole"), isFixed() ? "Go on" : "Use the whole frame");
  byId("region-done").hidden = isFixed() || !width;
  byId("region-whole").classList.toggle("primary", byId("region-done").hidden);
}

export function showRegion(_, cameraSetup) {
  if (camera !== chosenCamera()) dragged = null;
  [setup, camera] = [cameraSetup, chosenCamera()];
  describe();
}

/** Dims what lies outside the region. */
export function drawRegion({ pen, scale, width, height }) {
  const region = (dragged ?? setup?.region)?.map((value) => value * scale);
  if (!region) return;
  const outside = new Path2D();
  outside.rect(0, 0, width * scale, height * scale);
  outside.rect(...region);
  Object.assign(pen, { fillStyle: "#000a", strokeStyle: colour(dragged ? "warning" : "accent"), lineWidth: 0.2 * rem() });
  pen.fill(outside, "evenodd");
  pen.strokeRect(...region);
}

export function dragRegions(stage, isOpen) {
  dragBoxes(stage.canvas, () => isOpen() && !obstacle() && stage.placed(), (box) => {
    dragged = box && widened(box, stage.placed());
    describe();
    stage.draw();
  });
}

async function use(region) {
  await finish("region", isFixed() || String(region) === String(setup.region) ? {} : { region });
  dragged = null;
}

byId("region-done").onclick = () => use(dragged ?? setup.region);
byId("region-whole").onclick = () => use(null);
