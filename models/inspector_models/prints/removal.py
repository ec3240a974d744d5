"""Takes the print out of a frame. What is left looks like plain material, with the frame's defects on it."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.kernels import Pixels, Plane, f32, kernel
from inspector_models.prints.light import Light
from inspector_models.prints.repeat import BLOCK, DARK, STEP, Geometry, Repeat, coarse_image, in_table
from inspector_models.prints.warp import Floats, in_block

LEVEL = 100  # the 8-bit grey level of good material under the light of training; it leaves room for bright defects
_FADE = 6  # pixels at each border in which differences fade in: a skewed weave that is cut off looks like a line
_UNSURE = 12  # pixels at each border in which the knee does not count: a sliver of a motif is too little to match
_RUN = BLOCK // 2  # pixels of a row that are read from neighbouring samples of the tables, so that the loop vectorises


class Unprinted(NamedTuple):
    """What is left of a frame, and how the print lay in it."""

    pixels: NDArray[np.uint8]
    warp: Floats
    light: Light

    def contrasts(self) -> Plane:
        """As a coarse image, in which good material is 0 and 0.1 is 10% lighter."""
        image = coarse_image(self.pixels, LEVEL)
        image /= self.light.over(image.shape, BLOCK // STEP)
        image -= 1
        return image


@kernel
def _remove(
    lines: Pixels,
    white: float,
    warp: Floats,
    geometry: Geometry,
    picture: Plane,
    weights: Plane,
    gains: Plane,
    means: Plane,
    contrast: float,
    knee: float,
) -> NDArray[np.uint8]:
    """`lines`, `gains` (a row for each of `Light.gains`) and `means` (one row) have their channels side by side."""
    (height, length), channels = lines.shape, picture.shape[2]
    prints, scales, stride = picture.ravel(), weights.ravel(), np.uint64(picture.shape[1] * channels)
    last, beside = np.uint64(len(prints)) - stride - np.uint64((_RUN + 2) * channels), np.uint64(channels)
    ramp = (np.arange(_RUN * channels) // channels - (_RUN - 1) / 2).astype(f32)
    out, expected, weight = np.empty((height, length), np.uint8), np.empty(length, f32), np.empty(length, f32)
    planes, from_side = np.empty((warp.shape[1] - 1, 6)), np.empty(length, f32)
    for x in range(length):
        from_side[x] = min(x, length - 1 - x) // channels + 1
    for y in range(height):
        row = y // BLOCK
        for column in range(len(planes) if y % BLOCK == 0 else 0):
            (u, ux, uy), (v, vx, vy) = in_block(warp, row, column, 0), in_block(warp, row, column, 1)
            u, v = in_table(geometry, (column + 0.5) * BLOCK + u, (row + 0.5) * BLOCK + v)
            for term, value in enumerate((u, ux, uy, v, vx, vy)):
                planes[column, term] = value
        down = y - (row + 0.5) * BLOCK
        for run in range(-(-length // len(ramp))):
            column, right = run // 2, (run % 2 - 0.5) * _RUN - 0.5
            ux, vx = planes[column, 1], planes[column, 4]
            u = planes[column, 0] + right * (1 + ux) + down * planes[column, 2] - (_RUN - 1) / 2
            v = planes[column, 3] + right * vx + down * (1 + planes[column, 5])
            start, into = (
                min(np.uint64(int(v)) * stride + np.uint64(int(u) * channels), last),
                np.uint64(run * len(ramp)),
            )
            share_x, share_y, slope_x, slope_y = f32(u - int(u)), f32(v - int(v)), f32(ux), f32(vx)
            nearest = start + (stride if share_y > 0.5 else np.uint64(0)) + (beside if share_x > 0.5 else np.uint64(0))
            for x in range(np.uint64(min(len(ramp), length - run * len(ramp)))):
                at, along = start + x, share_x + slope_x * ramp[x]
                upper = prints[at] + along * (prints[at + beside] - prints[at])
                lower = prints[at + stride] + along * (prints[at + stride + beside] - prints[at + stride])
                expected[into + x] = upper + (share_y + slope_y * ramp[x]) * (lower - upper)
                weight[into + x] = scales[nearest + x]
        place = (y + 0.5) / BLOCK + 0.5
        above, below, share = gains[int(place)], gains[int(place) + 1], f32(place - int(place))
        source, line, per_level = lines[y], out[y], f32(1 / white)
        from_end = f32(min(y, height - 1 - y) + 1)
        for x in range(length):
            gain = above[x] + share * (below[x] - above[x])
            difference = source[x] * per_level - gain * (means[x] + f32(contrast) * (expected[x] - means[x]))
            scaled, depth = difference * weight[x], min(from_side[x], from_end)
            usual = min(max(scaled, -f32(knee) * gain), f32(knee) * gain) if depth > _UNSURE else scaled
            level = (expected[x] + f32(DARK) * means[x]) * f32(1 / (1 + DARK))
            left = (usual + (scaled - usual) / min(level * weight[x], f32(1))) * min(depth * f32(1 / _FADE), f32(1))
            line[x] = np.int32(min(max((gain + left) * f32(LEVEL) + f32(0.5), f32(0)), f32(255)))
    return out


def remove_print(pixels: Pixels, white: float, warp: Floats, light: Light, repeat: Repeat) -> NDArray[np.uint8]:
    """LEVEL * (gain + (frame - lit print) / scale), in the shape of `pixels`.

    What lies past the repeat's knee is divided by the print's tone instead: a missing thin line is all edge.
    """
    rows, columns = light.gains.shape[:2]
    gains = np.array(cv2.resize(light.gains, (columns * BLOCK, rows))[:, BLOCK:], f32).reshape(rows, -1)
    means = np.tile(repeat.means, pixels.shape[1])
    lines, tables = np.ascontiguousarray(pixels).reshape(len(pixels), -1), (repeat.picture_table, repeat.weight_table)
    plain = _remove(lines, float(white), warp, repeat.geometry, *tables, gains, means, light.contrast, repeat.knee)
    return plain.reshape(pixels.shape)
