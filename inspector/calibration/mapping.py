"""A camera's calibration, its file, and the mapping of pixel places that it stands for. Imports no numerics."""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from inspector.errors import InspectorError
from inspector.feed.messages import Box
from inspector_models.store.atomic import write_atomically

FORMAT = 1
MAX_FILE_BYTES = 100_000  # a calibration takes about a thousand
MAX_SIDE = 1_000_000  # pixels
MAX_MOVE = 0.5  # of the frame: a mapping that moves a place further is no camera's
EDGE_POINTS = 17  # along each side of the frame, in which the largest rectangle is sought
SLENDER = 3  # times as long as wide: a defect whose ends say more of its extent than its upright box does

Rectangle = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]  # x, y, width, height
Bounds = tuple[float, float, float, float]  # left, top, right, bottom
Side = Annotated[int, Field(gt=0, le=MAX_SIDE)]


def undistort(u: Any, v: Any, lens: Any) -> tuple[Any, Any]:
    """Remove the lens's distortion from a place, or from arrays of them, by Brown's polynomial.

    `u` and `v` count from the frame's centre, in half diagonals. `lens` is the centre of the distortion, four radial
    terms and two tangential ones.
    """
    centre_u, centre_v, k1, k2, k3, k4, p1, p2 = lens
    du, dv = u - centre_u, v - centre_v
    r2 = du * du + dv * dv
    radial = r2 * (k1 + r2 * (k2 + r2 * (k3 + r2 * k4)))
    return (
        u + du * radial + 2 * p1 * du * dv + p2 * (r2 + 2 * du * du),
        v + dv * radial + 2 * p2 * du * dv + p1 * (r2 + 2 * dv * dv),
    )


def centred(x: Any, y: Any, width: int, height: int | None) -> tuple[Any, Any]:
    """A pixel place as `undistort` takes it. All rows of a line-scan camera, which has no `height`, are one line."""
    radius = math.hypot(width, height or 0) / 2
    return (x - width / 2) / radius, (y - height / 2) / radius if height else 0 * y


def upright_turn(place: Callable[[float, float], Any], width: int, height: int | None, sideways: bool) -> complex:
    """The turn that sets the frame's middle column upright or, for a web that runs sideways, its middle row level.

    Under a camera that leans both ways, the two are not square to each other. `place` gives a pixel's complex place.
    """
    middle, step = complex(width, height or 0) / 2, 1 if sideways else 1j
    after, before = (complex(place(at.real, at.imag)) for at in (middle + step, middle - step))
    return step * abs(after - before) / (after - before)


def largest_rectangle(rows: Sequence[Sequence[complex]]) -> tuple[complex, complex]:
    """The near and the far corner of the largest upright rectangle within a bent grid of places."""
    return (
        complex(max(row[0].real for row in rows), max(place.imag for place in rows[0])),
        complex(min(row[-1].real for row in rows), min(place.imag for place in rows[-1])),
    )


