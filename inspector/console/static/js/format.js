// Numbers, times and grades in words.

// Making a format takes far longer than using one.
const NUMBERS = [0, 1, 2].map((places) => new Intl.NumberFormat("en", { minimumFractionDigits: places, maximumFractionDigits: places }));
const TIME = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DATE = new Intl.DateTimeFormat("sv"); // year, month, day
const ZONE = new Intl.DateTimeFormat("en", { timeZoneName: "shortOffset" });

export const number = (value, places = 0) => (value == null ? "–" : NUMBERS[places].format(value));
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const metres = (mm, places = 1) => (mm == null ? "–" : `${number(mm / 1000, places)} m`);
export const alongLabel = (unit) => (value) => (unit === "mm" ? `${value / 1000} m` : `frame ${value}`);
export const timeOfDay = (time) => TIME.format(new Date(time));
const zoneAt = (time) => ZONE.formatToParts(new Date(time)).find(({ type }) => type === "timeZoneName").value.replace("GMT", "UTC");
/** With the panel's zone, since reports are in that of the console's computer. */
export const dateAndTime = (time) => `${DATE.format(new Date(time))} ${timeOfDay(time)} ${zoneAt(time)}`;
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const rollName = ({ roll, pass_number }) => (roll ?? "Outside any roll") + (pass_number > 1 ? ` (pass ${pass_number})` : "");
export const per100 = ({ unit }) => `per 100 ${unit === "yards" ? "yd²" : "m²"}`;

/** A roll's counts of parts, if they take the place of metres and points. */
export const partsOf = (summary) => (summary?.length_mm == null && summary?.grade.result === "ungraded" ? summary.parts : null);
export const yieldOf = (parts) => `${parts.yield_percent}%`;

export function duration(seconds) {
  if (seconds < 100) return `${Math.max(Math.round(seconds), 1)} s`;
  return seconds < 6000 ? `${number(seconds / 60)} min` : `${number(seconds / 3600, 1)} h`;
}

/** Defects by label; nothing if no classifier or operator has named any. */
export function labelTotals(summary) {
  const totals = Object.entries(summary.defects_by_label);
  return totals.every(([label]) => label === "defect") ? [] : totals;
}

export function longerSide({ width, height, width_mm, length_mm }) {
  return width_mm == null ? `${Math.max(width, height)} px` : `${number(Math.max(width_mm, length_mm))} mm`;
}

export function size(defect) {
  if (defect.width_mm == null) return `${defect.width} × ${defect.height} px`;
  return `${number(defect.width_mm)} × ${number(defect.length_mm)} mm`;
}

/** The grade's badge. A roll that is still running has not passed, and has nothing wrong with it either. */
export function standing(summary) {
  const { grade, ended, gaps } = summary;
  if (partsOf(summary)) return { result: "ungraded", words: `${yieldOf(summary.parts)} yield` };
  if (grade.result === "ungraded") return { result: "ungraded", words: "not graded" };
  if (!ended && grade.result === "fail") {
    return { result: "fail", words: grade.points_per_100 > grade.limit ? "over limit" : "out of tolerance" };
  }
  if (!ended && !gaps) return { result: "running", words: "within limit" };
  return { result: grade.result, words: grade.result };
}
