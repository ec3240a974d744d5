"""Learns one repeat of a print from good images: its steps, its picture, and how far good material strays from it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from inspector_models.kernels import Pixels
from inspector_models.prints.averaging import middle, refined, views_of, with_learnt_scale, with_usual_contrast
from inspector_models.prints.lattice import MIN_REPEAT, NoRepeatError
from inspector_models.prints.registration import register, stretch_of
from inspector_models.prints.repeat import BLOCK, Repeat, coarse_image
from inspector_models.prints.search import find_repeat

_SEARCHED_SIDE = 2048  # pixels in the middle of an image that are searched for the repeat
_FEW = 5  # images on which a lattice is tried
_MIN_STRETCH_LIMIT, _STRETCH_ROOM = 0.08, 2.0  # a share of the repeat; and times the stretch of training
_CONTRAST_ROOM = 1.08  # times the range of the training images' contrasts, and more where that is wide

_NONE = (
    f"the images show no print that repeats: a repeat must be at least {MIN_REPEAT} pixels long, and the frame must "
    "hold more than one repeat each way, best one and a half"
)


def _largest_rectangle(inside: Pixels) -> tuple[slice, slice]:
    """A large rectangle within a mask: the largest square, widened and then lengthened as far as it goes."""
    _, depth, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(np.pad(inside, 1), cv2.DIST_C, 3)[1:-1, 1:-1])

    def run(band: Pixels, through: int) -> slice:
        walls = np.flatnonzero(band.min(axis=0) == 0)
        return slice(walls[walls < through].max(initial=-1) + 1, walls[walls > through].min(initial=band.shape[1]))

    columns = run(inside[y - int(depth) + 1 : y + int(depth)], x)
    return run(inside[:, columns].T, y), columns


def learn_repeat(whole: Sequence[Pixels], bit_depth: int, inside: Pixels | None = None) -> Repeat:
    """Raises NoRepeatError where the images show no print, `inside` a mask if one is given."""
    window = np.s_[:, :] if inside is None else _largest_rectangle(inside)
    images = [image[window] for image in whole]
    white = 2**bit_depth - 1
    few = [images[index] for index in np.linspace(0, len(images) - 1, _FEW).astype(int)]
    height, width = np.min([image.shape[:2] for image in few], axis=0).clip(max=_SEARCHED_SIDE)
    if min(height, width) < BLOCK:
        raise NoRepeatError(_NONE)
    if (repeat := find_repeat([middle(image, width, height) for image in few], white)) is None:
        raise NoRepeatError(_NONE)
    for _ in range(2):
        repeat = refined(views_of(images, white, repeat), white, repeat)
    views = views_of(images, white, repeat)
    least, most = np.quantile([view.light.contrast for view in views], (0, 1)).tolist()
    room = _CONTRAST_ROOM * (most / least) ** 0.25
    some = whole[:: 1 + len(whole) // _FEW]
    match = np.median([register(coarse_image(image, white), image.shape, repeat, inside).match for image in some])
    repeat = with_usual_contrast(with_learnt_scale(views, white, repeat), [view.found for view in views])
    stretches = sorted(stretch_of(view.found.warp, repeat) for view in views)
    repeat = replace(repeat, most_stretch=max(_MIN_STRETCH_LIMIT, _STRETCH_ROOM * stretches[-2:][0]))
    return replace(repeat, usual_match=float(match), least_contrast=least / room, most_contrast=most * room)
