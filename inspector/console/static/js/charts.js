// Width and shade along the stretch that the map shows.

import { colour, plot, rem } from "./canvas.js";
import { byId, element, setList, setText } from "./dom.js";
import { alongLabel, number } from "./format.js";

const THIRDS = ["left", "middle", "right"];

function panel(name) {
  const thirds = (name === "lightness" ? THIRDS : []).map((third) => element("span", { class: third }, third));
  const bar = element("div", { class: "bar" }, element("h2"), element("b"), element("span", { class: "legend" }, ...thirds));
  return element("section", { id: `chart-${name}`, class: "panel" }, bar, element("div", { class: "stage" }, element("canvas", { role: "img" })));
}

/** The least and greatest of the whole roll, and whether any of it was out of tolerance. */
function figures(name, { width, shade }) {
  if (name === "width") return [`${number(width.least_mm)} to ${number(width.greatest_mm)}`, width.outside_mm > 0];
  const range = name === "colour" ? `up to ${number(shade.greatest, 1)}` : `${number(shade.darkest, 1)} to ${number(shade.lightest, 1)}`;
  return [range, shade.outside_frames > 0];
}

function draw(canvas, { span, limits, lines }, { along, unit }) {
  const axes = { xSpan: along, ySpan: [span[1], span[0]], xLabel: alongLabel(unit), yLabel: String };
  const { pen, y, left, width } = plot(canvas, { ...axes, margin: 3.2, yRoom: 1.2 });
  pen.lineWidth = 0.15 * rem();
  for (const [name, values] of Object.entries(lines)) {
    const path = new Path2D();
    const x = (cell) => left + (cell * width) / values.length;
    values.forEach((value, cell) => {
      if (value == null) return;
      path[values[cell - 1] == null ? "moveTo" : "lineTo"](x(cell), y(value));
      path.lineTo(x(cell + 1), y(value));
    });
    pen.strokeStyle = colour(name);
    pen.stroke(path);
  }
  Object.assign(pen, { strokeStyle: colour("warning"), lineWidth: 1 });
  pen.setLineDash([0.5 * rem(), 0.4 * rem()]);
  for (const limit of limits) pen.stroke(new Path2D(`M${left} ${y(limit)}h${width}`));
}

export function showCharts(roll) {
  const charts = roll?.charts ?? [];
  setList(byId("charts"), charts.map(({ name }) => name), panel);
  for (const chart of charts) {
    const shown = byId(`chart-${chart.name}`);
    const [range, isOutside] = figures(chart.name, roll.summary);
    shown.dataset.result = isOutside ? "warning" : "";
    setText(shown.querySelector("h2"), chart.title);
    setText(shown.querySelector("b"), range);
    shown.querySelector("canvas").ariaLabel = `${chart.title}: ${range}`;
    draw(shown.querySelector("canvas"), chart, roll.map);
  }
}
