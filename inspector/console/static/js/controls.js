// The buttons along the bottom. Each command names the roll and article that the operator saw, since another panel
// may change them at any time.

import { command, get } from "./api.js";
import { commandDialog } from "./dialogs.js";
import { byId, setOptions, setText } from "./dom.js";
import { dateAndTime, number } from "./format.js";

export const SENSITIVITY_STEP = 0.05;
const MESSAGE_MS = 10000;

let line = {};
let expect; // the roll, its pass and the article when the dialog was opened
let reusedId; // the id that the Start dialog has warned about
let messageTimer;

const isHeld = () => line.paused || line.teaching || line.calibrating;

export function showControls(state) {
  byId("controls").disabled = !state?.connected || !state.can_command;
  if (!state) return;
  line = state.line;
  const watching = state.can_command === false;
  byId("controls").classList.toggle("watching", watching);
  byId("watching").hidden = !watching;
  byId("end-roll").disabled = line.roll == null;
  byId("change-article").hidden = !line.articles.length;
  setText(byId("pause"), isHeld() ? "Resume" : "Pause");
  setText(byId("sensitivity"), sensitivityText(state.cameras));
  byId("stepper").hidden = !byId("sensitivity").textContent;
}

/** One figure where the cameras agree, and else each camera's own. */
export function sensitivityText(cameras) {
  const tuned = Object.entries(cameras).filter(([, camera]) => camera.sensitivity != null);
  const figures = tuned.map(([, camera]) => number(camera.sensitivity, 2));
  const named = tuned.map(([name], index) => `${name} ${figures[index]}`);
  return new Set(figures).size > 1 ? named.join(" · ") : (figures[0] ?? "");
}

async function send(payload) {
  clearTimeout(messageTimer);
  setText(byId("message"), "");
  try {
    await command(payload);
  } catch (refusal) {
    setText(byId("message"), refusal.message);
    messageTimer = setTimeout(setText, MESSAGE_MS, byId("message"), "");
  }
}

/** The service adds the step, so taps that follow each other quickly all count. */
function stepSensitivity(steps) {
  send({ action: "step-sensitivity", by: steps * SENSITIVITY_STEP, expect: { article: line.article } });
}

/** Stop the first try to start a roll under an id that has run before. */
async function warnOfReuse(id) {
  if (id === reusedId || id === line.roll) return;
  const { rolls } = await get("rolls", { search: id });
  const earlier = rolls.find(({ summary }) => summary.roll === id)?.summary;
  if (!earlier) return;
  reusedId = id;
  throw new Error(`${id} has run before, at ${dateAndTime(earlier.started)}. Press Start again for its pass ${earlier.pass_number + 1}.`);
}

const openStart = commandDialog("start-dialog", async () => {
  const roll = byId("start-id").value.trim() || null;
  if (roll) await warnOfReuse(roll);
  return { action: "start-roll", roll, article: byId("start-article").value || null, expect };
});
const openEnd = commandDialog("end-dialog", () => ({ action: "end-roll", expect: { roll: expect.roll, roll_started: expect.roll_started } }));
const openArticle = commandDialog("article-dialog", () => ({ action: "article", article: byId("article").value, expect }));
const openPause = commandDialog("pause-dialog", () => ({ action: "pause" }));
const openGiveUp = commandDialog("give-up-dialog", () => ({ action: "resume" }));

/** Resuming ends a teaching or a calibration, which may be another panel's. */
function resume() {
  const task = line.teaching ? `teaching ${line.teaching}` : line.calibrating && `calibrating ${line.calibrating.camera}`;
  if (!task) return send({ action: "resume" });
  setText(byId("give-up-question"), `Give up ${task}?`);
  openGiveUp();
}

function ask(openDialog, articles) {
  expect = { roll: line.roll, roll_started: line.roll_started, article: line.article };
  openDialog();
  if (!articles) return;
  setOptions(articles, line.articles);
  articles.parentElement.hidden = !line.articles.length;
  articles.value = line.article;
}

export function askToStart() {
  reusedId = null;
  setText(byId("start-warning"), line.roll == null ? "" : `This ends roll ${line.roll}.`);
  ask(openStart, byId("start-article"));
}

export function askToEnd() {
  setText(byId("end-question"), `End roll ${line.roll}?`);
  ask(openEnd);
}

byId("start-roll").onclick = askToStart;
byId("end-roll").onclick = askToEnd;
byId("change-article").onclick = () => {
  const warning =
    `Roll ${line.roll} is open. It keeps the grading that it began with, and its report will show the change. ` +
    "To grade by another article, start a new roll.";
  setText(byId("article-warning"), line.roll == null ? "" : warning);
  ask(openArticle, byId("article"));
};
byId("pause").onclick = () => (isHeld() ? resume() : openPause());
byId("sensitivity-down").onclick = () => stepSensitivity(-1);
byId("sensitivity-up").onclick = () => stepSensitivity(1);
