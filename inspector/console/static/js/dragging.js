// Drags a box on a picture, with a mouse or a finger.

const LEAST_SIDE = 2; // pixels; a tap draws no box

/** `placed` gives the picture's size and its place on the canvas, or nothing while no box may be drawn.
 *  `changed` gets [x, y, width, height] in the frame's pixels, or null. */
export function dragBoxes(canvas, placed, changed) {
  let corner = null;

  function inFrame({ offsetX, offsetY }) {
    const { left, top, scale, width, height } = placed();
    const within = (value, limit) => Math.min(Math.max(Math.round(value / scale), 0), limit);
    return [within(offsetX - left, width), within(offsetY - top, height)];
  }

  canvas.onpointerdown = (event) => {
    if (!placed()) return;
    canvas.setPointerCapture(event.pointerId);
    corner = inFrame(event);
    changed(null);
  };
  canvas.onpointermove = (event) => {
    if (!corner || !placed()) return;
    const [x, y] = inFrame(event);
    const [width, height] = [Math.abs(x - corner[0]), Math.abs(y - corner[1])];
    changed(Math.min(width, height) < LEAST_SIDE ? null : [Math.min(x, corner[0]), Math.min(y, corner[1]), width, height]);
  };
  canvas.onpointerup = canvas.onpointercancel = () => (corner = null);
}
