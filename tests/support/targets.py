"""Pictures of calibration targets through OpenCV's camera model, which shares no code with the product's."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from inspector_drivers.boards import BOARDS
from inspector_drivers.frames import Frame

SQUARE_PIXELS = 80


def chessboard(columns, rows):
    return np.kron(np.indices((rows, columns)).sum(axis=0) % 2 * 255, np.ones((SQUARE_PIXELS,) * 2)).astype(np.uint8)


@dataclass(frozen=True)
class Camera:
    """Looks at the origin of the plane z = 0, where its view is about `view_mm` wide."""

    size: tuple = (800, 600)
    view_mm: float = 400
    focal: float = 1.1  # frame widths
    lens: tuple = (-0.25, 0.08, 0.0008, -0.0005, 0)
    tilt: tuple = (9, -5, 0)  # degrees
    centre: tuple = (0.51, 0.485)

    @cached_property
    def _model(self):
        (width, height), focal = self.size, self.focal * self.size[0]
        matrix = np.array([[focal, 0, self.centre[0] * width], [0, focal, self.centre[1] * height], [0, 0, 1]])
        return np.radians(self.tilt), np.array([0, 0, self.focal * self.view_mm]), matrix, np.array(self.lens, float)

    def project(self, mm):
        """Places on the plane as pixel places, from the corner of the first pixel."""
        places = np.column_stack([mm, np.zeros(len(mm))]).astype(float)
        return cv2.projectPoints(places, *self._model)[0].reshape(-1, 2) + 0.5

    def on_plane(self, pixels):
        turn, shift, matrix, lens = self._model
        pixels = np.asarray(pixels, float) - 0.5
        rays = (pixels - matrix[:2, 2]) / matrix[0, 0]
        for _ in range(40):
            seen = cv2.projectPoints(
                np.column_stack([rays, np.ones(len(rays))]), np.zeros(3), np.zeros(3), matrix, lens
            )
            rays += (pixels - seen[0].reshape(-1, 2)) / matrix[0, 0]
        to_plane = np.linalg.inv(np.column_stack([cv2.Rodrigues(turn)[0][:, :2], shift]))
        return cv2.perspectiveTransform(rays[None], to_plane)[0]

    @cached_property
    def plane(self):
        """Where each pixel's centre lies on the plane, as complex millimetres."""
        (width, height), step = self.size, self.size[0] // 100
        cells = [(np.arange(-1, side // step + 2) + 0.5) * step for side in self.size]
        grid = np.dstack(np.meshgrid(*cells))
        coarse = self.on_plane(grid.reshape(-1, 2)).reshape(grid.shape).astype(np.float32)
        return cv2.resize(coarse, None, fx=step, fy=step).view(np.complex64)[step:, step:, 0][:height, :width]

    def photograph(self, *places, square_mm=20, board=None, blur=0.8, noise=3, quality=85, gain=1, lift=0):
        """Sheets whose middles lie at `places`: x and y in half views, and degrees. `lift` enlarges them."""
        board = np.pad(BOARDS[square_mm].draw(SQUARE_PIXELS) if board is None else board, 40, constant_values=255)
        scale = SQUARE_PIXELS / square_mm / (1 + lift)
        board = cv2.GaussianBlur(board, (0, 0), 0.4 * scale * self.view_mm / self.size[0])
        picture = np.full(self.size[::-1], 110, np.uint8)
        for x, y, degrees in places:
            middle = complex(x, y * self.size[1] / self.size[0]) * self.view_mm / 2
            at = (self.plane - middle) * complex(scale * np.exp(-1j * np.radians(degrees)))
            at += complex(board.shape[1] - 1, board.shape[0] - 1) / 2
            cv2.remap(board, at.real.copy(), at.imag.copy(), cv2.INTER_LINEAR, picture, cv2.BORDER_TRANSPARENT)
        picture = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), blur) * 0.72 + 25
        picture = picture * gain + noise * np.random.default_rng(0).standard_normal(picture.shape, np.float32)
        jpeg = cv2.imencode(".jpg", np.clip(picture, 0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
        return Frame(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))

    def error_percent(self, calibration):
        """The largest error of a position, from corner to corner, against the view's width.

        Positions are defined with the frame's middle column upright, and from the innermost points of its edges.
        """
        x, y, width, height = calibration.region or (0, 0, *self.size)
        grid = np.dstack(np.meshgrid(np.linspace(x, x + width, 33), np.linspace(y, y + height, 33)))
        true = (self.on_plane(grid.reshape(-1, 2)) @ (1, 1j)).reshape(33, 33)
        column = np.diff(self.on_plane(np.add(np.divide(self.size, 2), [(0, -9), (0, 9)])) @ (1, 1j))[0]
        true = true * 1j * abs(column) / column
        true -= complex(true[:, 0].real.max(), true[0].imag.max())
        found_x, found_y = calibration.straight(grid[..., 0], grid[..., 1])
        found = (found_x - x + 1j * (found_y - y)) * calibration.mm_per_pixel[0]
        return 100 * np.abs(found - true).max() / true[:, -1].real.min()
