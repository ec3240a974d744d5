"""Totals and grades a roll."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from inspector.feed.messages import CameraStatus, Event, Gap, Interval, RollEvent
from inspector.pipeline.gaps import TOUCHING_MM
from inspector.roll.defects import ALONG, COUNTED, DISMISSED, IGNORED, LABEL, LOGGED, STANDING
from inspector.roll.grading import Grade, Result
from inspector.roll.intervals import total, union
from inspector.roll.ledger import CameraView, Ledger, Roll
from inspector.roll.points import Counts, score
from inspector.roll.readings import ReadingTable
from inspector.roll.totals import ShadeTotals, Summary, WidthTotals, tolerance_note

# Of a length, and in millimetres: by how much cameras may differ while a roll runs, and under grading method 1.
ROUGH_TOLERANCE = 0.01
ROUGH_TOLERANCE_MM = 1000.0
UNMEASURED_WIDTH_MM = 3000.0  # of a roll's length, and its ROUGH_TOLERANCE: two cameras may fail to pair at each end


@dataclass(frozen=True)
class Assessment:
    summary: Summary
    points: Counts  # for each row of the roll's defects, before the cap on a yard
    uninspected_spans: list[Interval]  # the stretches that were not inspected, in millimetres


class _Area(NamedTuple):
    length: float
    uninspected: float
    graded_length: float
    width: float
    strips: float  # the width that lies between the cameras


def assess(roll: Roll, live: Mapping[str, CameraStatus] | None = None) -> Assessment:
    """Total and grade a roll. `live` gives the web's position while the roll is still running."""
    by_camera = views_so_far(roll, live)
    views = list(by_camera.values())
    length = max((view.length_mm for view in views if view.length_mm is not None), default=None)
    spans = union((view.across_mm or 0.0, (view.across_mm or 0.0) + view.width_mm) for view in views if view.width_mm)
    edges = (spans[0][0], spans[-1][1]) if spans else None
    own_spans = [_uninspected_spans(roll, camera, view, views) for camera, view in by_camera.items()]
    missed = union(span for spans_of_camera in own_spans for span in spans_of_camera)
    uninspected = min(total(missed), length or 0.0)
    points, capped = score(roll.defects, roll.rules, edges, roll.method)

    columns = roll.defects.columns
    counted = columns[STANDING] == COUNTED
    by_label = np.bincount(columns[LABEL][counted].astype(int), minlength=len(roll.defects.labels))
    labels = sorted(zip(roll.defects.labels, by_label.tolist(), strict=True), key=lambda pair: -pair[1])
    width = roll.rules.width_mm or total(spans)
    unplaced = bool((counted & np.isnan(columns[ALONG])).any())
    area = None
    if length is not None and not unplaced:
        apart = (later[0] - earlier[1] for earlier, later in pairwise(spans))
        strips = sum(strip for strip in apart if strip > TOUCHING_MM and roll.method > 1)
        area = _Area(length, uninspected, _graded_length(length, views, own_spans), width, strips)
    readings = roll.graded_readings
    own_width, shade = readings.totals()
    summary = Summary(
        roll=roll.id,
        pass_number=roll.pass_number,
        article=roll.article,
        source=roll.source,
        started=roll.started,
        ended=roll.ended,
        cameras=tuple(camera for camera in roll.views if camera),
        frames=sum(view.frames or 0 for view in views) or None,
        length_mm=length,
        across_mm=edges[0] if edges else None,
        width_mm=edges[1] - edges[0] if edges else None,
        defects=int(counted.sum()),
        dismissed=int((columns[STANDING] == DISMISSED).sum()),
        logged=int((columns[STANDING] == LOGGED).sum()),
        ignored=int((columns[STANDING] == IGNORED).sum()),
        defects_by_label={label: count for label, count in labels if count},
        items_by_label=dict(roll.item_totals.most_common()),
        parts=roll.parts.counts(roll.defects),
        gaps=len(roll.gaps),
        uninspected_frames=sum(gap.count or 0 for gap in roll.gaps),
        uninspected_mm=None if length is None else uninspected,
        unmeasured_seconds=_unmeasured_seconds(roll.gaps, in_mm=length is not None),
        alarms=sum(alarm.state == "raised" for alarm in roll.alarms),
        grade=_with_tolerances(_grade(roll, views, capped, area), readings, own_width, shade),
        rules=roll.rules,
        expired=roll.expired,
        method=roll.method,
        recipes=tuple(roll.recipes),
        width=own_width,
        shade=shade,
    )
    if roll.expired and roll.closing:
        summary = roll.closing.model_copy(update={"expired": True, "pass_number": roll.pass_number})
    return Assessment(summary, points, missed)


