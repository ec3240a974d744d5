"""One page of an image file, as a viewer shows it."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageOps

from inspector_drivers.errors import Unreadable
from inspector_drivers.pixels import Pixels, check_size, drop_equal_channels


@dataclass(frozen=True, slots=True)
class Page:
    pixels: Pixels
    bit_depth: int | None  # None for 16-bit values of which the file does not say how many bits are in use


def count_pages(path: str) -> int:
    return 1


def decode(path: str, page: int = 0) -> Page:
    try:
        with Image.open(path) as image:
            check_size(*image.size)
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I"):
                return Page(np.array(image).astype(np.uint16), None)
            if image.mode == "L":
                return Page(np.array(image), 8)
            return Page(drop_equal_channels(cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)), 8)
    except (OSError, ValueError, SyntaxError) as error:
        raise Unreadable(path, str(error)) from error
