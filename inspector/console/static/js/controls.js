// The buttons along the bottom.

import { command } from "./api.js";
import { commandDialog } from "./dialogs.js";
import { byId, setOptions, setText } from "./dom.js";
import { number } from "./format.js";

const SENSITIVITY_STEP = 0.05;
const MESSAGE_MS = 10000;

let line = {};
let messageTimer;

export function showControls(state) {
  byId("controls").disabled = !state?.connected;
  if (!state) return;
  line = state.line;
  byId("end-roll").disabled = line.roll == null;
  setText(byId("pause"), line.paused || line.teaching ? "Resume" : "Pause");
  setText(byId("sensitivity"), number(line.sensitivity, 2));
  const articles = byId("article");
  setOptions(articles, line.articles);
  articles.parentElement.hidden = !line.articles.length;
  if (document.activeElement !== articles) articles.value = line.article;
}

async function send(payload) {
  clearTimeout(messageTimer);
  setText(byId("message"), "");
  try {
    line = await command(payload);
  } catch (refusal) {
    setText(byId("message"), refusal.message);
    messageTimer = setTimeout(setText, MESSAGE_MS, byId("message"), "");
  }
}

function stepSensitivity(steps) {
  const sensitivity = Math.max(SENSITIVITY_STEP, line.sensitivity + steps * SENSITIVITY_STEP);
  send({ action: "sensitivity", sensitivity: Number(sensitivity.toFixed(3)) });
}

const openStart = commandDialog("start-dialog", () => ({
  action: "start-roll",
  roll: byId("start-id").value.trim() || null,
  article: byId("start-article").value === line.article ? null : byId("start-article").value || null,
}));
const openEnd = commandDialog("end-dialog", () => ({ action: "end-roll" }));

byId("start-roll").onclick = () => {
  const articles = byId("start-article");
  setText(byId("start-warning"), line.roll == null ? "" : `This ends roll ${line.roll}.`);
  setOptions(articles, line.articles);
  articles.parentElement.hidden = !line.articles.length;
  openStart();
  articles.value = line.article;
};
byId("end-roll").onclick = () => {
  setText(byId("end-question"), `End roll ${line.roll}?`);
  openEnd();
};
byId("pause").onclick = () => send({ action: line.paused || line.teaching ? "resume" : "pause" });
byId("article").onchange = ({ target }) => {
  send({ action: "article", article: target.value });
  target.blur();
};
byId("sensitivity-down").onclick = () => stepSensitivity(-1);
byId("sensitivity-up").onclick = () => stepSensitivity(1);
