"""The pixels of an opened image, as a viewer shows them.

Pillow reads every header and decodes most files. It would cut colour of more than 8 bits down to 8, so OpenCV
decodes that; and it would paint the damaged part of a JPEG grey without a word, so simplejpeg decodes those.
"""

import re
from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

from inspector_drivers.images.uncompressed import read_uncompressed
from inspector_drivers.pixels import Pixels, check_size, drop_equal_channels

# libjpeg's warnings that mean a wrong picture. Others, such as a few bytes of padding, come from healthy cameras.
_JPEG_DAMAGE = re.compile(
    r"premature end|bad \w+ code|instead of RST|\d{2,} extraneous bytes before marker 0xd\d", re.I
)
# For each EXIF orientation: whether to mirror left and right, then how many quarter turns anticlockwise.
_ORIENTATIONS = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}


@dataclass(frozen=True, slots=True)
class Page:
    pixels: Pixels
    bit_depth: int | None  # None for 16-bit values, of which the file does not say how many bits are in use
    compressed: bool = True


def decode(image: ImageFile.ImageFile, path: str) -> Page:
    """The current page of `image`."""
    check_size(*image.size)
    stored_bits = _stored_bits(image)
    pixels = read_uncompressed(image)
    compressed = pixels is None
    if pixels is None and stored_bits > 8 and (image.format == "PPM" or not image.mode.startswith(("I", "F"))):
        pixels = _decode_deep(path, image.tell())
    if pixels is None and image.format in ("JPEG", "MPO") and image.mode in ("L", "RGB"):
        pixels = _decode_jpeg(path, image.mode == "L")
    if pixels is None:
        pixels = _decode_with_pillow(image)
    if pixels.itemsize == 2 and getattr(image, "tag_v2", {}).get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0:
        pixels = 2**stored_bits - 1 - pixels  # zero is white, which Pillow allows for only up to 8 bits
    if image.format != "TIFF" and "exif" in image.info:  # both libraries turn a TIFF themselves
        mirror, turns = _ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), (False, 0))
        pixels = np.rot90(pixels[:, ::-1] if mirror else pixels, turns)
    bit_depth = 8 if pixels.dtype == np.uint8 else stored_bits if 8 < stored_bits < 16 else None
    return Page(drop_equal_channels(np.ascontiguousarray(pixels)), bit_depth, compressed)


def decode_deep_tiff(path: str, tags: Image.Exif) -> Page:
    """A colour TIFF of 10 to 14 bits, which Pillow does not open. OpenCV stretches it to 16."""
    check_size(tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH])
    if cv2.imcount(path) > 1:
        raise ValueError("several pages of this kind of TIFF are not supported")
    pixels = _decode_deep(path, 0)
    return Page(drop_equal_channels(pixels), 8 * pixels.itemsize)


def _stored_bits(image: ImageFile.ImageFile) -> int:
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return int(max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,))))
    arguments = image.tile[0].args if image.tile else None
    if image.format == "PPM" and image.mode != "1" and image.tile[0].codec_name != "raw":
        assert isinstance(arguments, tuple)
        return int(arguments[-1]).bit_length()
    return 16 if image.format in ("PNG", "PPM") and ";16" in str(arguments) else 8


def _decode_deep(path: str, page: int) -> Pixels:
    decoded, pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED, None, (page, page + 1))
    if not decoded or pages[0].dtype not in (np.uint8, np.uint16):
        raise ValueError("its pixels are cut short, or stored in a way that is not supported")
    return _flatten(pages[0])


def _decode_jpeg(path: str, grey: bool) -> Pixels | None:
    try:
        pixels: Pixels = simplejpeg.decode_jpeg(np.fromfile(path, np.uint8), "GRAY" if grey else "BGR", strict=True)
    except ValueError as warning:
        if _JPEG_DAMAGE.search(str(warning)):
            raise
        return None
    return pixels[..., 0] if grey else pixels


def _decode_with_pillow(image: Image.Image) -> Pixels:
    if image.mode == "F":
        raise ValueError("floating-point pixels are not supported; save them with 8 or 16 bits")
    if image.mode.startswith("I"):
        values = np.asarray(image)
        if values.min() < 0 or values.max() > 65535:
            raise ValueError("its values do not fit 16 unsigned bits")
        return values.astype(np.uint16)
    if image.has_transparency_data:
        return _flatten(cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGRA))
    if image.mode in ("1", "L"):
        return np.array(image if image.mode == "L" else image.convert("L"))
    return cv2.cvtColor(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), cv2.COLOR_RGB2BGR)


def _flatten(pixels: Pixels) -> Pixels:
    """Lay a transparent picture on white. An alpha that is the same everywhere is only a filler."""
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels
    colour, alpha = cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR), cv2.extractChannel(pixels, 3)
    if alpha.min() == alpha.max():
        return colour
    ink = cv2.multiply(cv2.bitwise_not(colour), cv2.merge([alpha] * 3), scale=1 / np.iinfo(pixels.dtype).max)
    return cv2.bitwise_not(ink)
