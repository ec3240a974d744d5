"""What a detector measured in one image, cell by cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector_models.area import Rectangle
from inspector_models.boxes.score_map import ScoreMap
from inspector_models.kernels import Plane

_MOST_CHANNELS = 100


class Cells(NamedTuple):
    features: Plane  # (rows, columns, count)
    scores: ScoreMap  # the detector's own

    @property
    def from_network(self) -> bool:
        """Whether the features are a network's, and not the texture detector's channels."""
        return bool(self.features.shape[2] > _MOST_CHANNELS)

    def within(self, boxes: Sequence[Rectangle], margin: int = 0) -> NDArray[np.bool_]:
        """The cells that `boxes` touch, and those within `margin` cells of them."""
        values, x, y, step_x, step_y = self.scores
        inside = np.zeros(values.shape, np.bool_)
        for left, top, width, height in boxes:
            rows = _span((top - y) / step_y, height / step_y, margin, len(values))
            inside[rows, _span((left - x) / step_x, width / step_x, margin, values.shape[1])] = True
        return inside


def _span(start: float, length: float, margin: int, count: int) -> slice:
    first = min(int(np.floor(start)) - margin, count - 1 if start < count + 1 else count)  # the last cell is wider
    return slice(max(first, 0), max(int(np.ceil(start + length)) + margin, 0))
