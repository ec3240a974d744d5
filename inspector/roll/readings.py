"""A roll's readings of width and shade, and their totals."""

from array import array
from math import nan
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from inspector.feed.messages import Interval, Limits, Quantity, Reading
from inspector.roll.intervals import total, union
from inspector.roll.totals import ShadeTotals, WidthTotals

Floats = NDArray[np.float64]
THIRDS = ("left", "middle", "right")
FIELDS = ("frame", "last_frame", "along_mm", "length_mm", "across_mm", "span_mm", "width_mm")
FRAME, LAST_FRAME, ALONG, LENGTH, ACROSS, SPAN, WIDTH = range(len(FIELDS))
_COLUMNS = len(FIELDS) + 3 * len(THIRDS)
_NO_SHADE = (nan, nan, nan)


class ReadingTable:
    """Numbers are held in one flat array, with NaN for what is unknown."""

    def __init__(self) -> None:
        self._numbers = array("d")
        self.notes: list[tuple[str | None, float, tuple[Quantity, ...]]] = []  # camera, time, and what is outside
        self.limits: Limits | None = None  # the latest
        self.failed: set[Quantity] = set()  # of those that fail a roll
        self._first: dict[str | None, Limits] = {}  # by camera
        self._outside_first: dict[int, tuple[Quantity, ...]] = {}  # by row, of the readings that had other limits

    def __len__(self) -> int:
        return len(self.notes)

    def add(self, reading: Reading) -> None:
        shades = reading.left, reading.middle, reading.right
        if (first := self._first.setdefault(reading.camera, reading.limits)) != reading.limits:
            thirds = [(each.dl, each.da or 0.0, each.db or 0.0) if each else None for each in shades]
            self._outside_first[len(self)] = first.exceeded(reading.width_mm, thirds)
        numbers = [getattr(reading, name) for name in FIELDS]
        for third in shades:
            numbers += (third.dl, third.da, third.db) if third else _NO_SHADE
        self._numbers.extend(nan if number is None else number for number in numbers)
        self.notes.append((reading.camera, reading.time.timestamp(), reading.outside))
        self.limits = reading.limits
        self.failed |= {*reading.outside} & {*reading.limits.failing}

    def copy(self) -> "ReadingTable":
        twin = ReadingTable()
        twin._numbers, twin.notes = self._numbers[:], self.notes[:]
        twin.limits, twin.failed = self.limits, {*self.failed}
        twin._first, twin._outside_first = {**self._first}, {**self._outside_first}
        return twin

    def by_first_limits(self) -> "ReadingTable":
        """The readings as they compare with the tolerances that the roll began with."""
        if not self._outside_first:
            return self
        twin = self.copy()
        for row, outside in self._outside_first.items():
            twin.notes[row] = (*self.notes[row][:2], outside)
        twin.limits = next(iter(self._first.values()))
        twin.failed = {name for camera, _, names in twin.notes for name in names if name in self._first[camera].failing}
        return twin

    def columns(self) -> tuple[Floats, Floats]:
        """The `FIELDS` as (fields, readings), and the shades as (readings, thirds, L* a* b*)."""
        rows = np.array(self._numbers).reshape(-1, _COLUMNS)
        return rows[:, : len(FIELDS)].T, rows[:, len(FIELDS) :].reshape(-1, len(THIRDS), 3)

    def totals(self) -> tuple[WidthTotals | None, ShadeTotals | None]:
        if self.limits is None:
            return None, None
        fields, shades = self.columns()
        outside = {name: np.array([name in note[2] for note in self.notes]) for name in get_args(Quantity)}
        return (
            _width_totals(fields, outside["width"], self.limits),
            _shade_totals(fields, shades, outside["shade"] | outside["side_to_centre"], self.limits),
        )


def colour_difference(shades: Floats) -> Floats:
    """ΔE*ab along the last axis. In grey it is the size of ΔL*."""
    return np.asarray(np.hypot(shades[..., 0], np.hypot(*np.moveaxis(np.nan_to_num(shades[..., 1:]), -1, 0))))


def _covered(starts: Floats, lengths: Floats) -> float:
    """The extent of stretches that may overlap, as those of two cameras do."""
    known = ~np.isnan(starts)
    spans: list[Interval] = list(zip(starts[known].tolist(), (starts + lengths)[known].tolist(), strict=True))
    return round(total(union(spans)), 2)


def _width_totals(fields: Floats, outside: NDArray[np.bool_], limits: Limits) -> WidthTotals | None:
    known = fields[:, ~np.isnan(fields[WIDTH])]
    if not known.size:
        return None
    return WidthTotals(
        least_mm=known[WIDTH].min(),
        mean_mm=round(np.average(known[WIDTH], weights=known[LENGTH].clip(0.01)), 1),
        greatest_mm=known[WIDTH].max(),
        measured_mm=_covered(known[ALONG], known[LENGTH]),
        outside_mm=_covered(fields[ALONG, outside], fields[LENGTH, outside]),
        nominal_mm=limits.nominal_width_mm,
        limits_mm=limits.width_mm,
    )


def _shade_totals(fields: Floats, shades: Floats, outside: NDArray[np.bool_], limits: Limits) -> ShadeTotals | None:
    if np.isnan(shades[..., 0]).all():
        return None
    side_to_centre = colour_difference(shades[:, ::2] - shades[:, 1:2])
    frames = fields[FRAME, outside], (fields[LAST_FRAME] + 1 - fields[FRAME])[outside]
    return ShadeTotals(
        darkest=np.nanmin(shades[..., 0]),
        lightest=np.nanmax(shades[..., 0]),
        greatest=round(np.nanmax(colour_difference(shades)), 2),
        side_to_centre=None if np.isnan(side_to_centre).all() else round(np.nanmax(side_to_centre), 2),
        outside_mm=_covered(fields[ALONG, outside], fields[LENGTH, outside]),
        outside_frames=int(_covered(*frames)),
        limit=limits.shade,
        side_to_centre_limit=limits.side_to_centre,
    )
