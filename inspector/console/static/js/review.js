// The dialog in which a defect is confirmed, dismissed or relabelled.

import { cropAddress } from "./api.js";
import { commandDialog } from "./dialogs.js";
import { byId, setFacts, setOptions, setText } from "./dom.js";
import { dateAndTime, metres, number, size } from "./format.js";

let reviewed;

const open = commandDialog("review-dialog", (decision) => ({
  action: "review",
  id: reviewed.id,
  decision,
  label: decision === "relabelled" ? byId("review-label").value : null,
}));

export const offerLabels = (labels) => setOptions(byId("labels"), labels);

export function openReview(defect) {
  reviewed = defect;
  const placed = defect.along_mm != null;
  setText(byId("review-name"), defect.label ?? "Defect");
  byId("review-crop").src = cropAddress(defect.id, size(defect));
  setFacts(byId("review-facts"), [
    ["Along", placed ? metres(defect.along_mm, 2) : null],
    ["Across", placed ? `${number(defect.across_mm)} mm` : null],
    ["Size", size(defect)],
    ["Points", defect.points],
    ["Score", `${number(defect.score, 1)} × the threshold`],
    ["Seen", dateAndTime(defect.time)],
    ["Camera", `${defect.camera}, frame ${defect.frame}`],
    ["Source", placed ? null : defect.source],
    ["Review", defect.review ?? "not yet"],
  ]);
  open();
}
