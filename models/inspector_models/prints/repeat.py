"""One repeat of a good print, and the tables in which a frame's pixels look it up."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.kernels import Pixels, Plane, kernel_part

BLOCK = 32  # pixels each way that are matched with the print as one
STEP, FIRST_SAMPLE = 4, 0.5  # of a coarse image: pixels between its samples, and where the first one lies
COARSE_BLUR = 2.06  # pixels: the standard deviation of the blur in `coarse_image`
MAX_SLOPE = 0.15  # of stretch or skew within a block; it keeps every look-up inside the tables
DARK = 0.15  # of the mean, added to the print's tone so that noise in dark ink stays small
# A coarse table holds whole numbers of this share of white. It is read at scattered places, so its size sets the speed.
TONE_UNIT = 2.0**-14
Table = NDArray[np.int16]
_RIM = BLOCK + 8  # pixels around one repeat in a table
_MIN_BINS = 16
_LIKE = 0.6  # a correlation
_LEAST_POWER = 0.05  # of the mean: weaker frequencies of a print are mostly noise in a frame


def coarse_image(pixels: Pixels, white: float) -> Plane:
    """Blurred, at every STEP-th pixel, in shares of white: (rows, columns, channels)."""
    rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
    half = cv2.resize(pixels[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    return np.atleast_3d(np.multiply(cv2.pyrDown(half), 1 / white, dtype=np.float32))


def blur_around(tile: Plane, sigma: float) -> Plane:
    """A Gaussian blur of (rows, columns, channels) in which each border meets the opposite one."""
    rim = int(4 * sigma) + 1
    blurred = cv2.GaussianBlur(np.pad(tile, ((rim, rim), (rim, rim), (0, 0)), "wrap"), (0, 0), sigma)
    return np.ascontiguousarray(np.atleast_3d(blurred)[rim:-rim, rim:-rim], np.float32)


class Geometry(NamedTuple):
    """How a place in the print, in pixels, is brought into a table."""

    steps: NDArray[np.float64]
    inverse: NDArray[np.float64]
    corner: NDArray[np.float64]  # the place of a table's first sample


@kernel_part
def in_table(geometry: Geometry, x: float, y: float) -> tuple[float, float]:
    """The column and row of a table that show the print's place `x`, `y`."""
    steps, inverse, corner = geometry
    first, second = inverse[0, 0] * x + inverse[0, 1] * y, inverse[1, 0] * x + inverse[1, 1] * y
    first, second = first - np.floor(first), second - np.floor(second)
    return steps[0, 0] * first + steps[0, 1] * second - corner[0], steps[1, 0] * first + steps[1, 1] * second - corner[
        1
    ]


