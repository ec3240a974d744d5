// The pictures of the latest defects, or of the latest items.

import { cropAddress, refresh } from "./api.js";
import { byId, element, setList, setText } from "./dom.js";
import { longerSide, metres, number, size } from "./format.js";
import { openReview } from "./review.js";

// In a flood of defects the pictures hold still for a moment, so that they can be seen and clicked.
const HOLD_MS_A_PICTURE = 240;
const HOLD_MS_FOR_A_HAND = 1500; // after the pointer has moved over them

const none = element("p", { class: "empty" });
let pages = []; // for each page turned back, the row before which it starts
let shown = null;
let heldUntil = 0;
let inTheirPlaces = placeKeeper();

export const cropsQuery = () => ({ before: pages.at(-1) });

export function resetCrops() {
  pages = [];
  inTheirPlaces = placeKeeper();
  heldUntil = 0;
}

function picture(id, version) {
  const image = element("img", { src: cropAddress(id, version), alt: "" });
  image.onerror = image.onload = ({ type }) => image.classList.toggle("missing", type === "error");
  return image;
}

/** Pictures could not be fetched while the service was away. */
export function retryCrops() {
  for (const image of byId("crops").querySelectorAll(".missing")) image.setAttribute("src", image.src);
}

const caption = (name, note) => element("span", { class: "caption" }, element("b", {}, name), element("small", {}, note));

export function defectCard(defect) {
  const where = defect.points == null ? `#${defect.frame}` : metres(defect.along_mm);
  const card = element(
    "button",
    { class: `crop p${Math.min(defect.points ?? 0, 4)} ${defect.review ?? ""}`, "data-id": defect.id },
    picture(defect.id, size(defect)),
    caption(defect.label ?? longerSide(defect), where),
    element("span", { class: "badge points" }, defect.points ? String(defect.points) : ""),
    element("span", { class: "badge decision" }, defect.logged ? "logged" : defect.marked && defect.review !== "dismissed" ? "marked" : (defect.review ?? "")),
  );
  card.onclick = () => openReview(defect);
  return card;
}

function itemCard(item) {
  return element("div", { class: "crop p0" }, picture(item.id, 0), caption(item.label, `${number(100 * item.confidence)}%`));
}

/** Returns a function that orders defects. Each card keeps its place, and a new one takes that of a card which has
 *  gone, so none moves under a finger. */
export function placeKeeper() {
  let places = []; // the ids of the defects, in the order of their cards
  return (defects) => {
    const current = new Map(defects.map((defect) => [defect.id, defect]));
    const arrivals = [...current.keys()].filter((id) => !places.includes(id));
    places = [...places.map((id) => (current.has(id) ? id : arrivals.shift())), ...arrivals].filter(Boolean);
    return places.map((id) => current.get(id));
  };
}

export function showCrops(roll) {
  const ids = (of) => [...(of?.defects ?? []), ...(of?.items ?? [])].map(({ id }) => id);
  const before = new Set(ids(shown));
  const arrivals = ids(roll).filter((id) => !before.has(id)).length;
  const following = roll && shown?.key === roll.key && !roll.summary.ended && !pages.length;
  if (following && byId("crops").matches(":active")) return;
  if (arrivals && following && Date.now() < heldUntil) return;
  if (arrivals) heldUntil = Date.now() + arrivals * HOLD_MS_A_PICTURE;
  shown = roll;
  const items = roll?.items.length && !roll.defects.length;
  const narrowed = pages.length || (roll && String(roll.map.along) !== String(roll.map.whole));
  setText(byId("crops-title"), items ? "Latest items" : narrowed ? "Defects in view" : "Latest defects");
  setText(none, !roll ? "" : narrowed ? "No defects in this stretch" : "No defects found");
  setList(byId("crops"), items ? roll.items : inTheirPlaces(roll?.defects ?? []), items ? itemCard : defectCard, none);
  for (const card of byId("crops").children) card.classList.toggle("newest", !narrowed && card.dataset.id === (roll?.defects[0]?.id ?? ""));
  byId("crops-newer").disabled = !pages.length;
  byId("crops-older").disabled = !roll?.older;
}

byId("crops").onpointermove = () => (heldUntil = Math.max(heldUntil, Date.now() + HOLD_MS_FOR_A_HAND));
byId("crops-older").onclick = () => {
  const row = shown.defects.at(-1).row;
  if (row !== pages.at(-1)) pages.push(row);
  refresh();
};
byId("crops-newer").onclick = () => {
  pages.pop();
  heldUntil = 0;
  refresh();
};
