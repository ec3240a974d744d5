// The row of large figures.

import { byId, setText, setTile } from "./dom.js";
import { count, duration, labelTotals, number, partsOf, per100, rollName, standing, sum, yieldOf } from "./format.js";

const LIMIT_ON_GAUGE = 2 / 3;

const byLabel = (totals) => totals.map(([label, total]) => `${number(total)} ${label}`).join(" · ");

export function showFigures(summary, state) {
  const items = sum(Object.values(summary?.items_by_label ?? {}));
  const parts = partsOf(summary);
  if (items && summary.grade.points == null) showShares(summary.items_by_label, items);
  else if (parts) showYield(parts, summary.expired);
  else showGrade(summary, state);
  if (!summary) {
    const titles = { defects: "Defects", length: "Length", uninspected: "Not inspected" };
    for (const [id, title] of Object.entries(titles)) setTile(id, { title, figure: "–" });
    return;
  }
  if (items && !summary.defects) {
    setTile("defects", { title: "Items", figure: number(items), note: byLabel(Object.entries(summary.items_by_label)) });
  } else {
    const uncounted = ["dismissed", "logged", "ignored"].map((kind) => [kind, summary[kind]]).filter(([, total]) => total);
    const note = byLabel([...uncounted, ...labelTotals(summary)]);
    setTile("defects", { title: "Defects", figure: number(summary.defects), note });
  }
  if (parts) {
    setTile("length", { title: "Parts", figure: number(parts.total) });
    showUninspected(summary, parts.uninspected, 0, "parts");
  } else if (summary.length_mm == null) {
    setTile("length", { title: "Frames", figure: number(summary.frames) });
    showUninspected(summary, summary.uninspected_frames, 0, "frames");
  } else {
    const width = summary.width?.mean_mm ?? summary.width_mm;
    const note = width ? `${number(width)} mm wide` : "";
    setTile("length", { title: "Length", figure: number(summary.length_mm / 1000, 1), unit: "m", note });
    showUninspected(summary, summary.uninspected_mm / 1000, 1, "m");
  }
}

/** What was measured, and the time of the gaps whose extent is unknown, as when the service was down. */
function showUninspected({ gaps, unmeasured_seconds }, amount, places, unit) {
  const tile = { title: "Not inspected", figure: number(amount, places), unit, note: count(gaps, "gap"), result: gaps ? "uninspected" : "" };
  if (unmeasured_seconds != null) {
    const time = duration(unmeasured_seconds);
    if (amount) Object.assign(tile, { figure: `>${tile.figure}`, note: `and ${time} unmeasured` });
    else Object.assign(tile, { figure: time.split(" ")[0], unit: time.split(" ")[1], note: unit === "parts" ? "parts not counted" : "length unknown" });
  }
  setTile("uninspected", tile);
}

/** Items have no four-point grade, so its place goes to the share of each label, the commonest first. */
function showShares(totals, items) {
  const [[label, share], ...others] = Object.entries(totals)
    .sort(([, a], [, b]) => b - a)
    .map(([name, total]) => [name, (100 * total) / items]);
  byId("grade").dataset.result = "shares";
  setText(byId("grade-unit"), "Share of items");
  setText(byId("grade-figure"), `${number(share, 1)}%`);
  setText(byId("grade-result"), label);
  setText(byId("grade-reason"), others.map(([name, part]) => `${number(part, 1)}% ${name}`).join(" · "));
  byId("grade-gauge").style.width = `${share}%`;
}

function showYield(parts, expired) {
  const counts = `${number(parts.good)} good · ${number(parts.defective)} defective`;
  byId("grade").dataset.result = "shares";
  setText(byId("grade-unit"), "Yield");
  setText(byId("grade-figure"), yieldOf(parts));
  setText(byId("grade-result"), "of parts");
  setText(byId("grade-reason"), expired ? `${counts} · some events have expired` : counts);
  byId("grade-gauge").style.width = `${parts.yield_percent}%`;
}

function gradeNote(summary, state) {
  if (!summary) return state?.catching_up == null ? "" : `Reading the journal: ${number(100 * state.catching_up)}%`;
  const { grade } = summary;
  if (grade.points == null) return grade.reason;
  const whose = state && summary.article && summary.article !== state.line.article ? ` of ${summary.article}` : "";
  const figures = `Limit${whose}: ${grade.limit} ${per100(grade)} · ${count(grade.points, "point")} in all`;
  if (summary.width?.outside_mm || summary.shade?.outside_frames) return `${grade.reason} · ${figures}`;
  return standing(summary).result === "incomplete" ? `${figures} · ${grade.reason}` : figures;
}

/** The grade of the roll that ended last, which stays in sight while the next one runs. */
export function showLastRoll(last) {
  const link = byId("last-roll");
  link.hidden = !last;
  if (!last) return;
  const { result, words } = standing(last.summary);
  const { grade } = last.summary;
  link.href = `#roll/${last.key}`;
  link.dataset.result = result;
  setText(link.querySelector("b"), rollName(last.summary));
  setText(link.querySelector(".badge"), words);
  const parts = partsOf(last.summary);
  const points = grade.points == null ? "" : `${number(grade.points_per_100, 1)} ${per100(grade)}`;
  setText(link.querySelector("small"), parts ? count(parts.total, "part") : points);
}

function showGrade(summary, state) {
  const grade = summary?.grade;
  const { result, words } = summary ? standing(summary) : { result: "ungraded", words: "" };
  const scored = grade?.points != null;
  byId("grade").dataset.result = result;
  setText(byId("grade-unit"), scored ? `Points per 100 square ${grade.unit}` : "Grade");
  setText(byId("grade-figure"), number(grade?.points_per_100, 1));
  setText(byId("grade-result"), words);
  setText(byId("grade-reason"), gradeNote(summary, state));
  const share = grade?.points ? Math.min(1, (LIMIT_ON_GAUGE * grade.points_per_100) / grade.limit) : 0;
  byId("grade-gauge").style.width = `${100 * share}%`;
}

export function showSpeed({ cameras, connected }) {
  const all = connected ? Object.values(cameras) : [];
  const rate = all.length ? sum(all.map((camera) => camera.frames_per_second)) : null;
  const speed = all.find((camera) => camera.speed_mm_per_second != null)?.speed_mm_per_second;
  if (speed == null) {
    setTile("speed", { title: "Rate", figure: number(rate, 1), unit: "frames/s" });
  } else {
    const note = `${number(rate, 1)} frames/s`;
    setTile("speed", { title: "Speed", figure: number(speed * 0.06), unit: "m/min", note });
  }
}
