// Chooses the view, and keeps it up to date.

import { Refusal, get, poll, refresh } from "./api.js";
import { showCharts } from "./charts.js";
import { showCondition, showStranded } from "./condition.js";
import { showControls } from "./controls.js";
import { cropsQuery, resetCrops, retryCrops, showCrops } from "./crops.js";
import { showFigures, showLastRoll, showSpeed } from "./figures.js";
import { mapQuery, resetMap, showMap } from "./map.js";
import { updateMarking } from "./marking.js";
import { updateModel } from "./model.js";
import { showNotices } from "./notices.js";
import { showCameras, updateLivePicture } from "./picture.js";
import { allowReviews, offerLabels } from "./review.js";
import { showRollFacts, updateRolls } from "./rolls.js";
import { showGuide, updateSetupPicture } from "./setup/guide.js";
import { updateSummary } from "./summary.js";

// The browser often shares a computer with the inspection, so the page draws no more often than an operator needs.
const STATE_MS = 1000;
const PICTURE_MS = 500;
const SETUP_MS = 200; // a hand on the lens needs a quick answer
const VIEWS = ["line", "rolls", "roll", "summary", "teach", "setup"];

let view;
let pastRoll; // the key of the roll that was opened from the list
let shownRoll;
let state = null;

function route() {
  const [name, key] = location.hash.slice(1).split("/");
  view = VIEWS.includes(name) ? name : "line";
  pastRoll = view === "roll" ? Number(key) : null;
  for (const part of document.querySelectorAll("[data-shown-in]")) {
    part.hidden = !part.dataset.shownIn.split(" ").includes(view);
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.views.split(" ").includes(view) ? "page" : null;
  }
  if (view === "summary") updateSummary();
  if (view === "teach") updateMarking(state, { opened: true });
  changeRoll();
  refresh();
}

const wantedRoll = () => pastRoll ?? state?.roll ?? null;

function changeRoll() {
  shownRoll = wantedRoll();
  resetMap();
  resetCrops();
  showRoll(null);
}

function showRoll(roll) {
  showFigures(roll?.summary, view === "line" ? state : null);
  showLastRoll(view === "line" ? state?.last_ended : null);
  if (view === "roll") showRollFacts(roll);
  showCharts(roll); // first, since the map gets the room that they leave
  showMap(roll);
  showCrops(roll);
  const duringRoll = ({ time }) => !roll || new Date(time) >= new Date(roll.summary.started);
  const ofLine = view === "line" && state ? state.notices.filter(duringRoll) : [];
  showNotices([...ofLine, ...(roll?.notices ?? [])]);
  offerLabels([...(state?.line.labels ?? []), ...(roll?.labels ?? [])]);
}

async function updateState() {
  const wasOffline = document.body.classList.contains("offline");
  try {
    state = await get("state");
  } catch (error) {
    if (error.status === 401) location.reload();
    showStranded();
    showControls(null);
    allowReviews(null);
    return;
  }
  if (wasOffline && state.connected) retryCrops();
  showCondition(state);
  showControls(state);
  allowReviews(state);
  showCameras(state.cameras);
  showSpeed(state);
  if (!location.hash && state.can_command && state.line.article == null) location.replace("#setup");
  if (view === "setup") await showGuide(state);
  if (view === "teach") {
    updateMarking(state, { opened: false });
    await updateModel(state);
  }
  if (wantedRoll() !== shownRoll) {
    changeRoll();
    refresh();
  }
}

async function updateView() {
  if (view === "rolls") return updateRolls();
  if (view === "summary" || view === "teach" || view === "setup") return;
  const key = shownRoll;
  if (key == null) return showRoll(null);
  try {
    const roll = await get(`rolls/${key}`, { ...mapQuery(), ...cropsQuery() }, { slow: true });
    if (key === shownRoll) showRoll(roll);
  } catch (error) {
    if (error instanceof Refusal && key === pastRoll) showRollFacts(null, error.message);
  }
}

const whileShowing = (name, update) => async () => view === name && state?.connected && update();

addEventListener("hashchange", route);
route();
poll(updateState, STATE_MS);
poll(updateView, STATE_MS);
poll(whileShowing("line", updateLivePicture), PICTURE_MS);
poll(whileShowing("setup", updateSetupPicture), SETUP_MS);
