"""Brings any image to the one form that features are taken from, by the same rule in learning and in running."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models import backgrounds
from inspector_models.errors import ModelError
from inspector_models.pixels import check_image, grey_of, with_channels

THUMBNAIL_AREA = 320 * 320  # bounds the memory of learning, and leaves an item in a wide view some detail
MAX_AREA = 160 * 160  # bounds the time of naming; sizes in between keep their scale, and so their texture
MIN_AREA = 48 * 48  # the coarsest level of the pyramid is then still 6 x 6
MIN_SIDE = 16
MAX_SIDE = 640
ITEM_MARGIN = 2  # pixels of background, so that the outline has a gradient all round
ITEM_SHARE = 0.85  # of the training images must show one item on a plain background, for the set to be one of items
ITEM_GRAIN = 16  # grey levels; on a rougher background, a spot is a defect of a surface rather than an item
ITEM_TEXTURE = 5  # the same after a 3 x 3 blur, which leaves a third of noise, but most of a weave
CONVEX = 0.88  # the solidity of a grain or a pill is above this, that of a screw or a clip below
_FRAMING_SAMPLE = 300


class Thumbnail(NamedTuple):
    pixels: NDArray[Any]  # 8-bit BGR
    scale: float  # source pixels to one of these


class Framing(NamedTuple):
    """What the training images have in common."""

    grey: bool  # none has colour, so the colour of later images is ignored
    background: NDArray[Any] | None  # BGR, where each shows one item on a plain background
    convex: bool = True  # the items are, so a blob with a neck is two that touch


class FramedImage(NamedTuple):
    """An image as features are taken from it: a surface, or one item with a fixed margin."""

    pixels: NDArray[Any]  # 8-bit BGR, of a bounded size
    scale: float  # source pixels to one of these
    outline: NDArray[Any] | None = None  # of the item, in a set of items
    mask: NDArray[Any] | None = None  # 1 inside that outline

    @property
    def grey(self) -> NDArray[Any]:
        """From 0 to 1."""
        return cv2.cvtColor(self.pixels, cv2.COLOR_BGR2GRAY) * np.float32(1 / 255)


def to_bgr8(pixels: NDArray[Any], bit_depth: int) -> NDArray[Any]:
    if pixels.dtype == np.uint16 and bit_depth <= 8:
        raise ModelError("a uint16 image needs its bit depth, from 9 to 16")
    if pixels.dtype != np.uint8:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / (2**bit_depth - 1))
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else np.ascontiguousarray(pixels)


def make_thumbnail(pixels: NDArray[Any], bit_depth: int = 8) -> Thumbnail:
    """Halve an image until it is small enough to keep many of."""
    check_image(pixels)
    scale = 1.0
    while pixels.shape[0] * pixels.shape[1] > THUMBNAIL_AREA and min(pixels.shape[:2]) > 1:
        height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
        pixels = cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
        scale *= 2
    return Thumbnail(to_bgr8(pixels, bit_depth), scale)


def _lone_item(thumbnail: Thumbnail) -> tuple[NDArray[Any], float] | None:
    """The background and the solidity of the one clear item in an image, if it shows one."""
    colour = backgrounds.background_colour(thumbnail.pixels, np.zeros(3))
    contrast = backgrounds.contrast_to(thumbnail.pixels, colour)
    rough = backgrounds.rough_foreground(contrast)
    if backgrounds.grain(contrast) > ITEM_GRAIN or not 0.005 < rough.mean() < 0.97:
        return None
    if backgrounds.grain(backgrounds.contrast_to(cv2.blur(thumbnail.pixels, (3, 3)), colour)) > ITEM_TEXTURE:
        return None
    outline = backgrounds.outlines(backgrounds.trimmed(contrast, rough))[0]
    if cv2.contourArea(outline) < 0.6 * rough.sum() or np.median(contrast[rough > 0]) < 2 * backgrounds.MIN_CONTRAST:
        return None
    return colour, backgrounds.solidity(outline)


def is_colourless(bgr: NDArray[Any]) -> bool:
    return bool((bgr[..., 1:] == bgr[..., :1]).all())


def learn_framing(thumbnails: Sequence[Thumbnail]) -> Framing:
    """Find whether the images are grey, and whether each shows one item on a plain background."""
    grey = all(is_colourless(thumbnail.pixels) for thumbnail in thumbnails)
    sample = thumbnails[:: len(thumbnails) // _FRAMING_SAMPLE + 1]
    items = [item for item in map(_lone_item, sample) if item]
    if len(items) < ITEM_SHARE * len(sample):
        return Framing(grey, None)
    colours, solidities = zip(*items, strict=True)
    return Framing(grey, np.median(colours, axis=0), bool(np.quantile(solidities, 0.2) > CONVEX))


def _cut_item(pixels: NDArray[Any], expected: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The pixels and mask of the item, with the same margin whatever the image had."""
    colour = backgrounds.background_colour(pixels, expected)
    contrast = backgrounds.contrast_to(pixels, colour)
    rough = backgrounds.rough_foreground(contrast)
    mask = backgrounds.trimmed(contrast, rough) if rough.any() else np.ones_like(rough)
    outlines = backgrounds.outlines(mask)
    parts = [outline for outline in outlines if cv2.contourArea(outline) >= cv2.contourArea(outlines[0]) / 20]
    x, y, width, height = cv2.boundingRect(np.concatenate(parts))
    box, margins = (slice(y, y + height), slice(x, x + width)), (ITEM_MARGIN,) * 4
    return (
        cv2.copyMakeBorder(pixels[box], *margins, cv2.BORDER_CONSTANT, value=colour.tolist()),
        np.pad(mask[box], ITEM_MARGIN),
    )


