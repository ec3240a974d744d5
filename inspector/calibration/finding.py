"""Finds the corners of the target's squares in a picture, or says why there are none."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from inspector.calibration.chessboard import MIN_CORNERS, Grey, Places, chessboard_corners, refine
from inspector_drivers.boards import BOARDS, MARKER_CELLS, MARKER_SHARE, marker_dictionary
from inspector_drivers.frames import Frame

SEARCH_PIXELS = 1_500_000  # a larger picture is first searched at a reduced size
CLEAR_SQUARE_PIXELS = 30  # markers in squares of this size are all read, so a finer search would find no more
MIN_MARKERS = 4
AGREEMENT = 0.2  # of a square: two markers that place a corner this near each other lie on one sheet
GLARE_LEVEL, GLARE_SHARE = 0.98, 0.02  # of white, and of the picture
DARK_LEVEL = 0.06  # of white, for the picture's brightest parts
BLURRED_PIXELS = 5.0  # the width of the sharpest edges, in the reduced picture

_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
_MARKERS = {number: (board, cell) for board in BOARDS.values() for number, cell in board.markers.items()}


@dataclass(frozen=True, eq=False)
class Sheet:
    """One target, as one picture shows it."""

    pixels: Places  # from the corner of the picture's first pixel
    cells: Places  # the same corners on the target, in squares
    square_mm: float | None  # as printed on it; None for a plain chessboard


def to_grey(frame: Frame) -> Grey:
    pixels = cv2.cvtColor(frame.pixels, cv2.COLOR_BGR2GRAY) if frame.pixels.ndim == 3 else frame.pixels
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / (2**frame.bit_depth - 1)), np.uint8)


def find_sheets(grey: Grey) -> list[Sheet]:
    """Every sheet of the product's target that is at least partly in view, mirrored or not."""
    sheets: list[Sheet] = []
    for small, factor in _reductions(grey):
        found = [_refined(grey, (pixels + 0.5) * factor, cells, mm) for pixels, cells, mm in _marked_corners(small)]
        sheets = max(found, sheets, key=lambda each: sum(len(sheet.cells) for sheet in each))
        if (
            sheets
            and min(_square_pixels(sheet.pixels, sheet.cells) for sheet in sheets) >= CLEAR_SQUARE_PIXELS * factor
        ):
            break
    return sheets


def find_chessboard(grey: Grey) -> Sheet | None:
    """A plain chessboard with any number of squares, from 4 by 4."""
    for small, factor in _reductions(grey):
        if found := chessboard_corners(small):
            return _refined(grey, (found[0] + 0.5) * factor, found[1], None)
    return None


def has_glare(grey: Grey) -> bool:
    return bool(np.mean(next(_reductions(grey))[0] >= GLARE_LEVEL * 255) > GLARE_SHARE)


def picture_fault(grey: Grey) -> str | None:
    """What would hide a target in this picture, and what to do about it."""
    small = cv2.GaussianBlur(next(_reductions(grey))[0].astype(np.float32), (0, 0), 0.8)
    dark, bright = np.percentile(small, (1, 99))
    steepest = np.percentile(np.hypot(*np.gradient(small)), 99.9) if min(small.shape) > 1 else 0
    if bright < DARK_LEVEL * 255:
        return "the picture is too dark: add light, or lengthen the exposure"
    if has_glare(grey):
        return "the picture has glare: shorten the exposure, or move the light"
    if bright - dark > max(BLURRED_PIXELS * steepest, bright / 3):
        return "the picture is blurred: focus the lens, and keep the sheet still"
    return None


def _reductions(grey: Grey) -> Iterator[tuple[Grey, int]]:
    """The picture at each size to search, smallest first, with the factor by which it is reduced."""
    factor = 1
    while grey.size > SEARCH_PIXELS * factor**2 and min(grey.shape) >= 2 * factor:
        factor *= 2
    while factor:
        rows, columns = (side // factor for side in grey.shape)
        small = cv2.resize(grey[: rows * factor, : columns * factor], (columns, rows), interpolation=cv2.INTER_AREA)
        yield np.asarray(small, np.uint8), factor
        factor //= 2


@cache
def _detector() -> cv2.aruco.ArucoDetector:
    """Reads the boards' markers and, numbered on after them, their mirror images, as a line-scan camera may show."""
    bits = [marker_dictionary().generateImageMarker(n, MARKER_CELLS)[1:-1, 1:-1] // 255 for n in range(len(_MARKERS))]
    codes = [cv2.aruco.Dictionary.getByteListFromBits(each) for each in (*bits, *(one[:, ::-1].copy() for one in bits))]
    settings = cv2.aruco.DetectorParameters()
    settings.minMarkerPerimeterRate = 0.008
    settings.minMarkerDistanceRate = 0.05  # a marker lies close inside its square
    settings.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_NONE
    return cv2.aruco.ArucoDetector(cv2.aruco.Dictionary(np.concatenate(codes), MARKER_CELLS - 2, 2), settings)


def _marked_corners(grey: Grey) -> Iterator[tuple[Places, Places, float]]:
    """For each sheet: its corners' rough places, their cells, and the size of its squares.

    Each marker places the corners of its square. Markers that agree on a corner lie on one sheet, and one that agrees
    with no other was misread.
    """
    outlines, numbers, _ = _detector().detectMarkers(grey)
    inside = 0.5 + (_SQUARE - 0.5) * MARKER_SHARE
    guesses: dict[tuple[int, int, int], list[tuple[int, Any, float]]] = defaultdict(list)
    for index, outline in enumerate(outlines):
        is_mirrored, number = divmod(int(numbers.flat[index]), len(_MARKERS))
        board, (column, row) = _MARKERS[number]
        outline = outline[0][[1, 0, 3, 2]] if is_mirrored else outline[0]
        square = cv2.perspectiveTransform(_SQUARE[None], cv2.getPerspectiveTransform(inside, outline))[0]
        slack = AGREEMENT * cv2.arcLength(square, True) / 4
        for (right, down), place in zip(_SQUARE.astype(int), square, strict=True):
            is_inner = 0 < column + right < board.columns and 0 < row + down < board.rows
            if is_inner and slack < place[0] < grey.shape[1] - slack and slack < place[1] < grey.shape[0] - slack:
                guesses[board.square_mm, column + right, row + down].append((index, place, slack))

    sheets = DisjointSet(range(len(outlines)))
    for guessed in guesses.values():
        for (first, here, slack), (second, there, _) in combinations(guessed, 2):
            if np.hypot(*here - there) < slack:
                sheets.merge(first, second)
    for markers in (markers for markers in sheets.subsets() if len(markers) >= MIN_MARKERS):
        places = ((key, [place for index, place, _ in guessed if index in markers]) for key, guessed in guesses.items())
        corners = np.array([(*np.mean(own, axis=0), *key) for key, own in places if own], float)
        if len(corners) >= MIN_CORNERS:
            yield corners[:, :2], corners[:, 3:], float(corners[0, 2])


def _square_pixels(pixels: Places, cells: Places) -> float:
    """The shorter side of a typical square."""
    steps = np.linalg.lstsq(cells - cells.mean(axis=0), pixels - pixels.mean(axis=0))[0]
    return float(np.hypot(*steps.T).min())


def _refined(grey: Grey, pixels: Places, cells: Places, square_mm: float | None) -> Sheet:
    return Sheet(refine(grey, pixels - 0.5, _square_pixels(pixels, cells)) + 0.5, cells, square_mm)