class Calibration(BaseModel):
    """Maps a frame's pixels to straightened ones: those of a camera with a perfect lens, square to the material.

    Straightened pixels all measure `mm_per_pixel`. In them, the largest upright rectangle of material that the frame
    (or its `region`) shows whole has the same corner as before, and the size `extent`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: Literal["calibration"] = "calibration"
    format: Literal[1] = 1
    width: Side
    height: Side | None  # None for a line-scan camera, whose frames may have any number of rows
    region: Rectangle | None = None  # where it holds; by default in all of the frame
    mm_per_pixel: tuple[PositiveFloat, PositiveFloat]  # across, along; they differ only for a line-scan camera
    extent: tuple[PositiveFloat, PositiveFloat]
    lens: tuple[float, float, float, float, float, float, float, float]  # see `undistort`
    plane: tuple[float, float, float, float, float, float, float, float]  # a homography by rows, less its last 1
    time: str  # ISO 8601
    square_mm: PositiveFloat
    views: PositiveInt
    covered: Annotated[float, Field(ge=0, le=1)]  # the share of the frame within the outermost corners that were seen
    error_mm: Annotated[float, Field(ge=0)]  # to expect at the worst place
    error_percent: Annotated[float, Field(ge=0)]  # the same, of the view's longer side

    def straight(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The straightened place of a pixel place, or of arrays of them. The frame's corner is (0, 0)."""
        u, v = undistort(*centred(x, y, self.width, self.height), self.lens)
        a, b, c, d, e, f, g, h = self.plane
        depth = g * u + h * v + 1
        return (a * u + b * v + c) / depth, (d * u + e * v + f) / depth if self.height else y

    def bounds(self, box: Box) -> Bounds:
        """The upright bounds of a defect in straightened pixels.

        A compact defect touches its box near the middle of each side, and a slender one at its rotated corners.
        """
        x, y, turned = box.x, box.y, box.rotated
        edges = x, y, x + box.width, y + box.height
        if max(turned.width, turned.height) > SLENDER * min(turned.width, turned.height):
            cos, sin = math.cos(math.radians(turned.angle)), math.sin(math.radians(turned.angle))
            sides = [(i * turned.width, j * turned.height) for i in (-0.5, 0.5) for j in (-0.5, 0.5)]
            places = [(turned.center_x + i * cos - j * sin, turned.center_y + i * sin + j * cos) for i, j in sides]
        else:
            mid_x, mid_y = x + box.width / 2, y + box.height / 2
            places = [(x, mid_y), (mid_x, y), (edges[2], mid_y), (mid_x, edges[3])]
        before, after = _bounds(places), _bounds([self.straight(*place) for place in places])
        left, top, right, bottom = (edge + new - old for edge, old, new in zip(edges, before, after, strict=True))
        return left, top, right, bottom

    def turn_to(self, sideways: bool) -> complex:
        """The turn from this calibration to one along the web; see `upright_turn`."""
        return upright_turn(lambda x, y: complex(*self.straight(x, y)), self.width, self.height, sideways)

    def along_web(self, sideways: bool) -> Self:
        """This calibration, turned by `turn_to`, at the same scale."""
        if self.height is None or abs((turn := self.turn_to(sideways)) - 1) < 1e-9:
            return self
        x, y, width, height = self.region or (0, 0, self.width, self.height)
        shares = [index / (EDGE_POINTS - 1) for index in range(EDGE_POINTS)]
        near, far = largest_rectangle(
            [[turn * complex(*self.straight(x + i * width, y + j * height)) for i in shares] for j in shares]
        )
        terms = zip(self.plane[:3], self.plane[3:6], (*self.plane[6:], 1), strict=True)
        columns = [turn * complex(first, second) + (complex(x, y) - near) * third for first, second, third in terms]
        plane = *(column.real for column in columns), *(column.imag for column in columns), *self.plane[6:]
        return self.model_copy(update={"plane": plane, "extent": ((far - near).real, (far - near).imag)})

    def straight_size(self, width: int, height: int) -> tuple[float, float]:
        """The size of a frame in straightened pixels."""
        own = self.region[2:] if self.region else (self.width, self.height)
        return (
            (width + self.extent[0] - own[0], height + self.extent[1] - own[1])
            if own[1] and self.height
            else (width, height)
        )

    def mismatch(self, width: int, height: int) -> str | None:
        """Why the calibration does not hold for a frame of this size."""
        if width == self.width and self.height in (None, height):
            return None
        size = f"of {self.width}x{self.height}" if self.height else f"{self.width} pixels wide"
        return f"the frame is {width}x{height}, and the calibration is for frames {size}: calibrate again"

    def misses(self, area: Rectangle | None) -> str | None:
        """Why the calibration does not hold for all of `area`, where None is the whole frame."""
        if self.region is None:
            return None
        own, axes = self.region, (0, 1) if self.height else (0,)
        if area is None or any(area[i] < own[i] or area[i] + area[i + 2] > own[i] + own[i + 2] for i in axes):
            region = ",".join(map(str, own))
            return f"the calibration holds only in the region {region}: inspect that, or calibrate again"
        return None

    @property
    def largest_correction_mm(self) -> float:
        """The furthest that the correction moves a place, against `mm_per_pixel` alone."""
        return self._largest_move() * self.mm_per_pixel[0]

    def save(self, path: str | Path) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(Path(path)) as file:
            file.write(self.model_dump_json(indent=1).encode() + b"\n")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a file that `save` wrote. Any other is an `InspectorError`."""
        try:
            with Path(path).open("rb") as file:
                fields = json.loads(file.read(MAX_FILE_BYTES))
        except OSError as error:
            raise InspectorError(f"{path}: {error.strerror}") from None
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict) or fields.get("kind") != "calibration":
            raise InspectorError(f"{path} is damaged, or is not a file from `inspector calibrate`")
        if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
            raise InspectorError(f"{path} is a newer calibration, of format {fields['format']}: upgrade the program")
        try:
            calibration = cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise InspectorError(f"{path} is damaged: {first['loc'][0]}: {first['msg']}") from None
        side = max(calibration.width, calibration.height or 0)
        if not (calibration._largest_move() < MAX_MOVE * side and max(calibration.extent) < (1 + MAX_MOVE) * side):
            raise InspectorError(f"{path} is damaged: its lens and plane do not fit its frame")
        return calibration

    def _largest_move(self) -> float:
        x, y, width, height = self.region or (0, 0, self.width, self.height or 1)
        places = [(x + i * width / 8, y + j * height / 8) for i in range(9) for j in range(9)]
        try:
            return max(math.dist(place, self.straight(*place)) for place in places)
        except ZeroDivisionError:
            return math.inf


def _bounds(places: list[tuple[float, float]]) -> Bounds:
    xs, ys = zip(*places, strict=True)
    return min(xs), min(ys), max(xs), max(ys)
