"""From a camera's bytes to pixels, for the layouts of the Pixel Format Naming Convention.

harvesters' own decoder keeps row padding, mis-sizes some packed layouts and loses the buffer when it fails.
"""

import math
import re
from dataclasses import dataclass

import cv2
import numpy as np
from harvesters.util.pfnc import dict_by_ints

from inspector_drivers.pixels import Pixels

# OpenCV's two-letter Bayer names describe the second row, so only its four-letter ones match the camera's.
_COLOURS: dict[str, tuple[int, int | None]] = {  # the values in a pixel, and the conversion to BGR
    "Mono": (1, None),
    "BayerRG": (1, cv2.COLOR_BayerRGGB2BGR),
    "BayerGR": (1, cv2.COLOR_BayerGRBG2BGR),
    "BayerGB": (1, cv2.COLOR_BayerGBRG2BGR),
    "BayerBG": (1, cv2.COLOR_BayerBGGR2BGR),
    "RGB": (3, cv2.COLOR_RGB2BGR),
    "BGR": (3, None),
    "RGBa": (4, cv2.COLOR_RGBA2BGR),
    "BGRa": (4, cv2.COLOR_BGRA2BGR),
}
_NAME = re.compile(f"({'|'.join(_COLOURS)})(8|10|12|14|16)(p|Packed|)")
_NAMES: dict[int, str] = {**dict_by_ints, 0x010E0104: "Mono14p"}


@dataclass(frozen=True, slots=True)
class Layout:
    name: str
    colours: str
    bit_depth: int
    packing: str  # "p" is one stream of bits; "Packed" is GigE Vision's two pixels in three bytes

    def unpack(self, data: Pixels, width: int, height: int, padding: int = 0) -> Pixels:
        """A new array of the picture in the bytes `data`, whose rows each end in `padding` spare bytes."""
        channels, conversion = _COLOURS[self.colours]
        bits = {"p": self.bit_depth, "Packed": 12, "": 8 if self.bit_depth == 8 else 16}[self.packing]
        # Without padding, a row may begin in the middle of a byte: the whole picture is then one run of values.
        runs, values = (height, width * channels) if padding else (1, height * width * channels)
        run_bytes = -(-values * bits // 8)
        needed = runs * (run_bytes + padding) - padding
        if not 0 < needed <= len(data) or not width * height:
            raise ValueError(f"the buffer holds {len(data)} bytes, but {width}x{height} {self.name} takes {needed}")
        stored = np.lib.stride_tricks.as_strided(data, (runs, run_bytes), (run_bytes + padding, 1), writeable=False)
        if self.packing:
            pixels = _unpack_groups(stored, self.bit_depth, self.packing)[:, :values]
        else:
            pixels = stored.copy().view(np.uint8 if bits == 8 else np.uint16)
            if self.bit_depth < bits:
                pixels &= 2**self.bit_depth - 1
        pixels = np.ascontiguousarray(pixels).reshape((height, width, channels) if channels > 1 else (height, width))
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def layout_of(code: int) -> Layout:
    """The layout of a pixel format's number. Its names vary between cameras; the number does not."""
    name = _NAMES.get(code, f"0x{code:08x}")
    match = _NAME.fullmatch(name)
    if match is None:
        raise ValueError(f"the pixel format {name} is not supported; set PixelFormat to a Mono, Bayer, RGB or BGR one")
    return Layout(name, match[1], int(match[2]), match[3])


def _unpack_groups(stored: Pixels, bit_depth: int, packing: str) -> Pixels:
    """Unpack each row, a group at a time: the fewest values that fill whole bytes."""
    bits = 12 if packing == "Packed" else bit_depth
    group_bits = math.lcm(bits, 8)
    group_bytes, group_values = group_bits // 8, group_bits // bits
    if short := -stored.shape[1] % group_bytes:
        stored = np.pad(stored, ((0, 0), (0, short)))
    byte = [stored[:, place::group_bytes].astype(np.uint16) for place in range(group_bytes)]
    if packing == "Packed":
        low_bits = bit_depth - 8
        mask = 2**low_bits - 1
        values = [byte[0] << low_bits | byte[1] & mask, byte[2] << low_bits | byte[1] >> 4 & mask]
    else:
        values = []
        for start in range(0, group_bits, bits):
            first, shift = divmod(start, 8)
            value = byte[first] >> shift
            for place in range(first + 1, (start + bits - 1) // 8 + 1):
                value |= byte[place] << 8 * (place - first) - shift
            values.append(value & 2**bits - 1)
    return np.stack(values, axis=-1).reshape(len(stored), byte[0].shape[1] * group_values)
