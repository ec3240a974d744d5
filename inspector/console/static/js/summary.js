// The summary of a shift or a week. It is read when asked for, since that can take seconds.

import { get } from "./api.js";
import { byId, element, onSubmit, setText } from "./dom.js";

const form = byId("summary-period");
const presets = form.querySelectorAll("[data-since]");
let query = { since: presets[0].dataset.since };
let asked = 0;

function bar(share) {
  if (share == null) return "";
  const filled = element("i");
  filled.style.width = `${100 * share}%`;
  return element("div", { class: "gauge" }, filled);
}

function table({ title, headings, rows, text_columns, bar_heading }) {
  const cells = (tag, texts, last) => [
    ...texts.map((text, index) => element(tag, { class: index < text_columns ? "name" : "number" }, text)),
    ...(bar_heading == null ? [] : [element(tag, { class: "share" }, last)]),
  ];
  const head = element("thead", {}, element("tr", {}, ...cells("th", headings, bar_heading)));
  const body = element("tbody", {}, ...rows.map(([texts, share]) => element("tr", {}, ...cells("td", texts, bar(share)))));
  return element("div", { class: headings.length < 5 ? "table narrow" : "table" }, element("h4", {}, title), element("table", {}, head, body));
}

const tile = ([name, value]) => element("div", { class: "tile" }, element("h2", {}, name), element("p", {}, element("b", {}, value)));
const section = ({ title, tables }) => element("section", { class: "panel" }, element("h3", {}, title), ...tables.map(table));

function show({ sheet, period }) {
  const link = (ending, attributes) =>
    element("a", { href: `api/summary.${ending}?${new URLSearchParams(period)}`, ...attributes }, ending.toUpperCase());
  setText(byId("summary-status"), `${sheet.since} to ${sheet.until}`);
  byId("summary-reports").replaceChildren(link("html", { target: "_blank" }), link("csv", { download: "" }));
  byId("summary").replaceChildren(
    ...sheet.notes.map((note) => element("p", { class: "caution" }, note)),
    element("section", { class: "figures" }, ...sheet.figures.map(tile)),
    ...sheet.sections.map(section),
  );
}

export async function updateSummary() {
  const own = ++asked;
  for (const preset of presets) preset.ariaPressed = preset.dataset.since === query.since;
  for (const id of ["summary", "summary-reports", "summary-error"]) byId(id).replaceChildren();
  setText(byId("summary-status"), "Reading the journal…");
  try {
    const answer = await get("summary", query, { slow: true });
    if (own === asked) show(answer);
  } catch (error) {
    if (own !== asked) return;
    setText(byId("summary-status"), "");
    setText(byId("summary-error"), error.status ? error.message : "The console did not answer.");
  }
}

function choose(since, until) {
  query = { since, until: until || null };
  updateSummary();
}

for (const preset of presets) preset.onclick = () => choose(preset.dataset.since, preset.dataset.until);
onSubmit(form.id, () => choose(byId("summary-since").value, byId("summary-until").value));
