"""The simulated camera's lens and tilt, and the calibration target under it."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_drivers.boards import BOARDS
from inspector_drivers.simulator.cloth import WHITE
from inspector_drivers.simulator.scene import Scene

_DISTANCE = 2.0  # from the camera to the web, in half diagonals of the view: a lens of about 53 degrees
_INK, _PAPER = 0.08, 0.75  # brightness
# Where the sheet is laid, in turn: across and down from -1 to 1, and the degrees by which it is turned.
_PLACES = (
    (0, 0, 2),
    (-1, -1, -4),
    (1, 1, 3),
    (1, -1, 5),
    (-1, 1, -2),
    (-0.5, 0, 6),
    (0.5, 0, -5),
    (0, -1, 1),
    (0, 1, 4),
)


class Lens:
    """Bends the picture of a perfect camera. An area camera then sees a little less, since nothing lies outside it."""

    def __init__(self, scene: Scene) -> None:
        width, height, is_line = scene.width, scene.height, scene.motion == "line-scan"
        x, y = np.meshgrid(np.arange(width, dtype=np.float32) + 0.5, np.arange(height, dtype=np.float32) + 0.5)
        radius = math.hypot(width, 0 if is_line else height) / 2
        u, v = (x - width / 2) / radius, (y - height / 2) / radius * (not is_line)
        bend = 1 + scene.distortion * (u * u + v * v)
        turn = (
            cv2.Rodrigues(np.radians([scene.tilt * (not is_line), 0, 0]))[0]
            @ cv2.Rodrigues(np.radians([0, scene.pan, 0]))[0]
        )
        ray = np.tensordot(turn.T.astype(np.float32), [u * bend, v * bend, np.full_like(u, _DISTANCE)], 1)
        across, along = (side - side.min() for side in ray[:2] / ray[2])
        scale = min((size - 1) / max(side.max(), 1e-9) for side, size in ((across, width), (along, height)))
        # For each pixel, the place in the perfect picture, counted from the centre of its first pixel.
        self._x, self._y = (
            np.asarray(across * scale, np.float32),
            np.asarray(y - 0.5 if is_line else along * scale, np.float32),
        )

    @property
    def corner(self) -> tuple[float, float]:
        """Of the largest rectangle that is wholly in view, in the perfect picture's pixels."""
        left, top = 1.5 * self._x[:, 0] - 0.5 * self._x[:, 1], 1.5 * self._y[0] - 0.5 * self._y[1]
        return float(left.max()) + 0.5, float(top.max()) + 0.5

    def bend(self, picture: NDArray[np.int16]) -> NDArray[np.int16]:
        return np.asarray(
            cv2.remap(picture, self._x, self._y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), np.int16
        )

    def box(self, x: int, y: int, width: int, height: int) -> tuple[int, int, int, int]:
        """Where a box of the perfect picture is seen. It is empty if it is out of view."""
        inside = (abs(self._x + 0.5 - x - width / 2) <= width / 2) & (abs(self._y + 0.5 - y - height / 2) <= height / 2)
        x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
        return x, y, width, height

    def column(self, x: float) -> float:
        """Where a column of the perfect picture is seen in the middle row."""
        row = self._x[len(self._x) // 2]
        return float(np.interp(x, row + 0.5, np.arange(len(row)) + 0.5))


class TargetSheet:
    """The printed target whose squares best suit the view."""

    def __init__(self, scene: Scene) -> None:
        wanted = max(40, scene.width / 24) * scene.mm_per_pixel
        board = BOARDS[min(BOARDS, key=lambda square: abs(math.log(square / wanted)))]
        self._scene, self._square = scene, board.square_mm / scene.mm_per_pixel
        drawn = 20 * math.ceil(min(self._square, 200) / 10)
        self._scale = drawn / self._square
        sheet = np.pad(board.draw(drawn), drawn // 2, constant_values=255).astype(np.float32)
        sheet = np.asarray(cv2.GaussianBlur(sheet, (0, 0), 0.6 * self._scale), np.float32)
        sheet = (WHITE * (_INK + (_PAPER - _INK) / 255 * sheet)).astype(np.int16)
        self._sheet: Any = cv2.merge([sheet] * 3) if scene.colour else sheet

    def lay_on(self, picture: NDArray[np.int16], place: int, number: int) -> None:
        """Draw the sheet at its `place`-th place. Under a line-scan camera it rides the web, through each in turn."""
        scene, (length, width) = self._scene, np.divide(self._sheet.shape[:2], self._scale)
        rows = np.arange(scene.height) + 0.5
        if scene.motion == "line-scan":
            places, rows = np.divmod(rows + number * scene.height, 1.2 * length)
            across, _, degrees = np.array(_PLACES)[places.astype(int) % len(_PLACES)].T
            rows -= 0.6 * length
        else:
            across, down, degrees = np.array([_PLACES[place % len(_PLACES)]]).T
            rows -= scene.height / 2 + down * (max(scene.height - length, 0) / 2 + self._square)
        middle = scene.width / 2 + across * (max(scene.width - width, 0) / 2 + self._square)
        at = np.arange(scene.width) + 0.5 - middle[:, None] + 1j * rows[:, None]
        at = (at * np.exp(-1j * np.radians(degrees))[:, None] + complex(width, length) / 2) * self._scale - (0.5 + 0.5j)
        maps = at.real.astype(np.float32), at.imag.astype(np.float32)
        cv2.remap(self._sheet, *maps, cv2.INTER_LINEAR, picture, cv2.BORDER_TRANSPARENT)
