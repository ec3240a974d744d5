// What the steps share: sending a command, going on to the next step, and fields that follow the service.

import { command } from "../api.js";
import { byId, setText } from "../dom.js";
import { chooseCamera, chosenCamera } from "../picture.js";
import { STEPS, nextStep } from "./steps.js";

export const FIXED = "line.toml or a flag sets this, so it cannot be changed here.";

export const tell = (text) => setText(byId("guide-error"), text);

/** Send a command, and return the line as it left it, or null if it was refused.
 *  A camera may have to open again, which takes seconds. */
export async function act(payload) {
  tell("");
  byId("guide").ariaBusy = true;
  try {
    return await command(payload);
  } catch (refusal) {
    tell(refusal.message);
    byId("guide-error").scrollIntoView({ block: "nearest" });
    return null;
  } finally {
    byId("guide").ariaBusy = false;
  }
}

export const setCamera = (settings, done = null) => act({ action: "set-camera", camera: chosenCamera(), settings, done });

/** Open the next step. `state` needs only its `line`, which after a command must be the reply: a poll may be older. */
export function goOn(state, { replace = false } = {}) {
  const { step = STEPS.at(-1), camera } = nextStep(state) ?? {};
  if (camera != null) chooseCamera(camera);
  location[replace ? "replace" : "assign"](`#setup/${step.name}`);
}

export async function finish(step, settings = {}) {
  const line = await setCamera(settings, step);
  if (line) goOn({ line });
}

/** Put the service's value in a field when that value changes, so that what is being typed stays. */
export function follow(field, value) {
  const known = JSON.stringify([chosenCamera(), value]);
  if (field.dataset.known === known) return;
  field.dataset.known = known;
  field.value = value ?? "";
}

export const numberIn = (field) => (field.value === "" ? null : field.valueAsNumber);
export const rounded = (value) => value && Number(value.toPrecision(5));
