// The model in use: retraining it from the reviews, old against new, deploying and rolling back.

import { get, post } from "./api.js";
import { commandDialog } from "./dialogs.js";
import { byId, element, setFacts, setList, setText } from "./dom.js";
import { number } from "./format.js";
import { chosenCamera } from "./picture.js";

const NAMED = 3;
const LEAST_ADDED_RATE = 1e-6; // of false alarms; less is not worth a remark

let line = {};
let job = null;
let rollback; // the command, as things stood when its dialog was opened

function checkRow({ name, total, old, new: now }) {
  const result = now > old ? "pass" : now < old ? "fail" : "";
  const cell = (amount, attributes) => element("td", { class: "number", ...attributes }, `${number(amount)} of ${number(total)}`);
  return element("tr", {}, element("td", {}, name), cell(old), cell(now, { "data-result": result }));
}

/** One line for each reason, which names the first few pictures. */
function byReason(title, notes) {
  return [...new Set(notes.map(({ reason }) => reason))].map((reason) => {
    const names = notes.filter((note) => note.reason === reason).map(({ source }) => source.split(/[/\\]/).at(-1));
    const more = names.length > NAMED ? ` and ${number(names.length - NAMED)} more` : "";
    return `${title}: ${names.slice(0, NAMED).join(", ")}${more}: ${reason}`;
  });
}

function remarks({ missed, left_out: leftOut, added_false_alarm_rate: added }) {
  const frames = added >= LEAST_ADDED_RATE && number(Number((1 / added).toPrecision(2)));
  const cost = frames ? [`Taught defects may add a false alarm on about 1 good frame in ${frames}.`] : [];
  return [...cost, ...byReason("Missed", missed), ...byReason("Left out", leftOut)];
}

function progress() {
  if (!job) return "";
  if (job.running) return `Retraining ${job.article} on ${job.camera}. Inspection goes on meanwhile.`;
  return job.error ?? `The new model of ${job.article} on ${job.camera} is ${job.result.worse ? "worse than the one in use" : "ready"}.`;
}

export async function updateModel(state) {
  if (!state) return;
  line = state.line;
  job = await get("retraining");
  const model = line.models[chosenCamera()];
  const able = state.connected && state.can_command;
  setFacts(byId("model-facts"), [["Article", line.article], ["Model", model?.name ?? "none"], ["Hash", model?.hash]]);
  setText(byId("model-replaced"), line.replaced_files.map((path) => `${path} has changed, and is not in use.`).join(" "));
  setText(byId("retrain-progress"), progress());
  byId("retrain-progress").classList.toggle("error", Boolean(job?.error || job?.result?.worse));
  byId("retrain").disabled = !able || !model || Boolean(job?.running);
  byId("rollback").disabled = !able || !line.earlier_models;
  byId("comparison").hidden = byId("deploy").hidden = !job?.result;
  byId("discard").hidden = !job;
  byId("deploy").disabled = !able;
  byId("deploy").classList.toggle("primary", !job?.result?.worse);
  setText(byId("deploy"), job?.result?.worse ? "Deploy although worse" : "Deploy");
  setList(byId("checks"), job?.result?.checks.filter(({ total }) => total) ?? [], checkRow);
  setList(byId("remarks"), job?.result ? remarks(job.result) : [], (text) => element("li", {}, text));
}

async function send(path, body) {
  setText(byId("model-error"), "");
  await post(`retraining/${path}`, body).catch((refusal) => setText(byId("model-error"), refusal.message));
}

const openRollback = commandDialog("rollback-dialog", () => rollback);

byId("retrain").onclick = () => send("start", { camera: chosenCamera() });
byId("deploy").onclick = () => send("deploy", { even_if_worse: job.result.worse });
byId("discard").onclick = () => send("discard", {});
byId("rollback").onclick = () => {
  rollback = { action: "rollback", replaces: line.models[chosenCamera()]?.hash, expect: { article: line.article } };
  openRollback();
};
