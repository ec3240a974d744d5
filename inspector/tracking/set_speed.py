"""Checks a set speed against the shift of the pictures, which is measured on some of the frames."""

from inspector.pipeline.verdict import Verdict, is_speed_sample
from inspector.tracking.plane import Heading

SLACK_PIXELS, SLACK_SHARE = 4, 0.25  # a shift this near the set travel agrees with it: frames' times are not exact
MIN_CONTRADICTIONS = 3  # in a row and of one kind, so that one late frame is none
MIN_AGREEMENTS = 4  # show that this material can be measured
YARN_PIXELS = 12  # a compressed weave can show a false shift of up to a few yarns


class SpeedCheck:
    """Notices a line that runs faster or slower than `mm_per_second`, or stands still.

    Pictures that show rest, or do not match, may only be featureless or compressed. They count once this material
    has been measured, and as long as its measurement has not failed now and then.
    """

    def __init__(self) -> None:
        self.contradicted = False
        self._model: str | None = None
        self._agreements = self._contradictions = 0
        self._faster = self._erratic = False

    def update(self, before: Verdict, now: Verdict, heading: Heading, travel: float, length: float) -> None:
        """`travel` is what the set speed gives between the two frames, and `length` is a frame's; both in pixels."""
        if not is_speed_sample(now.frame) or "uninspected" in (before.outcome, now.outcome):
            return
        if now.model != self._model:  # another material
            self._model, self._agreements, self._erratic = now.model, 0, False
        if now.shift is None and travel > length / 2:
            return
        excess = (heading.advance(now.shift) if now.shift else length) - travel
        if abs(excess) <= SLACK_PIXELS + SLACK_SHARE * travel:
            self._erratic |= 0 < self._contradictions < MIN_CONTRADICTIONS
            self._agreements, self._contradictions, self.contradicted = self._agreements + 1, 0, False
            return
        is_plain = now.shift is not None and max(map(abs, now.shift)) > YARN_PIXELS
        if is_plain or (self._agreements >= MIN_AGREEMENTS and not self._erratic):
            self._contradictions = self._contradictions + 1 if self._faster == (excess > 0) else 1
            self._faster = excess > 0
            self.contradicted |= self._contradictions >= MIN_CONTRADICTIONS
