// The step that sets a camera's exposure and gain.

import { byId, setText } from "../dom.js";
import { FIXED, finish, follow, rounded, setCamera } from "./actions.js";
import { lightWanted } from "./aids.js";

// Each slider's scale, and the way back. Exposure spans several powers of ten.
const SCALES = { exposure: [Math.log1p, Math.expm1], gain: [Number, Number] };

let setup;
let isInUse;

const parts = (name) => ({ row: byId(name), slider: byId(`${name}-slider`), field: byId(`${name}-value`) });
const within = ({ least, most }, value) => Math.min(Math.max(rounded(value), least), most);
const isSettable = (name) => name in setup.controls && !setup.fixed.includes(name);

function showControl(name) {
  const { row, slider, field } = parts(name);
  const control = setup.controls[name];
  row.hidden = !control;
  if (!control) return;
  const [toSlider] = SCALES[name];
  row.disabled = !isSettable(name);
  Object.assign(slider, { min: toSlider(control.least), max: toSlider(control.most) });
  follow(slider, toSlider(control.value));
  follow(field, rounded(control.value));
  setText(row.querySelector("span"), control.unit === "us" ? "µs" : control.unit);
  setText(row.querySelector("small"), row.disabled ? FIXED : control.automatic ? "The camera's automatic is on. Setting a value switches it off." : "");
}

export function showExposure({ line }, cameraSetup) {
  [setup, isInUse] = [cameraSetup, line.article != null || line.roll != null];
  Object.keys(SCALES).forEach(showControl);
  byId("no-controls").hidden = Object.keys(setup.controls).length > 0;
  byId("exposure-suggest").hidden = !isSettable("exposure");
}

async function set(name, value) {
  if (await setCamera({ [name]: value })) return;
  for (const input of byId(name).querySelectorAll("input")) delete input.dataset.known; // back to the camera's value
}

for (const [name, [, fromSlider]] of Object.entries(SCALES)) {
  const { slider, field } = parts(name);
  slider.oninput = () => (field.value = within(setup.controls[name], Number(fromSlider(slider.valueAsNumber).toPrecision(3))));
  slider.onchange = field.onchange = () => field.value && set(name, field.valueAsNumber);
}

byId("exposure-suggest").onclick = () => {
  const control = setup.controls.exposure;
  set("exposure", within(control, control.value * lightWanted()));
};

// Values that were never touched are set too, so that the camera gets them again after a power cut.
byId("exposure-done").onclick = () => {
  const kept = isInUse ? [] : Object.keys(SCALES).filter(isSettable);
  finish("exposure", Object.fromEntries(kept.map((name) => [name, setup.controls[name].value])));
};
