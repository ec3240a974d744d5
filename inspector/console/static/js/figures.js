// The row of large figures.

import { byId, setText, setTile } from "./dom.js";
import { count, labelTotals, number, standing, sum } from "./format.js";

const LIMIT_ON_GAUGE = 2 / 3;

const byLabel = (totals) => totals.map(([label, total]) => `${number(total)} ${label}`).join(" · ");

/** `catchingUp` is the share of the journal that a console which has just started has read. */
export function showFigures(summary, catchingUp) {
  showGrade(summary);
  if (!summary) {
    if (catchingUp != null) setText(byId("grade-reason"), `Reading the journal: ${number(100 * catchingUp)}%`);
    const titles = { defects: "Defects", length: "Length", uninspected: "Not inspected" };
    for (const [id, title] of Object.entries(titles)) setTile(id, { title, figure: "–" });
    return;
  }
  const items = sum(Object.values(summary.items_by_label));
  if (items && !summary.defects) {
    setTile("defects", { title: "Items", figure: number(items), note: byLabel(Object.entries(summary.items_by_label)) });
  } else {
    const note = byLabel([...(summary.dismissed ? [["dismissed", summary.dismissed]] : []), ...labelTotals(summary)]);
    setTile("defects", { title: "Defects", figure: number(summary.defects), note });
  }
  const gaps = { title: "Not inspected", note: count(summary.gaps, "gap"), result: summary.gaps ? "uninspected" : "" };
  if (summary.length_mm == null) {
    setTile("length", { title: "Frames", figure: number(summary.frames) });
    setTile("uninspected", { ...gaps, figure: number(summary.uninspected_frames), unit: "frames" });
  } else {
    const note = summary.width_mm ? `${number(summary.width_mm)} mm wide` : "";
    setTile("length", { title: "Length", figure: number(summary.length_mm / 1000, 1), unit: "m", note });
    setTile("uninspected", { ...gaps, figure: number(summary.uninspected_mm / 1000, 1), unit: "m" });
  }
}

function showGrade(summary) {
  const grade = summary?.grade;
  const { result, words } = summary ? standing(summary) : { result: "ungraded", words: "" };
  const scored = grade?.points != null;
  byId("grade").dataset.result = result;
  setText(byId("grade-unit"), scored ? `Points per 100 square ${grade.unit}` : "Grade");
  setText(byId("grade-figure"), number(grade?.points_per_100, 1));
  setText(byId("grade-result"), words);
  const figures = scored ? [count(grade.points, "point"), `limit ${grade.limit}`] : [];
  const unexplained = result === "ungraded" || result === "incomplete";
  setText(byId("grade-reason"), [...figures, ...(unexplained && grade ? [grade.reason] : [])].join(" · "));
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
