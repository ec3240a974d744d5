"""Keeps count of the flagged cells that no outlined defect accounts for yet."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from inspector_models.surface.kernels import Plane
from inspector_models.surface.outline.shapes import Shape
from inspector_models.surface.views import CELL, LINE_LAG, View

_HALO, _HALO_REACH = 0.25, 3.0  # a defect explains cells under this share of its score this many times further out


def _reach(view: View, opposite: bool) -> tuple[float, float, float, float]:
    """How far left of, above, right of and below a defect a view still responds to it."""
    near = CELL + ((16 if opposite or view.kind == "texture" else 3) << view.level)
    if view == View("tone", 0, view.side) and not opposite:  # it sees only what lies in its own cell
        near = CELL // 2 + 4
    if view.kind == "line":  # its memory carries on downwards or to the right, and fans out
        beside, lag = near + (3 * LINE_LAG // 2 << view.level), near + (2 * LINE_LAG << view.level)
        return (near, beside, lag, beside) if view.axis else (beside, near, beside, lag)
    if view.kind == "streak":
        return (np.inf, near, np.inf, near) if view.axis else (near, np.inf, near, np.inf)
    return (5 * CELL,) * 4 if view.kind == "wide texture" else (near,) * 4


@cache
def _reaches(views: tuple[View, ...]) -> list[tuple[NDArray[np.float64], NDArray[np.intp]]]:
    """For a dark defect and a bright one: each view's reach, and the views from the shortest reach to the longest."""
    tables = np.array([[_reach(view, view.side != side) for view in views] for side in (0, 1)], np.float64)
    return [(table, table.sum(axis=1).argsort()) for table in tables]


class Flagged:
    """Views see a defect from afar, and with the opposite sign as a halo; neither may get a box of its own."""

    def __init__(self, scores: Plane, threshold: float, features: Plane, views: tuple[View, ...]) -> None:
        self.rows, self.columns = np.nonzero(scores > threshold)
        self._scores, seen = scores[self.rows, self.columns], features[:, self.rows, self.columns].T
        flagging = seen >= np.minimum(seen.max(axis=1, keepdims=True), threshold**2)
        # A cell is accounted for only where even the shortest-reaching view that flags it could be seeing the defect.
        reaches = [table[order[flagging[:, order].argmax(axis=1)]] for table, order in _reaches(views)]
        self._reaches = np.stack(reaches, axis=1)
        self._tones = np.array([view.side if view.kind == "tone" else -1 for view in views])[seen.argmax(axis=1)]

    def __len__(self) -> int:
        return len(self.rows)

    def strongest(self) -> tuple[int, int]:
        index = self._scores.argmax()
        return int(self.rows[index]), int(self.columns[index])

    def strike_off(self, shape: Shape, side: int | None) -> None:
        """Drop the strongest cell, and those that `shape` explains: a dark defect (0), a bright one (1), or either."""
        left, top, right, bottom = shape.box
        x, y = (self.columns + 0.5) * CELL, (self.rows + 0.5) * CELL
        beyond = np.column_stack([left - x, top - y, x - right, y - bottom])
        beyond[(self._scores < _HALO * shape.score) & (self._tones != side)] /= _HALO_REACH
        reaches = self._reaches.max(axis=1) if side is None else self._reaches[:, side]
        kept = np.asarray((beyond > reaches).any(axis=1))
        kept[self._scores.argmax()] = False
        self.rows, self.columns, self._scores = self.rows[kept], self.columns[kept], self._scores[kept]
        self._reaches, self._tones = self._reaches[kept], self._tones[kept]