@dataclass(frozen=True)
class Repeat:
    """A tile is (along the second step, along the first, channels), at about a sample a pixel. Stripes have one row."""

    steps: NDArray[np.float64]  # see `Lattice`
    picture: Plane  # a tile, in shares of white
    scale: Plane  # a tile: the difference from `picture` that counts as a contrast of 1; larger at the print's edges
    smoothing: float  # blocks over which the web's distortion is averaged
    usual_match: float  # see `Registration.match`
    usual_contrast: float = 1.0  # see `coarse_contrast`
    least_contrast: float = 0.5  # times the usual: a frame is followed this far, and a paler print is a defect
    most_contrast: float = 2.0
    most_stretch: float = 1.0  # see `stretch_of`; more is the same print at another size
    knee: float = 10.0  # a scaled difference past this is more than an edge strays by, and the rest counts in full
    left_gap: int = 0  # see `margins.py`; 0 where the print runs out of the frame on that side
    right_gap: int = 0
    left_selvedge: int = 0  # pixels of bare material between the background and the print
    right_selvedge: int = 0

    @property
    def has_margins(self) -> bool:
        return bool(self.left_gap or self.right_gap)

    @property
    def striped(self) -> bool:
        return len(self.picture) == 1

    @cached_property
    def extent(self) -> NDArray[np.float64]:
        """The width and height of the box around one repeat."""
        return np.asarray(np.abs(self.steps).sum(axis=1))

    @cached_property
    def geometry(self) -> Geometry:
        steps = np.ascontiguousarray(self.steps)
        return Geometry(steps, np.asarray(np.linalg.inv(steps), float), np.floor(steps.clip(max=0).sum(axis=1)) - _RIM)

    @cached_property
    def means(self) -> Plane:
        return np.asarray(self.picture.mean(axis=(0, 1)), np.float32)

    @cached_property
    def picture_table(self) -> Plane:
        return self._table(self.picture, cv2.INTER_CUBIC)

    @cached_property
    def weight_table(self) -> Plane:
        return self._table(np.reciprocal(self.scale), cv2.INTER_LINEAR)

    @cached_property
    def coarse_table(self) -> Table:
        """The print as blurred as a coarse image, and its slopes across and down: (rows, columns, channels, 3)."""
        blurred = np.atleast_3d(cv2.GaussianBlur(self.picture_table, (0, 0), COARSE_BLUR))
        table = np.stack([blurred, *np.gradient(blurred, axis=(1, 0))], axis=3)
        return np.ascontiguousarray(np.rint(table.clip(-1.99, 1.99) / TONE_UNIT), np.int16)

    @cached_property
    def clearest_channel(self) -> tuple[slice, Table]:
        """The channel in which the print has the most edges, and its part of `coarse_table`."""
        index = int(np.abs(self.coarse_table[..., 1:]).sum(axis=(0, 1, 3)).argmax())
        return slice(index, index + 1), np.ascontiguousarray(self.coarse_table[:, :, index : index + 1])

    @cached_property
    def bins(self) -> tuple[int, int]:
        """The shape of a coarse tile."""
        rows, columns = (cv2.getOptimalDFTSize(max(side // STEP, _MIN_BINS)) for side in self.picture.shape[:2])
        return 1 if self.striped else rows, columns

    @cached_property
    def spectra(self) -> list[Pixels]:
        """For each channel, the Fourier transform of the coarse tile less its mean, as `cv2.dft` packs it."""
        tile = cv2.resize(blur_around(self.picture, COARSE_BLUR), self.bins[::-1], interpolation=cv2.INTER_LINEAR)
        return [cv2.dft(plane) for plane in cv2.split(np.atleast_3d(tile) - self.means)]

    @cached_property
    def _autocorrelation(self) -> Plane:
        return np.asarray(cv2.idft(np.sum([cv2.mulSpectrums(each, each, 0, conjB=True) for each in self.spectra], 0)))

    @cached_property
    def detail_weights(self) -> Pixels:
        """Packed like `spectra`. With these, a small motif counts as much as the strong ground under it."""
        power = np.abs(np.fft.rfft2(self._autocorrelation))
        weights = 1 / (power / (power.mean() + 1e-12) + _LEAST_POWER)
        return cv2.dft(np.fft.irfft2(weights, self.bins).astype(np.float32))

    @cached_property
    def has_like_parts(self) -> bool:
        """Whether the repeat is much like itself at some other shift."""
        likeness = self._autocorrelation
        around = [np.roll(likeness, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)]
        return int(np.sum((likeness >= np.max(around, axis=0)) & (likeness > _LIKE * likeness[0, 0]))) > 1

    def _table(self, tile: Plane, interpolation: int) -> Plane:
        """A tile laid out as a frame shows it, over one repeat and a rim: (rows, columns, channels)."""
        _, inverse, corner = self.geometry
        columns, rows = np.ceil(self.extent).astype(int) + 2 * _RIM + 2
        places = (np.indices((columns, rows)).T + corner) @ inverse.T % 1 * tile.shape[1::-1] + 1.5
        padded = np.pad(tile, ((2, 2), (2, 2), (0, 0)), "wrap")
        return np.ascontiguousarray(np.atleast_3d(cv2.remap(padded, places.astype(np.float32), None, interpolation)))
