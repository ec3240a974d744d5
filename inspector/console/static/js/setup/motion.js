// The steps that say how a camera's frames lie on the material: its motion, and what gives its position.
// Each field is named after its setting, and lists the motions on which it has an effect.

import { byId, onSubmit, setText } from "../dom.js";
import { finish, follow, numberIn } from "./actions.js";

const fieldsOf = (step) => [...byId(`${step}-form`).querySelectorAll("[name]")];
const fields = [...fieldsOf("motion"), ...fieldsOf("position")];
const [motion] = fields;
let setup;
let hasNeighbours;

const inForce = ({ name }) => setup.geometry[name] || null;
const typed = (field) => (field.type === "number" ? numberIn(field) : field.value) || null;
const applies = ({ dataset }, kind) => dataset.motions?.split(" ").includes(kind ?? "") ?? true;

function showFields() {
  for (const field of fieldsOf("motion")) field.parentElement.hidden = !applies(field, motion.value);
  for (const field of fieldsOf("position")) {
    const isWanted = hasNeighbours || !field.name.startsWith("offset") || inForce(field);
    field.parentElement.hidden = !isWanted || !applies(field, inForce(motion)) || !setup.geometry.mm_per_pixel;
  }
}

function positionTask({ motion: kind, mm_per_pixel: scale }) {
  if (kind === "parts") return "Separate parts have no position along a roll, so there is nothing to set.";
  if (!scale) return "Positions need a scale. Set that first.";
  const source = kind === "line-scan" ? "the rows give the position, and the web must run at a steady speed" : "the position is measured from the pictures";
  return kind ? `With these left empty, ${source}.` : "The position is measured from the pictures. For an encoder, name the motion first.";
}

export function showMotion({ cameras }, cameraSetup) {
  [setup, hasNeighbours] = [cameraSetup, Object.keys(cameras).length > 1];
  for (const field of fields) {
    follow(field, inForce(field));
    field.disabled = setup.fixed.includes(field.name);
  }
  setText(byId("motion-fixed"), fields.some(({ disabled }) => disabled) ? "Grey fields are set by line.toml or a flag." : "");
  setText(byId("position-task"), positionTask(setup.geometry));
  showFields();
}

/** Any change opens the camera again, so nothing is sent where nothing has changed. */
function submit(step) {
  const kind = step === "motion" ? motion.value : inForce(motion);
  const wanted = (field) => (!applies(field, kind) ? null : fieldsOf(step).includes(field) ? typed(field) : inForce(field));
  const free = fields.filter(({ disabled }) => !disabled);
  const hasChanged = free.some((field) => wanted(field) !== inForce(field));
  finish(step, hasChanged ? Object.fromEntries(free.map((field) => [field.name, wanted(field)])) : {});
}

motion.onchange = showFields;
onSubmit("motion-form", () => submit("motion"));
onSubmit("position-form", () => submit("position"));