def make_picture(thumbnail: Thumbnail, framing: Framing) -> FramedImage:
    """Cut out the item if there is one, and scale to between MIN_AREA and MAX_AREA."""
    pixels, mask = thumbnail.pixels, None
    if framing.grey:
        pixels = with_channels(grey_of(pixels), colour=True)
    if framing.background is not None:
        pixels, mask = _cut_item(pixels, framing.background)
    height, width = pixels.shape[:2]
    zoom = (min(max(height * width, MIN_AREA), MAX_AREA) / (height * width)) ** 0.5
    size = [min(max(round(side * zoom), MIN_SIDE), MAX_SIDE) for side in (width, height)]
    pixels = cv2.resize(pixels, size)
    if mask is None:
        return FramedImage(pixels, thumbnail.scale / zoom)
    mask = (cv2.resize(mask * np.uint8(255), size) > 127).view(np.uint8)
    outline = backgrounds.outlines(mask if mask.any() else np.ones_like(mask))[0]
    mask = cv2.drawContours(np.zeros_like(mask), [outline], 0, 1, cv2.FILLED)
    return FramedImage(pixels, thumbnail.scale / zoom, outline, mask)


def posed(picture: FramedImage, side: int, stretch: float) -> NDArray[Any]:
    """The picture in grey, as a square. An item is centred with its long axis upright, and widened to fill the square
    by `stretch`: 0 keeps its proportions, and 1 makes an ellipse a disc."""
    if picture.mask is None:
        return cv2.resize(picture.grey, (side, side), interpolation=cv2.INTER_AREA)
    moments = cv2.moments(picture.mask, binaryImage=True)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    variances, axes = np.linalg.eigh(covariance_of(moments))
    # An ellipse spans four standard deviations; the rest leaves room for a corner or a tip.
    steps = 4.8 / side * np.sqrt(variances**stretch * variances[1] ** (1 - stretch))
    grey, step = picture.grey, float(np.sqrt(steps.prod()))
    if step > 1.2:
        grey = cv2.GaussianBlur(grey, (0, 0), 0.45 * step)
    mapping = np.column_stack([axes * steps, centre - (axes * steps).sum(axis=1) * (side - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, mapping, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def covariance_of(moments: dict[str, float]) -> NDArray[Any]:
    """The 2 x 2 covariance of a region's coordinates, from its moments; positive even for a line or a point."""
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    return np.asarray(spread / max(moments["m00"], 1) + np.eye(2) / 12)
