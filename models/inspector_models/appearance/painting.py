"""Paints made-up defects on good images, so that training can learn what damage looks like on this material."""

import cv2
import numpy as np

from inspector_models.appearance.images import Image, Plane, blurred, grey
from inspector_models.painting import Place, blob, choose_places, crooked_path, line, moved

DEFECTS_PER_IMAGE = 6

# A painter gives a cover, and the content that shows under it. Sizes are in pixels of the network's image.
Paint = tuple[Plane, Plane]
Random = np.random.Generator


def paint_defects(image: Image, random: Random) -> Image:
    """A copy of a BGR image with defects of several kinds."""
    painted, kinds = image.astype(np.float32), random.permutation(len(_PAINTERS))
    for kind, centre in zip(kinds, choose_places(grey(image), DEFECTS_PER_IMAGE, random), strict=False):
        cover, content = _PAINTERS[kind](image, centre, random)
        covered = np.nonzero(cover)
        painted[covered] += cover[covered][:, None] * (content[covered].clip(0, 255) - painted[covered])
    return painted.astype(np.uint8)


def _size(least: float, most: float, random: Random) -> float:
    return float(np.exp(random.uniform(np.log(least), np.log(most))))


def _shaded(image: Image, strength: float, random: Random) -> Plane:
    """The image moved towards black or, less often, towards white."""
    target = np.float32(0 if random.random() < 0.7 else 255)
    return np.asarray(image + np.float32(strength) * (target - image), np.float32)


def _elsewhere(image: Image, centre: Place, random: Random) -> Plane:
    """The image, turned and shifted so that a random place lies at `centre`."""
    matrix = cv2.getRotationMatrix2D(centre.tolist(), random.uniform(-180, 180), 1)
    matrix[:, 2] = matrix[:, 2] + random.random(2) * image.shape[1::-1] - centre
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, image.shape[1::-1]
    return cv2.warpAffine(image, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT).astype(np.float32)


def _speck(image: Image, centre: Place, random: Random) -> Paint:
    return blob(image.shape, centre, _size(1.5, 4, random), random), _shaded(image, random.uniform(0.4, 0.9), random)


def _spot(image: Image, centre: Place, random: Random) -> Paint:
    return blob(image.shape, centre, _size(2, 8, random), random), _shaded(image, random.uniform(0.35, 0.9), random)


def _stain(image: Image, centre: Place, random: Random) -> Paint:
    return blob(image.shape, centre, _size(8, 30, random), random), _shaded(image, random.uniform(0.25, 0.7), random)


def _tint(image: Image, centre: Place, random: Random) -> Paint:
    content = image * np.exp(random.normal(0, 0.3, 3)) + random.normal(0, 20, 3)
    return blob(image.shape, centre, _size(4, 25, random), random), content.astype(np.float32)


def _roughness(image: Image, centre: Place, random: Random) -> Paint:
    grain = blurred(random.standard_normal(image.shape[:2], np.float32), random.uniform(0.7, 2.5))
    gains = 1 + grain[..., None] * (random.uniform(0.15, 0.4) / float(grain.std()))
    return blob(image.shape, centre, _size(6, 25, random), random), np.asarray(image * gains, np.float32)


def _hairline(image: Image, centre: Place, random: Random) -> Paint:
    cover = line(image.shape, centre + crooked_path(random) * _size(15, 80, random), 1)
    return cover, _shaded(image, random.uniform(0.2, 0.5), random)


def _crack(image: Image, centre: Place, random: Random) -> Paint:
    points = centre + crooked_path(random) * _size(20, 110, random)
    return line(image.shape, points, int(random.choice([1, 1, 2, 3]))), _shaded(image, random.uniform(0.3, 0.9), random)


def _gap(image: Image, centre: Place, random: Random) -> Paint:
    """A wide crack, through which something else shows, such as the belt."""
    cover = line(image.shape, centre + crooked_path(random) * _size(25, 90, random), int(_size(4, 16, random)))
    return cover, _elsewhere(image, centre, random) * np.float32(random.uniform(0.5, 1))


def _moved_piece(image: Image, centre: Place, random: Random) -> Paint:
    radius = _size(5, 28, random)
    return blob(image.shape, centre, radius, random), moved(image, centre, radius, random)


def _foreign_piece(image: Image, centre: Place, random: Random) -> Paint:
    return blob(image.shape, centre, _size(4, 22, random), random), _elsewhere(image, centre, random)


_PAINTERS = (_speck, _spot, _stain, _tint, _roughness, _hairline, _crack, _gap, _moved_piece, _foreign_piece)
