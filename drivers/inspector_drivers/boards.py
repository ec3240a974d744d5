"""The calibration target: a chessboard with a numbered marker in each white square.

The markers let a part of the board be used, and their numbers tell the size of its squares. The boards are released
on paper, so their layout and numbers must never change.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

MARKER_SHARE = 0.7  # of a square's side
MARKER_CELLS = 7  # 5 bits and a black border


@dataclass(frozen=True, slots=True)
class Board:
    """The square at the top left is black."""

    square_mm: int
    columns: int
    rows: int
    first_marker: int

    @property
    def markers(self) -> dict[int, tuple[int, int]]:
        """The column and row of each marker, by its number."""
        white = ((column, row) for row, column in product(range(self.rows), range(self.columns)) if (column + row) % 2)
        return dict(enumerate(white, self.first_marker))

    def draw(self, square_pixels: int) -> NDArray[np.uint8]:
        """The board in black (0) and white (255). A multiple of 20 for `square_pixels` puts every edge on a pixel's."""
        picture = np.zeros((self.rows * square_pixels, self.columns * square_pixels), np.uint8)
        margin = round(square_pixels * (1 - MARKER_SHARE) / 2)
        for number, (column, row) in self.markers.items():
            marker = marker_dictionary().generateImageMarker(number, square_pixels - 2 * margin)
            top, left = row * square_pixels, column * square_pixels
            picture[top : top + square_pixels, left : left + square_pixels] = np.pad(
                marker, margin, constant_values=255
            )
        return picture


# By the size of their squares. Each fits both A4 and Letter.
BOARDS = {
    board.square_mm: board
    for board in (Board(20, 13, 8, 0), Board(40, 6, 4, 52), Board(10, 26, 16, 64), Board(5, 26, 16, 272))
}
DEFAULT_SQUARE_MM = 20


@cache
def marker_dictionary() -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_1000)