def closing_events(roll_id: str, events: Iterable[Event]) -> list[RollEvent]:
    """A `graded` event for each pass that has ended and has none, or `regraded` if reviews have changed its summary.

    The summary outlives the events that it sums up.
    """
    closing = []
    for roll in Ledger(events, items_kept=0).rolls:
        if roll.id != roll_id or not roll.ended or (roll.closing and (roll.expired or not roll.defects.reviewed)):
            continue
        if (summary := assess(roll).summary) != roll.closing:
            event = RollEvent(
                camera=None,
                time=roll.ended,
                roll=roll_id,
                state="regraded" if roll.closing else "graded",
                article=roll.article,
                summary=summary.model_dump(mode="json"),
            )
            closing.append(event)
    return closing


def views_so_far(roll: Roll, live: Mapping[str, CameraStatus] | None) -> dict[str | None, CameraView]:
    """Each camera's view of the roll, as far as the web has come."""
    views = dict(roll.views)
    for camera, status in (live or {}).items():
        if (view := views.get(camera)) and not view.ended and status.roll in (roll.id, None):
            length = None if status.position_mm is None else status.position_mm - view.along_mm
            gap = None if view.last_gap is None else roll.gaps[view.last_gap]
            if length is not None and gap and gap.along_mm is not None and gap.length_mm:
                length = max(length, gap.along_mm + gap.length_mm - view.along_mm)  # it may be newer than the status
            views[camera] = replace(
                view, length_mm=length, across_mm=status.across_mm, width_mm=status.width_mm, frames=status.roll_frames
            )
    return views


def _unmeasured_seconds(gaps: list[Gap], *, in_mm: bool) -> float | None:
    unmeasured = [gap for gap in gaps if (gap.length_mm if in_mm else gap.count) is None]
    times = union((gap.since.timestamp(), gap.until.timestamp()) for gap in unmeasured)
    return round(total(times), 3) if unmeasured else None


def _uninspected_spans(roll: Roll, camera: str | None, view: CameraView, views: list[CameraView]) -> list[Interval]:
    """The stretches that one camera did not inspect."""
    gaps = (gap for gap in roll.gaps if gap.camera in (camera, None))
    spans = [(gap.along_mm, gap.along_mm + gap.length_mm) for gap in gaps if gap.along_mm is not None and gap.length_mm]
    for other in views:
        if view.length_mm is None or other.length_mm is None:
            continue
        tolerance = (view.tolerance_mm or 0.0) + (other.tolerance_mm or 0.0)
        if roll.method == 1 or not roll.ended:
            tolerance = max(ROUGH_TOLERANCE_MM, ROUGH_TOLERANCE * other.length_mm)
        if other.length_mm - view.length_mm > tolerance:
            spans.append((view.along_mm + view.length_mm, view.along_mm + other.length_mm))
    return union(spans)


def _graded_length(length: float, views: list[CameraView], missed: list[list[Interval]]) -> float:
    """Where only some cameras saw a stretch, their defects count, and so does their share of its width."""
    widths = [view.width_mm or 0.0 for view in views]
    return length - float(np.average(list(map(total, missed)), weights=widths if any(widths) else None))


