// The list of rolls, and the facts of the one that was opened from it.

import { get, refresh } from "./api.js";
import { byId, element, setFacts, setList, setText } from "./dom.js";
import { count, dateAndTime, labelTotals, metres, number, partsOf, per100, rollName, standing } from "./format.js";

export function reportLinks(key) {
  const link = (ending, attributes) => element("a", { href: `api/rolls/${key}/report.${ending}`, ...attributes }, ending.toUpperCase());
  return element("span", { class: "links" }, link("html", { target: "_blank" }), link("csv", { download: "" }), link("json", { download: "" }));
}

function row({ key, summary }) {
  const { result, words } = standing(summary);
  const cell = (kind, ...content) => element("td", { class: kind }, ...content);
  const { grade } = summary;
  return element(
    "tr",
    {},
    cell("name", element("a", { href: `#roll/${key}` }, rollName(summary))),
    cell("name", summary.article ?? "–"),
    cell("time", dateAndTime(summary.started)),
    cell("number", partsOf(summary) ? count(summary.parts.total, "part") : metres(summary.length_mm)),
    cell("number wide-only", number(summary.defects)),
    cell("number wide-only", number(summary.gaps)),
    cell("number", partsOf(summary) ? "" : number(grade.points_per_100, 1), element("small", {}, grade.points == null ? "" : per100(grade))),
    cell("", element("span", { class: "badge", "data-result": result }, words)),
    cell("", reportLinks(key)),
  );
}

export async function updateRolls() {
  const { rolls, more, complete, reviewed } = await get("rolls", { search: byId("rolls-search").value });
  setList(byId("rolls"), rolls, row);
  const onlyParts = rolls.length && rolls.every(({ summary }) => partsOf(summary));
  setText(byId("rolls-length"), onlyParts ? "Parts" : "Length");
  setText(byId("rolls-points"), onlyParts ? "" : "Points");
  byId("export").hidden = !reviewed;
  setText(byId("export"), `Export ${count(reviewed, "review")}`);
  const note = more ? "Search to find older rolls." : rolls.length ? "" : "No rolls";
  setText(byId("rolls-note"), complete ? note : "Waiting for the journal…");
}

export function showRollFacts(roll, absence = "Reading the journal…") {
  const summary = roll?.summary;
  setText(byId("roll-name"), summary ? rollName(summary) : absence);
  setList(byId("roll-reports"), roll ? [roll.key] : [], reportLinks);
  if (!summary) return setFacts(byId("roll-facts"), []);
  const totals = [...labelTotals(summary), ...Object.entries(summary.items_by_label)];
  setFacts(byId("roll-facts"), [
    ["Article", summary.article],
    ["Started", dateAndTime(summary.started)],
    ["Ended", summary.ended ? dateAndTime(summary.ended) : "not ended"],
    ["Cameras", summary.cameras.join(", ")],
    ["Grade", partsOf(summary) ? null : summary.grade.reason],
    ["Journal", summary.expired ? "Some of its events have expired, so the map is not complete, and further reviews do not count." : null],
    ...totals.map(([label, total]) => [label, number(total)]),
  ]);
}

byId("rolls-search").oninput = refresh;
