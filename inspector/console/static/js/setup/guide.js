// The Set-up view: the list of steps, the picture, and the step that the address names.

import { byId, element, setList, setText } from "../dom.js";
import { number } from "../format.js";
import { chosenCamera, pictureStage } from "../picture.js";
import { act, finish, goOn, tell } from "./actions.js";
import { showAids } from "./aids.js";
import { showExposure } from "./exposure.js";
import { showMotion } from "./motion.js";
import { dragRegions, drawRegion, showRegion } from "./region.js";
import { showRoll } from "./roll.js";
import { drawViews, showScale } from "./scale.js";
import { STEPS, changedKeys, isDone, isTaught, nextStep, setupOf } from "./steps.js";
import { showTeach } from "./teach.js";
import { showTrial } from "./trial.js";

const SHOW = {
  exposure: showExposure,
  motion: showMotion,
  region: showRegion,
  scale: showScale,
  position: showMotion,
  teach: showTeach,
  trial: showTrial,
  roll: showRoll,
};
const OVERLAYS = { region: drawRegion, scale: drawViews };
const LIST = new Intl.ListFormat("en");

let shown = null; // the name of the step
let latest; // the state

const stage = pictureStage(byId("setup-picture"), (placed) => OVERLAYS[shown]?.(placed));
dragRegions(stage, () => shown === "region");

function stepLink({ name, title, place, done, current }) {
  const link = element("a", { href: `#setup/${name}`, "data-done": done }, element("i", {}, done ? "✓" : place), title);
  link.ariaCurrent = current ? "step" : null;
  return link;
}

function open(name) {
  if (name === shown) return;
  shown = byId("setup-view").dataset.step = name;
  tell("");
  for (const scrolled of [window, byId("guide")]) scrolled.scrollTo(0, 0);
  for (const part of document.querySelectorAll("[data-steps]")) part.hidden = !part.dataset.steps.split(" ").includes(name);
}

function showNext(next, step, state) {
  const camera = Object.keys(state.cameras).length > 1 && next?.camera != null ? ` (${next.camera})` : "";
  const isOpen = next?.step === step && (next.camera ?? chosenCamera()) === chosenCamera();
  byId("setup-next").hidden = !next || isOpen || !state.can_command;
  setText(byId("setup-next"), next ? `Next: ${next.step.task}${camera}` : "");
}

function showChanges(line) {
  const keys = line.teaching ? [] : changedKeys(line);
  setText(byId("taught-with"), isTaught(line) ? `After a change here, nothing is inspected until ${line.article} is taught again.` : "");
  byId("unfit").hidden = !keys.length;
  setText(byId("unfit-text"), `Nothing is inspected: ${line.article} was taught with another ${LIST.format(keys)}. Teach it again, or undo the change.`);
}

export async function showGuide(state) {
  if (state.can_command == null) return; // the service has yet to say what is done
  if (latest?.line.roll != null && state.line.roll == null) tell(""); // an open roll is the usual reason for a refusal
  const { line } = (latest = state);
  const step = STEPS.find(({ name }) => location.hash === `#setup/${name}`);
  if (!step) return state.can_command ? goOn(state, { replace: true }) : location.replace("#setup/aim");
  const camera = chosenCamera();
  open(step.name);
  const entries = STEPS.map((each, index) => ({ ...each, place: String(index + 1), done: isDone(each, state, camera), current: each === step }));
  setList(byId("steps"), entries, stepLink);
  showNext(nextStep(state), step, state);
  showChanges(line);
  byId("guide").disabled = !state.connected || !state.can_command;
  await SHOW[step.name]?.(state, setupOf(line, camera));
}

export async function updateSetupPicture() {
  const picture = await stage.update();
  if (!picture) return;
  const { width, height, bit_depth, frame, verdict } = picture;
  setText(byId("setup-format"), `${width} × ${height} px · ${bit_depth} bits · frame ${number(frame)}`);
  byId("setup-verdict").dataset.result = picture.note ? "" : verdict;
  setText(byId("setup-verdict"), picture.note ? "" : verdict);
  if (shown === "aim" || shown === "exposure") showAids(picture);
}

byId("setup-next").onclick = () => goOn(latest);
byId("aim-done").onclick = () => finish("aim");
byId("unfit-undo").onclick = () => act({ action: "article", article: latest.line.article, expect: { article: latest.line.article } });
