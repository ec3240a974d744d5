"""Tracks the flagged cells that no outlined defect explains yet."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from inspector_models.boxes.shapes import Shape
from inspector_models.kernels import Plane
from inspector_models.texture.channels import CELL, LINE_LAG, FeatureChannel

_HALO, _HALO_REACH = 0.25, 3.0  # cells under this share of a defect's score are its halo, to this many reaches out
_OWN, _CLEARLY = 0.8, 1.2  # of a cell's response; times the threshold, since a defect also bends the shading's fit
_LINE_TRACE, _LINE_TRACE_LENGTHS = 64, 4  # pixels, plus its own lengths, within which a mark raises a line channel
_NEARLY = 0.85  # of the strongest cell's score


def _reach(channel: FeatureChannel, opposite: bool) -> tuple[float, float, float, float]:
    """How far left of, above, right of and below a defect a channel still responds to it."""
    near = CELL + ((16 if opposite or channel.kind == "texture" else 3) << channel.level)
    if channel == FeatureChannel("tone", 0, channel.side) and not opposite:  # it sees only what lies in its own cell
        near = CELL // 2 + 4
    if channel.kind == "line":  # its memory carries on downwards or to the right, and fans out
        beside, lag = near + (3 * LINE_LAG // 2 << channel.level), near + (2 * LINE_LAG << channel.level)
        return (near, beside, lag, beside) if channel.axis else (beside, near, beside, lag)
    if channel.kind == "streak":
        return (np.inf, near, np.inf, near) if channel.axis else (near, np.inf, near, np.inf)
    return (5 * CELL,) * 4 if channel.kind == "wide texture" else (near,) * 4


@cache
def _reaches(channels: tuple[FeatureChannel, ...]) -> list[tuple[NDArray[np.float64], NDArray[np.intp]]]:
    """For a dark defect and a bright one: each channel's reach, and the channels' order by rising reach."""
    tables = np.array([[_reach(channel, channel.side != side) for channel in channels] for side in (0, 1)], np.float64)
    return [(table, table.sum(axis=1).argsort()) for table in tables]


class FlaggedCells:
    """The cells above the threshold. A channel also responds near a defect, and those cells must get no box."""

    def __init__(self, scores: Plane, threshold: float, features: Plane, channels: tuple[FeatureChannel, ...]) -> None:
        self.rows, self.columns = np.nonzero(scores > threshold)
        self._scores, seen = scores[self.rows, self.columns], features[:, self.rows, self.columns].T
        flagging = seen >= np.minimum(seen.max(axis=1, keepdims=True), threshold**2)
        # A defect explains a cell only if it lies within the reach of every channel that flags the cell.
        reaches = [table[order[flagging[:, order].argmax(axis=1)]] for table, order in _reaches(channels)]
        self._reaches = np.stack(reaches, axis=1)
        sides = np.array([channel.side if channel.kind == "tone" else -1 for channel in channels])
        line_sides = np.array([channel.side if channel.kind == "line" else -1 for channel in channels])
        self._channels, self._threshold, self._leading = channels, threshold, seen.argmax(axis=1)
        self._tones, self._lines, self._own = sides[self._leading], line_sides[self._leading], np.zeros(len(self), bool)
        self._first = 0

    def __len__(self) -> int:
        return len(self.rows)

    def keep_own(self, own_share: Callable[[int, NDArray[np.intp], NDArray[np.intp]], Plane]) -> None:
        """Let no far defect explain the cells that would be flagged by their own tone or colour, whatever lies around.

        `own_share` is `Deviations.own_share`.
        """
        for index in set(self._leading.tolist()):
            if (channel := self._channels[index]).kind in ("tone", "colour"):
                cells = np.flatnonzero(self._leading == index)
                shares = own_share(index, self.rows[cells], self.columns[cells])
                own = cells[(shares >= _OWN) & (shares * self._scores[cells] > _CLEARLY * self._threshold)]
                self._reaches[own], self._own[own] = self._reaches[own, channel.side, None], True

    def strongest(self) -> tuple[int, int]:
        """The cell to outline next. A dark line beside a bright spot that is nearly as strong is its halo."""
        index = int(self._scores.argmax())
        if (side := self._lines[index]) >= 0:
            beside = np.maximum(abs(self.rows - self.rows[index]), abs(self.columns - self.columns[index])) <= 1
            spots = self._scores * (beside & (self._tones == 1 - side))
            index = int(spots.argmax()) if spots.max() >= _NEARLY * self._scores[index] else index
        self._first = index
        return int(self.rows[index]), int(self.columns[index])

    def drop_explained(self, shape: Shape, side: int | None) -> None:
        """Drop the strongest cell, and those that `shape` explains: a dark defect (0), a bright one (1), or either."""
        left, top, right, bottom = shape.box
        x, y = (self.columns + 0.5) * CELL, (self.rows + 0.5) * CELL
        beyond = np.column_stack([left - x, top - y, x - right, y - bottom])
        far_line = (self._lines >= 0) & (beyond.max(axis=1) > _LINE_TRACE + _LINE_TRACE_LENGTHS * shape.length)
        beyond[(self._scores < _HALO * shape.score) & (self._tones != side) & ~self._own] /= _HALO_REACH
        reaches = self._reaches.max(axis=1) if side is None else self._reaches[:, side]
        kept = np.asarray((beyond > reaches).any(axis=1) | far_line)
        kept[self._first] = False
        self.rows, self.columns, self._scores = self.rows[kept], self.columns[kept], self._scores[kept]
        self._reaches, self._tones, self._lines = self._reaches[kept], self._tones[kept], self._lines[kept]
        self._own = self._own[kept]
