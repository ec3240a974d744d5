"""A roll as the page asks for it. Each answer has a bounded size, however many defects the roll has."""

from typing import Any

import numpy as np

from inspector.feed.messages import Alarm, CameraEvent, Gap
from inspector.roll.charts import draw_charts
from inspector.roll.defects import LOGGED, UNLABELLED
from inspector.roll.ledger import Roll
from inspector.roll.mapping import draw_map
from inspector.roll.report.tables import defect_row
from inspector.roll.summary import Assessment

CROPS = 12
NOTICES = 20


def roll_view(
    roll: Roll, assessment: Assessment, length: float | None, end: float | None, before: int | None
) -> dict[str, Any]:
    """`length` and `end` zoom the map, and `before` turns the crops back to the rows before it."""
    drawn = draw_map(roll, assessment, length, end)
    rows = drawn.rows if before is None else drawn.rows[: np.searchsorted(drawn.rows, before)]
    return {
        "key": roll.first_seq,
        "summary": assessment.summary,
        "map": vars(drawn) | {"rows": None, "marks": [mark._asdict() for mark in drawn.marks]},
        "charts": draw_charts(roll.graded_readings, drawn.along, drawn.unit),
        "defects": [defect_view(roll, assessment, row) for row in reversed(rows[-CROPS:].tolist())],
        "older": len(rows) > CROPS,
        "items": [item._asdict() for item in reversed(roll.items)],
        "labels": [label for label in roll.defects.labels if label != UNLABELLED],
        "notices": [*map(notice, roll.alarms[-NOTICES:]), *map(notice, roll.gaps[-NOTICES:])],
    }


def defect_view(roll: Roll, assessment: Assessment, row: int) -> dict[str, Any]:
    points = None if assessment.summary.is_parts else int(assessment.points[row])
    entry = roll.defects.entries[row]
    return defect_row(entry, points) | {"row": row, "logged": entry.standing == LOGGED}


def notice(event: Alarm | CameraEvent | Gap) -> dict[str, Any]:
    match event:
        case Alarm():
            return {"kind": event.kind, "time": event.time, "text": event.text, "ended": event.state == "ended"}
        case CameraEvent():
            return {"kind": "camera", "time": event.time, "text": f"{event.camera} was lost: {event.reason}"}
    if event.along_mm is not None and event.length_mm is not None:
        extent = f"{event.length_mm / 1000:,.2f} m at {event.along_mm / 1000:,.1f} m"
    elif event.count is not None:
        extent = f"{event.count:,} frame{'' if event.count == 1 else 's'}"
    else:
        extent = f"{(event.until - event.since).total_seconds():,.0f} s"
    return {"kind": "gap", "time": event.since, "text": f"{extent}, {event.camera}: {event.reason}"}
