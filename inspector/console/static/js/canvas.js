// What the map, the charts and the line profile share: a sharp canvas, and a plot with axes.

const style = getComputedStyle(document.documentElement);
let remPixels;

export const colour = (name) => style.getPropertyValue(`--${name}`);
export const rem = () => remPixels;

/** Clear `canvas`, give it as many pixels as it covers on the screen, and return a pen that works in CSS pixels. */
export function freshPen(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  remPixels = parseFloat(style.fontSize);
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `${rem()}px ${getComputedStyle(canvas).fontFamily}`;
  return pen;
}

function ticks([from, to], most) {
  const rough = Math.max((to - from) / most, 1);
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((s) => s >= rough);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** Draw axes, and return the pen with the functions that place values. `ySpan` runs from top to bottom.
 *  `margin` is the room for the labels on the left, and `yRoom` that for each of them, in rem. */
export function plot(canvas, { xSpan, ySpan, xLabel, yLabel, margin = 5.2, yRoom = 1.8 }) {
  const pen = freshPen(canvas);
  const [left, top] = [margin * rem(), 0.7 * rem()];
  const [width, height] = [canvas.clientWidth - left - 2 * rem(), canvas.clientHeight - top - 1.7 * rem()];
  const x = (value) => left + ((value - xSpan[0]) / (xSpan[1] - xSpan[0])) * width;
  const y = (value) => top + ((value - ySpan[0]) / (ySpan[1] - ySpan[0])) * height;
  pen.fillStyle = colour("ground");
  pen.fillRect(left, top, width, height);

  const grid = new Path2D();
  grid.rect(left, top, width, height);
  Object.assign(pen, { fillStyle: colour("quiet"), strokeStyle: colour("rule"), textBaseline: "middle", textAlign: "center" });
  for (const tick of ticks(xSpan, width / (6 * rem()))) {
    grid.rect(x(tick), top, 0, height);
    const text = xLabel(tick);
    const fits = x(tick) + pen.measureText(text).width / 2 <= canvas.clientWidth; // cut short, it would be another number
    if (fits) pen.fillText(text, x(tick), top + height + rem());
  }
  pen.textAlign = "right";
  for (const tick of ticks([Math.min(...ySpan), Math.max(...ySpan)], height / (yRoom * rem()))) {
    grid.rect(left, y(tick), width, 0);
    pen.fillText(yLabel(tick), left - 0.5 * rem(), y(tick));
  }
  pen.stroke(grid);
  return { pen, x, y, left, top, width, height };
}
