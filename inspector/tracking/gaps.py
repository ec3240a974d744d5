"""Decides what passed unseen, and how long it was."""

from inspector.pipeline.verdict import Verdict
from inspector.tracking.coverage import Coverage
from inspector.tracking.events import EventBuilder
from inspector.tracking.geometry import Geometry
from inspector.tracking.odometer import Odometer
from inspector.tracking.plane import Point, Rect
from inspector.tracking.sides import SideCheck
from inspector_drivers.frames import Loss

SKIPPED = "material passed between two frames"
UNMEASURED = "the web's motion was not measured, so material may have passed between two frames"
BACKWARDS = "the web ran backwards past the start of the roll; check `enters`, or the sign of `mm_per_count`"


class GapFinder:
    """Announces gaps. A gap has a length only where the travel across it was measured, never from the last speed.

    Line-scan frames have a length of their own. What area-scan frames missed shows only with the next frame's place,
    so their gap waits for that frame.
    """

    def __init__(self, geometry: Geometry, odometer: Odometer, coverage: Coverage, builder: EventBuilder) -> None:
        self.waiting: list[Loss] = []
        self._is_line_scan = geometry.motion == "line-scan"
        self._odometer, self._coverage, self._builder = odometer, coverage, builder
        self._announced_unknown = False  # the present stretch of unmeasured frames has its gap
        self._sides = SideCheck()
        self._announced_side: str | None = None  # the reason of the gap that the present unseen strip has

    def lose(self, loss: Loss) -> None:
        """Announce lost or uninspected frames, or hold them for the next frame. The odometer must know of them."""
        odometer, coverage = self._odometer, self._coverage
        if loss.count is None or not coverage.measured or odometer.guessed or odometer.view is None:
            self.release()
            self._announce(loss, None)
        elif self._is_line_scan:
            start, end = odometer.heading.along(odometer.view)
            self._announce(loss, coverage.miss(end + odometer.missed * (end - start)))
        else:
            self.waiting.append(loss)

    def place(self, verdict: Verdict, view: Rect, since: float) -> str | None:
        """Announce the gaps up to the frame just placed. If material may have passed unseen before it, return why."""
        odometer, coverage = self._odometer, self._coverage
        start = (seen := coverage.seen(verdict, view))[0]
        self._settle(None if odometer.guessed else start)
        unseen = None
        if coverage.unmeasured and odometer.is_web:
            coverage.unmeasured = False
            has_own_gap = odometer.guessed and verdict.outcome == "uninspected"
            unseen = None if has_own_gap else UNMEASURED
            if unseen and not self._announced_unknown:
                self._announce(Loss(verdict.frame, 0, since, verdict.time, unseen, verdict.source), None)
        if odometer.guessed:
            coverage.miss(start)  # that stretch lies in a gap of unknown length, and no later gap may count it
        else:
            self._announced_unknown = False
        if verdict.outcome == "uninspected":
            reason = verdict.reason or "not inspected"
            self.lose(Loss(verdict.frame, 1, verdict.time, verdict.time, reason, verdict.source))
        elif (skipped := coverage.inspected(view, seen, self._edges(verdict))) and not odometer.guessed:
            unseen = SKIPPED
            self._announce(Loss(verdict.frame, 0, since, verdict.time, unseen, verdict.source), skipped)
        return self._check_sides(verdict, view, since) or unseen

    def release(self) -> None:
        """Stop waiting for the next frame. All that an uninspected frame had in view then counts as unseen."""
        view = self._odometer.view
        self._settle(self._odometer.heading.along(view)[1] if view and not self._odometer.missed else None)

    def end_roll(self) -> None:
        """Announce the held gaps, and one more if the web has backed up past the roll's start, which no map shows."""
        self.release()
        odometer, coverage, verdict = self._odometer, self._coverage, self._odometer.latest
        if self._builder.roll and verdict and odometer.view and odometer.heading_known and coverage.measured:
            start, end = odometer.heading.along(odometer.view)
            if coverage.scale.origin - end > end - start:
                self._announce(Loss(verdict.frame, 0, verdict.time, verdict.time, BACKWARDS, verdict.source), None)
        self._announced_unknown, self._sides, self._announced_side = False, SideCheck(), None

    def _edges(self, verdict: Verdict) -> Point | None:
        """Between which places across the web it was inspected, in straightened pixels at the frame's middle."""
        edges, straight = verdict.edges, self._odometer.geometry.straight
        if self._odometer.heading.axis:
            return edges and (straight(edges[0], verdict.height / 2)[0], straight(edges[1], verdict.height / 2)[0])
        rows = [y for outline in verdict.inspected for _, y in outline]
        return (straight(verdict.width / 2, min(rows))[1], straight(verdict.width / 2, max(rows))[1]) if rows else None

    def _check_sides(self, verdict: Verdict, view: Rect, since: float) -> str | None:
        """Announce one gap for a strip that goes unseen along the web's side, and return its reason while it lasts."""
        odometer = self._odometer
        if verdict.outcome == "uninspected" or not (odometer.is_web and odometer.heading_known):
            return None
        reason = self._sides.unseen(verdict, view, odometer.heading, odometer.linked)
        if reason and reason != self._announced_side:
            self._announce(Loss(verdict.frame, 0, since, verdict.time, reason, verdict.source), None)
        self._announced_side = reason
        return reason

    def _settle(self, end: float | None) -> None:
        """Share what is unseen up to `end` among the waiting losses, by their frames."""
        waiting, self.waiting = self.waiting, []
        frames = sum(loss.count or 1 for loss in waiting)
        for loss in waiting:
            front, share = self._coverage.front, (loss.count or 1) / frames
            self._announce(loss, None if end is None else self._coverage.miss(front + share * (end - front)))
            frames -= loss.count or 1

    def _announce(self, loss: Loss, stretch: Point | None) -> None:
        coverage = self._coverage
        self._announced_unknown |= stretch is None
        start, end = stretch or (coverage.front if coverage.measured else None, None)
        self._builder.gap(loss, start, end)
