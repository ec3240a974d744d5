"""From the width and shade of each frame to a camera's `reading` events and their alarms."""

from math import dist, floor
from statistics import fmean
from typing import Any

from inspector.feed.messages import Interval, Limits, Quantity, Shade
from inspector.pipeline.verdict import Verdict
from inspector.tracking.coverage import Coverage
from inspector.tracking.edge_pairs import EdgePairs, LoneEdge
from inspector.tracking.events import EventBuilder
from inspector.tracking.odometer import Odometer
from inspector.tracking.steps import Lab, Sample, Step
from inspector.tracking.tolerance_alarms import ToleranceAlarm, shade_faults, width_faults

STEP_MM = 1000.0
STEP_FRAMES = 5  # where frames have no place in millimetres
MOST_SAMPLES = 500  # of one step; a web that creeps gives more, which add nothing to the median
SAME_SHADE, SAME_WIDTH_MM = 0.5, 1.0  # steps that lie this near the first of a reading join it
# A reading holds at most these steps, and this share of those so far: so a chart of the whole roll never lags visibly.
MOST_STEPS, MOST_SHARE = 25, 0.02


class ReadingMaker:
    """Judges each step, and joins steps that agree into one reading, so that even material costs the journal little."""

    def __init__(
        self,
        odometer: Odometer,
        coverage: Coverage,
        builder: EventBuilder,
        camera: str,
        pairs: EdgePairs | None,
    ) -> None:
        self._odometer, self._coverage, self._builder = odometer, coverage, builder
        self._camera, self._pairs = camera, pairs
        self._samples: list[Sample] = []  # of the step in hand
        self._metre: int | None = None  # of that step
        self._setup: tuple[Limits, bool] | None = None  # its limits, and whether it is in colour
        self._unpaired: tuple[Step, LoneEdge] | None = None  # a step that waits for another camera's edge
        self._steps: list[Step] = []  # of the reading in hand
        self._outside: tuple[Quantity, ...] = ()
        self._start_again()

    def observe(self, verdict: Verdict, new: Interval) -> None:
        """Take the next frame. `new` is the stretch of the material, in pixels, that no earlier frame showed."""
        if (measured := verdict.measured) is None:
            return
        is_web = self._odometer.is_web and self._coverage.measured
        if is_web and new[1] <= new[0]:  # the web stands, or runs backwards
            return
        start, length = self._coverage.scale.along(*new) if is_web else (None, None)
        along = None if start is None or length is None else (start, round(start + length, 2))
        metre = floor(sum(along) / 2 / STEP_MM) if along else None
        if self._samples and (metre != self._metre or (measured.limits, measured.colour) != self._setup):
            self._end_step()
        self._metre, self._setup = metre, (measured.limits, measured.colour)
        sideways = self._odometer.heading.axis == 0
        edges = self._edges_mm(verdict, measured.edges, sideways) if along and any(measured.edges) else (None, None)
        if len(self._samples) == MOST_SAMPLES:
            self._samples.pop()
        thirds = measured.shade[3:] if sideways else measured.shade[:3]
        self._samples.append(Sample(verdict.frame, verdict.time, along, edges, thirds))
        if metre is None and len(self._samples) == STEP_FRAMES:
            self._end_step()

    def start_roll(self) -> None:
        if self._pairs:
            self._pairs.start_roll(self._camera)

    def end_roll(self) -> None:
        self._end_step()
        self._judge_unpaired()
        self._end_reading()
        self._start_again()

    def _start_again(self) -> None:
        self._shade_alarm, self._width_alarm, self._count = ToleranceAlarm("shade"), ToleranceAlarm("width"), 0

    def _edges_mm(
        self, verdict: Verdict, edges: tuple[float | None, ...], sideways: bool
    ) -> tuple[float | None, float | None]:
        def across(place: float | None) -> float | None:
            if place is None:
                return None
            point = (verdict.width / 2, place) if sideways else (place, verdict.height / 2)
            place = self._odometer.geometry.straight(*point)[sideways]
            return self._coverage.scale.across(place, place)[0]

        return across(edges[2 * sideways]), across(edges[2 * sideways + 1])

    def _end_step(self) -> None:
        if not (self._samples and self._setup):
            return
        step, self._samples = Step.of(self._samples, *self._setup), []
        self._judge_unpaired()
        if self._pairs and (edge := self._lone_edge(step)):
            self._pairs.offer(edge)
            self._unpaired = step, edge
        else:
            self._judge(step, self._width_alarm)

    def _lone_edge(self, step: Step) -> LoneEdge | None:
        edges, (across, span) = [edge for edge in step.edges_mm if edge is not None], self._coverage.material_mm
        if len(edges) != 1 or across is None or span is None or self._metre is None:
            return None
        is_left = step.edges_mm[0] is not None
        return LoneEdge(self._camera, (self._builder.roll, self._metre), is_left, edges[0], across + span / 2)

    def _judge_unpaired(self) -> None:
        if self._pairs and self._unpaired:
            (step, edge), self._unpaired = self._unpaired, None
            step.width_mm = self._pairs.width(edge)
            self._judge(step, self._pairs.alarm)

    def _judge(self, step: Step, width_alarm: ToleranceAlarm) -> None:
        width, shade = width_faults(step), shade_faults(step)
        if width is None and shade is None:
            return
        outside, self._count = (*(width or ()), *(shade or ())), self._count + 1
        if self._steps and not (
            outside == self._outside and _follows(self._steps[-1], step) and _agree(self._steps[0], step)
        ):
            self._end_reading()
        self._steps.append(step)
        self._outside = outside
        alarms = [fields for fields in (width_alarm.take(step, width), self._shade_alarm.take(step, shade)) if fields]
        if alarms or len(self._steps) >= min(MOST_STEPS, MOST_SHARE * self._count):
            self._end_reading()
        for fields in alarms:
            self._builder.out_of_tolerance(step.time, fields)

    def _end_reading(self) -> None:
        if not self._steps:
            return
        steps, self._steps = self._steps, []
        first, last = steps[0], steps[-1]
        fields: dict[str, Any] = {"frame": first.frames[0], "last_frame": last.frames[1]}
        if first.along_mm and last.along_mm:
            fields |= {"along_mm": first.along_mm[0], "length_mm": round(last.along_mm[1] - first.along_mm[0], 2)}
            fields["across_mm"], fields["span_mm"] = self._coverage.material_mm
        if widths := [step.width_mm for step in steps if step.width_mm is not None]:
            fields["width_mm"] = round(fmean(widths), 1)
        for index, name in enumerate(("left", "middle", "right")):
            fields[name] = _mean_shade([lab for step in steps if (lab := step.thirds[index])], first.colour)
        self._builder.reading(first.time, fields | {"limits": first.limits, "outside": self._outside})


def _follows(earlier: Step, later: Step) -> bool:
    """Whether they were measured in one way, with no material unseen between them."""
    if (earlier.limits, earlier.colour) != (later.limits, later.colour):
        return False
    if earlier.along_mm and later.along_mm:
        return later.along_mm[0] - earlier.along_mm[1] < STEP_MM / 2
    return earlier.along_mm == later.along_mm and later.frames[0] - earlier.frames[1] <= STEP_FRAMES


def _agree(first: Step, later: Step) -> bool:
    return abs((first.width_mm or 0.0) - (later.width_mm or 0.0)) <= SAME_WIDTH_MM and all(
        dist(a, b) <= SAME_SHADE if a and b else a == b for a, b in zip(first.thirds, later.thirds, strict=True)
    )


def _mean_shade(labs: list[Lab], colour: bool) -> Shade | None:
    if not labs:
        return None
    light, a, b = (round(fmean(values), 2) + 0.0 for values in zip(*labs, strict=True))
    return Shade(dl=light, da=a, db=b) if colour else Shade(dl=light)
