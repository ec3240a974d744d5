// What the steps share: sending a command, going on to the next step, and fields that follow the service.

import { command } from "../api.js";
import { byId, setText } from "../dom.js";
import { chosenCamera } from "../picture.js";

export const FIXED = "line.toml or a flag sets this, so it cannot be changed here.";

export const tell = (text) => setText(byId("guide-error"), text);

/** Send a command, and return whether the service took it. A camera may have to open again, which takes seconds. */
export async function act(payload) {
  tell("");
  byId("guide").ariaBusy = true;
  try {
    await command(payload);
    return true;
  } catch (refusal) {
    tell(refusal.message);
    byId("guide-error").scrollIntoView({ block: "nearest" });
    return false;
  } finally {
    byId("guide").ariaBusy = false;
  }
}

export const setCamera = (settings, done = null) => act({ action: "set-camera", camera: chosenCamera(), settings, done });

/** With no step in the address, the guide opens the next one. */
export const goOn = () => (location.hash = "setup");

export async function finish(step, settings = {}) {
  if (await setCamera(settings, step)) goOn();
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
