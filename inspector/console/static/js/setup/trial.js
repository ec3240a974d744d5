// The step that tries the model on live material: counts, the latest alarms, and the sensitivity.

import { get } from "../api.js";
import { SENSITIVITY_STEP, sensitivityText } from "../controls.js";
import { defectCard, placeKeeper } from "../crops.js";
import { byId, element, setFacts, setList, setText } from "../dom.js";
import { number, sum } from "../format.js";
import { act, goOn } from "./actions.js";
import { isTaught } from "./steps.js";

const ENOUGH_FRAMES = 30; // fewer say little about false alarms

const none = element("p", { class: "empty" }, "No alarms in this trial");
const inTheirPlaces = placeKeeper();
let expect;

function advice({ good, defective, uninspected }, falseAlarms, gap) {
  if (uninspected && gap) return `The latest gap: ${gap.text}.`;
  if (good + defective < ENOUGH_FRAMES) return `Let at least ${ENOUGH_FRAMES} frames run.`;
  return falseAlarms ? "If that is too many false alarms, lower the sensitivity, or teach again on more frames." : "";
}

export async function showTrial({ line, cameras, roll: key }) {
  const { trial } = line;
  const canTry = Boolean(trial) && isTaught(line);
  expect = { article: line.article };
  byId("trial").hidden = !canTry;
  byId("no-trial").hidden = canTry;
  const roll = canTry && key != null ? await get(`rolls/${key}`).catch(() => null) : null;
  const isOfTrial = ({ time }) => new Date(time) >= new Date(trial.since);
  setList(byId("trial-alarms"), inTheirPlaces(roll?.defects.filter(isOfTrial) ?? []), defectCard, none);
  if (!canTry) return;
  const since = (verdict) => sum(Object.entries(cameras).map(([name, now]) => Math.max(now[verdict] - (trial.frames_before[name]?.[verdict] ?? 0), 0)));
  const counts = { good: since("good"), defective: since("defective"), uninspected: since("uninspected") };
  setFacts(byId("trial-facts"), [
    ["Good frames", number(counts.good)],
    ["Defective frames", number(counts.defective)],
    ["Not inspected", number(counts.uninspected)],
    ["False alarms", `${number(trial.dismissed)} dismissed`],
  ]);
  setText(byId("trial-advice"), advice(counts, trial.dismissed, roll?.notices.filter(isOfTrial).findLast(({ kind }) => kind === "gap")));
  setText(byId("trial-sensitivity"), sensitivityText(cameras));
  byId("trial-accept").disabled = !counts.good && !counts.defective;
}

const step = (steps) => () => act({ action: "step-sensitivity", by: steps * SENSITIVITY_STEP, expect });

byId("trial-less").onclick = step(-1);
byId("trial-more").onclick = step(1);
byId("trial-restart").onclick = () => act({ action: "end-trial", expect });
byId("trial-accept").onclick = async () => {
  const line = await act({ action: "end-trial", accept: true, expect });
  if (line) goOn({ line });
};
