"""Stretches of a roll that were not inspected."""

import math
from collections.abc import Iterable

from inspector.feed.messages import Gap

Span = tuple[float, float]

TOUCHING_MM = 0.05  # positions are rounded to hundredths


def union(spans: Iterable[Span]) -> list[Span]:
    """The same stretches in order, with those that touch whole."""
    whole: list[Span] = []
    for start, end in sorted(span for span in spans if span[1] > span[0]):
        if whole and start <= whole[-1][1]:
            whole[-1] = (whole[-1][0], max(end, whole[-1][1]))
        else:
            whole.append((start, end))
    return whole


def total(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


def joined(earlier: Gap, later: Gap) -> Gap | None:
    """One gap for both, if `later` only goes on with `earlier`."""
    if (earlier.reason, earlier.source) != (later.reason, later.source):
        return None
    if earlier.count is None or later.count is None:
        count, follows = None, earlier.count == later.count and later.since <= earlier.until
    else:
        count, follows = earlier.count + later.count, later.first_frame == earlier.first_frame + earlier.count
    if count is None and earlier.length_mm is None and later.along_mm == earlier.along_mm:
        length, touches = later.length_mm, True  # the last piece of an absence may measure all of it
    elif earlier.along_mm is None or earlier.length_mm is None or later.along_mm is None or later.length_mm is None:
        length, touches = None, earlier.length_mm is later.length_mm is None
    else:
        length = round(later.along_mm + later.length_mm - earlier.along_mm, 6)
        touches = math.isclose(earlier.along_mm + earlier.length_mm, later.along_mm, abs_tol=TOUCHING_MM)
    if not (follows and touches):
        return None
    return earlier.model_copy(update={"count": count, "until": later.until, "length_mm": length})