def _grade(roll: Roll, views: list[CameraView], points: int, area: _Area | None) -> Grade:
    rules = roll.rules

    def ungraded(reason: str) -> Grade:
        return Grade(result="ungraded", reason=reason, unit=rules.unit, limit=rules.limit)

    if roll.id is None:
        return ungraded("This material ran outside any roll.")
    if roll.expired:
        return ungraded("Some of the roll's events expired before it was graded.")
    if area is None and roll.method > 1 and (unmeasured := next((gap for gap in roll.gaps if gap.count == 0), None)):
        reason = f"No length is known in millimetres, and not all was inspected: {unmeasured.reason}."
        return Grade(result="incomplete", reason=reason, unit=rules.unit, limit=rules.limit)
    if area is None and roll.parts.verdicts:
        return ungraded("No length is known in millimetres: each frame is counted as a part, and scores no points.")
    if area is None:
        return ungraded("No length is known in millimetres. Points need a resolution and a moving web.")
    _, uninspected, graded_length, width, strips = area
    if graded_length < 1 or not width:
        return ungraded("No material has been inspected.")

    figure = rules.per_100(points, graded_length, width)
    doubt = _doubt(roll, views, area)
    result: Result
    if round(figure, 9) > rules.limit:
        result, reason = "fail", "Over the limit." if roll.ended else "Over the limit so far."
    elif doubt:
        result, reason = "incomplete", doubt
    elif strips:
        result, reason = "pass", f"Within the limit; the rules allow the {strips:,.1f} mm between cameras."
    elif uninspected:
        result, reason = "pass", f"Within the limit; the rules allow the {uninspected / 1000:,.2f} m not inspected."
    else:
        result, reason = "pass", "Within the limit, and inspected from end to end."
    return Grade(
        result=result,
        reason=reason,
        unit=rules.unit,
        limit=rules.limit,
        points=points,
        points_per_100=figure,
        graded_length_mm=graded_length,
        width_mm=width,
    )


def _with_tolerances(
    grade: Grade, readings: ReadingTable, width: WidthTotals | None, shade: ShadeTotals | None
) -> Grade:
    """The grade by points, made stricter by the tolerances that the article gives. The others only add their note."""
    result, reason, note = grade.result, grade.reason, tolerance_note(width, shade)
    if readings.failed and result in ("pass", "incomplete"):
        return grade.model_copy(update={"result": "fail", "reason": f"{note} The points are within the limit."})
    limits, length = readings.limits, grade.graded_length_mm or 0.0
    unmeasured = length - (width.measured_mm if width else 0.0)
    is_unknown = width is None or unmeasured > UNMEASURED_WIDTH_MM + ROUGH_TOLERANCE * length
    if result == "pass" and limits and "width" in limits.failing and is_unknown:
        result = "incomplete"
        reason = (
            f"Within the limit, but the width is unknown on {unmeasured / 1000:,.1f} m: it needs both edges in view."
        )
    return grade.model_copy(update={"result": result, "reason": f"{reason} {note}".rstrip()})


def _doubt(roll: Roll, views: list[CameraView], area: _Area) -> str | None:
    """Why a roll within the limit cannot be called passed."""
    spare = roll.rules.uninspected_percent / 100 - area.uninspected / area.length
    if spare < 0:
        return f"Within the limit where inspected, but {area.uninspected / 1000:,.2f} m was not."
    if area.strips / (area.width + area.strips) > spare:
        return f"Within the limit where inspected, but no camera saw {area.strips:,.1f} mm of the width between them."
    if any(gap.length_mm is None or gap.along_mm is None for gap in roll.gaps):
        return "Within the limit where inspected, but a stretch of unknown length was not."
    if not roll.ended:
        return "Within the limit so far."
    if any(view.length_mm is None or not view.width_mm for view in views):
        return "Within the limit where inspected, but a camera measured no material."
    return None
