// The step that says how a camera's frames lie on the material. Each field is named after its setting.

import { byId, onSubmit, setText } from "../dom.js";
import { finish, follow, numberIn } from "./actions.js";

const form = byId("motion-form");
const fields = [...form.querySelectorAll("[name]")];
let setup;
let hasNeighbours;

/** Show the fields that have an effect with the chosen motion. */
function showFields() {
  for (const field of fields.filter(({ dataset }) => dataset.motions)) {
    const isWanted = field.dataset.motions.split(" ").includes(form.elements.motion.value);
    const isOffset = field.name.startsWith("offset");
    field.parentElement.hidden = !isWanted || (isOffset && !hasNeighbours) || (field.type === "number" && !setup.geometry.mm_per_pixel);
  }
}

export function showMotion({ cameras }, cameraSetup) {
  [setup, hasNeighbours] = [cameraSetup, Object.keys(cameras).length > 1];
  for (const field of fields) {
    follow(field, setup.geometry[field.name] || null);
    field.disabled = setup.fixed.includes(field.name);
  }
  setText(byId("motion-fixed"), fields.some(({ disabled }) => disabled) ? "The grey fields are set by line.toml or a flag." : "");
  showFields();
}

const valueOf = (field) => (field.parentElement.hidden ? null : (field.type === "number" ? numberIn(field) : field.value) || null);

form.elements.motion.onchange = showFields;
onSubmit("motion-form", () => {
  const free = fields.filter(({ disabled }) => !disabled);
  const hasChanged = free.some((field) => valueOf(field) !== (setup.geometry[field.name] || null));
  finish("motion", hasChanged ? Object.fromEntries(free.map((field) => [field.name, valueOf(field)])) : {});
});
