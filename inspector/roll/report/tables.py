"""The complete reports, for programs and spreadsheets."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from math import isnan
from typing import Any

import numpy as np
from pydantic_core import to_json

from inspector.feed.messages import Record, moment
from inspector.roll.defects import COUNTED, DISMISSED, IGNORED, LOGGED, STANDING, DefectEntry
from inspector.roll.ledger import ItemEntry, Roll
from inspector.roll.readings import FIELDS, THIRDS, ReadingTable
from inspector.roll.summary import Assessment, assess

JSON_FORMAT = 1
BATCH = 2000  # rows turned into text at a time

Row = dict[str, Any]

BOX = ("x", "y", "width", "height")
PLACE = ("across_mm", "along_mm", "width_mm", "length_mm")
SHADES = tuple(f"{third}_{axis}" for third in THIRDS for axis in ("dl", "da", "db"))
COLUMNS = (
    *("kind", "roll", "id", "label", "review", "points", *PLACE, "camera", "time", "frame", "media_time", "source"),
    *(*BOX, "score", "confidence", "count", "article", "grade", "points_per_100", "unit", "limit", "graded_length_mm"),
    *("note", "graded_width_mm", "pass_number", "uninspected_mm", "unmeasured_seconds", "sensitivity"),
    *("yield_percent", "defects", "model", "marked"),
    *("last_frame", "span_mm", *SHADES, "state", "value"),
)
BYTE_ORDER_MARK = "\ufeff"  # without it, Excel takes UTF-8 for the local code page
_DEFECT_KINDS = {"defect": COUNTED, "dismissed": DISMISSED, "logged": LOGGED, "ignored": IGNORED}
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def defect_row(entry: DefectEntry, points: int | None) -> Row:
    return {
        "id": entry.id,
        "label": entry.given_label or entry.label,
        "review": entry.decision,
        "points": points if entry.place else None,
        **dict(zip(PLACE, entry.place or (None,) * 4, strict=True)),
        "camera": entry.camera,
        "time": entry.time,
        "frame": entry.frame,
        "media_time": entry.media_time,
        "source": entry.source,
        **dict(zip(BOX, entry.box, strict=True)),
        "score": entry.score,
        "sensitivity": entry.sensitivity,
        "marked": entry.marked,
    }


def json_report(rolls: Sequence[Roll]) -> Iterator[str]:
    """One document, written in pieces so that a long roll needs no second copy in memory."""
    yield f'{{"format":{JSON_FORMAT},"rolls":['
    for index, roll in enumerate(rolls):
        assessment = assess(roll)
        yield f'{"," if index else ""}{{"summary":{assessment.summary.model_dump_json()}'
        for kind, rows in _sections(roll, assessment).items():
            yield f',\n"{kind if kind.endswith("ed") else kind.replace(" ", "_") + "s"}":['
            separator = ""
            while batch := list(islice(rows, BATCH)):
                yield separator + to_json(batch).decode()[1:-1]
                separator = ",\n"
            yield "]"
        yield "}"
    yield "]}\n"


def csv_report(rolls: Sequence[Roll]) -> Iterator[str]:
    """One table, whose `kind` column tells its rows apart."""
    text = io.StringIO()
    table = csv.writer(text)
    text.write(BYTE_ORDER_MARK)
    table.writerow(COLUMNS)
    blank = dict.fromkeys(COLUMNS)
    for roll in rolls:
        assessment = assess(roll)
        for kind, rows in ({"roll": _roll_row(assessment)} | _totals(assessment) | _sections(roll, assessment)).items():
            start = blank | {"kind": kind, "roll": roll.id}
            while batch := list(islice(rows, BATCH)):
                table.writerows(_cells(start | row) for row in batch)
                yield text.getvalue()
                text.seek(0)
                text.truncate()
    yield text.getvalue()


def as_cell(value: object) -> object:
    """A spreadsheet shows text that starts with an apostrophe, and would run text that starts like a formula."""
    return f"'{value}" if type(value) is str and value.lstrip(" ").startswith(FORMULA_STARTS) else value


def _cells(row: Row) -> list[object]:
    if row["time"]:
        row["time"] = row["time"].astimezone().isoformat()
    row["defects"] = " ".join(row["defects"] or ())
    return list(map(as_cell, islice(row.values(), len(COLUMNS))))


def _sections(roll: Roll, assessment: Assessment) -> dict[str, Iterator[Row]]:
    scores = [None] * len(assessment.points) if assessment.summary.is_parts else assessment.points.tolist()

    def defects(standing: int) -> Iterator[Row]:
        rows = np.flatnonzero(roll.defects.columns[STANDING] == standing).tolist()
        return (defect_row(roll.defects.entries[row], scores[row]) for row in rows)

    return {
        **{kind: defects(standing) for kind, standing in _DEFECT_KINDS.items()},
        "gap": (
            gap.model_dump(include={"camera", "source", "count", "along_mm", "length_mm", "until"})
            | {"time": gap.since, "frame": gap.first_frame, "note": gap.reason}
            for gap in roll.gaps
        ),
        "alarm": (
            alarm.model_dump(include={"camera", "time", "across_mm", "pitch_mm", "roller", "defects"})
            | alarm.model_dump(include={"state", "along_mm", "length_mm"})
            | {"label": alarm.kind, "note": alarm.text}
            for alarm in roll.alarms
        ),
        "reading": _reading_rows(roll.graded_readings),
        "item": map(_item_row, roll.items),
        "defective part": (part._asdict() for part in roll.parts.defective(roll.defects)),
    }


def _reading_rows(readings: ReadingTable) -> Iterator[Row]:
    fields, shades = readings.columns()
    numbers = np.column_stack([fields.T, shades.reshape(-1, len(SHADES))])
    for values, (camera, time, outside) in zip(numbers.tolist(), readings.notes, strict=True):
        row: Row = {name: None if isnan(value) else value for name, value in zip(FIELDS + SHADES, values, strict=True)}
        frames = {name: int(row[name]) for name in ("frame", "last_frame")}
        yield row | frames | {"camera": camera, "time": moment(time), "note": " ".join(outside) or None}


def _item_row(item: ItemEntry) -> Row:
    row = item._asdict()
    row.update(zip(BOX, row.pop("box"), strict=True))
    return row


def _roll_row(assessment: Assessment) -> Iterator[Row]:
    summary, grade = assessment.summary, assessment.summary.grade
    yield (
        summary.model_dump(include={"article", "source", "across_mm", "width_mm", "length_mm"})
        | summary.model_dump(include={"pass_number", "uninspected_mm", "unmeasured_seconds"})
        | grade.model_dump(include={"points", "points_per_100", "unit", "limit", "graded_length_mm"})
        | {"time": summary.started, "count": summary.defects, "grade": grade.result, "graded_width_mm": grade.width_mm}
        | {"yield_percent": summary.parts and summary.parts.yield_percent}
        | {"note": grade.reason + (" Some of its events have expired." if summary.expired else "")}
    )


def _figure_rows(totals: Record | None) -> Iterator[Row]:
    figures = totals.model_dump() if totals else {}
    figures |= zip(("least_allowed_mm", "greatest_allowed_mm"), figures.pop("limits_mm", None) or (), strict=False)
    return ({"label": name, "value": value} for name, value in figures.items())


def _totals(assessment: Assessment) -> dict[str, Iterator[Row]]:
    totals = {"label total": assessment.summary.defects_by_label, "item total": assessment.summary.items_by_label}
    if parts := assessment.summary.parts:
        totals["part total"] = parts.model_dump(include={"good", "defective", "uninspected"})
    recipes = (recipe.model_dump() | {"note": recipe.model_name} for recipe in assessment.summary.recipes)
    measures = {
        "width total": _figure_rows(assessment.summary.width),
        "shade total": _figure_rows(assessment.summary.shade),
    }
    return (
        {"recipe": recipes}
        | measures
        | {
            kind: iter([{"label": label, "count": count} for label, count in counts.items()])
            for kind, counts in totals.items()
        }
    )
