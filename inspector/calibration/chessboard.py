"""Finds the corners of a plain chessboard whose number of squares is not known, and which may be partly out of view.

Told no count, OpenCV's chessboard detector returns a part of the board, or corners that are no neighbours, which give
a wrong scale. So one dark square is found and checked, and the board is followed from it, corner by corner.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

MIN_CORNERS = 9
MIN_SQUARE_PIXELS = 10
EROSIONS = 3, 7  # pixels: they part dark squares that touch, in a sharp picture and in a soft one
MAX_STARTS = 300  # dark shapes that are tried, the largest first
WINDOW_SHARE, MAX_WINDOW = 0.12, 24  # of a square, and in pixels: half the window in which a corner is refined
MAX_SURPRISE = 0.2  # of a square: how far a corner may lie from where its neighbours put it
MIN_CONTRAST = 0.5  # between the squares at a corner, as a share of all the contrast there
SAMPLES = np.array(list(product((0.15, 0.4, 0.65), repeat=2)))  # places in a square, from its corner

Grey = NDArray[np.uint8]
Places = NDArray[np.float64]  # (corners, 2)
Corners = dict[tuple[int, int], Any]  # places in OpenCV's pixels, by column and row


def chessboard_corners(grey: Grey) -> tuple[Places, Places] | None:
    """The corners' places, counted from the centre of the first pixel, and their columns and rows."""
    for square in islice(_dark_squares(grey), MAX_STARTS):
        steps = square[[1, 3]] - square[0]
        square = refine(grey, square, float(np.hypot(*steps.T).min()))
        if all(_is_corner(grey, place, square[[1, 3]] - square[0]) for place in square):
            corners = _followed(grey, dict(zip(((0, 0), (1, 0), (1, 1), (0, 1)), square, strict=True)))
            if len(corners) >= MIN_CORNERS:
                return np.array(list(corners.values())), np.array(list(corners), float)
    return None


def refine(grey: Grey, places: Places, square_pixels: float) -> Places:
    """Move each place to the corner near it, to a small fraction of a pixel."""
    half = int(np.clip(round(WINDOW_SHARE * square_pixels), 3, MAX_WINDOW))
    start = np.clip(places, 0, np.subtract(grey.shape[::-1], 1)).astype(np.float32)
    stop = cv2.TERM_CRITERIA_EPS + cv2.TERM_CRITERIA_COUNT, 30, 0.005
    return np.asarray(cv2.cornerSubPix(grey, start, (half, half), (-1, -1), stop), float).reshape(-1, 2)


def _dark_squares(grey: Grey) -> Iterator[Places]:
    """The corners, in turn, of each dark shape that has four."""
    dark = cv2.adaptiveThreshold(
        grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, max(grey.shape) // 4 | 3, 0
    )
    for erosion in EROSIONS:
        parted = cv2.erode(dark, np.ones((erosion, erosion), np.uint8))
        shapes = cv2.findContours(parted, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        large = [shape for shape in shapes if cv2.contourArea(shape) >= MIN_SQUARE_PIXELS**2]
        for shape in sorted(large, key=cv2.contourArea, reverse=True):
            outline = cv2.approxPolyDP(shape, 0.04 * cv2.arcLength(shape, True), True)
            if len(outline) == 4 and cv2.isContourConvex(outline):
                outwards = outline[:, 0] - outline[:, 0].mean(axis=0)
                yield outline[:, 0] + outwards * erosion / np.sqrt(cv2.contourArea(outline))


def _followed(grey: Grey, corners: Corners) -> Corners:
    """`corners`, and all that can be reached from them, each from where the known ones around it put it."""
    around = list(product(range(-2, 3), repeat=2))
    waiting, tried = deque(corners), set(corners)
    while waiting:
        column, row = waiting.popleft()
        for cell in {(column + i, row + j) for i, j in ((1, 0), (-1, 0), (0, 1), (0, -1))} - tried:
            near = {(i, j, 1): corners[at] for i, j in around if (at := (cell[0] + i, cell[1] + j)) in corners}
            fit, _, rank, _ = np.linalg.lstsq(np.array(list(near), float), np.array(list(near.values())))
            if rank < 3:
                continue
            tried.add(cell)
            steps, guess, square = fit[:2], fit[2], float(np.hypot(*fit[:2].T).min())
            (place,) = refine(grey, guess[None].astype(float), square)
            if np.hypot(*place - guess) < MAX_SURPRISE * square and _is_corner(grey, place, steps):
                corners[cell] = place
                waiting.append(cell)
    return corners


def _is_corner(grey: Grey, place: Any, steps: Any) -> bool:
    """Whether four even squares, with these `steps` as sides, meet at `place`: two dark and two light, crosswise."""
    at = place + np.array([SAMPLES * signs for signs in ((1, 1), (-1, -1), (1, -1), (-1, 1))]) @ steps
    size = np.array(grey.shape[::-1])
    if (at[:, 0] < 2).any() or (at[:, 0] > size - 3).any():
        return False
    x, y = np.clip(np.rint(at), 0, size - 1).astype(int).T
    first, second = grey[y, x].T.reshape(2, -1).astype(int)
    apart = max(first.min() - second.max(), second.min() - first.max())
    return bool(apart > MIN_CONTRAST * np.ptp([first, second]))
