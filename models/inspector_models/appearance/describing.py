"""Runs the network on the training images, and on turned and painted copies of them."""

from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from inspector_models.appearance.comparison import Example, changed_patches
from inspector_models.appearance.features import describe, position_axes
from inspector_models.appearance.images import Image, Plane
from inspector_models.appearance.network import Network
from inspector_models.appearance.painting import paint_defects
from inspector_models.appearance.weights import PATCH
from inspector_models.threads import map_on_threads

_PAINTED_IMAGES = 60

Known = dict[object, Plane]  # what one network has given so far


class Described(NamedTuple):
    """What the network makes of one good image."""

    features: Plane
    turned: list[Plane]  # after one, two and three quarter turns, or none
    painted: list[Example]


class Describer:
    """The network takes most of training's time, and `train` fits twice on nearly the same images: so it keeps all."""

    def __init__(self, network: Network, known: Known) -> None:
        self.network, self._known = network, known

    def features(self, image: Image) -> Plane:
        """Of an image whose sides are whole patches."""
        if (key := (image.shape, _digest(image))) not in self._known:
            self._known[key] = describe(self.network, image)
        return self._known[key]

    def position_axes(self, features: Plane) -> Plane:
        """Of images with as many rows and columns of patches as `features`."""
        shape = (features.shape[0] * PATCH, features.shape[1] * PATCH, 3)
        if shape not in self._known:
            self._known[shape] = position_axes(self.network, shape)
        return self._known[shape]

    def with_copies(self, images: Mapping[int, Image], turn: bool) -> dict[int, Described]:
        """Each image seeds its own painted defects, so that they stay the same when other images are added."""
        counts = np.bincount(np.resize(list(images), _PAINTED_IMAGES), minlength=max(images) + 1)

        def described(index: int) -> Described:
            image = images[index]
            turned = [self.features(np.rot90(image, quarters).copy()) for quarters in ((1, 2, 3) if turn else ())]
            random, painted = np.random.default_rng(_digest(image)), []
            for _ in range(counts[index]):
                features = self.features(copy := paint_defects(image, random))
                painted.append(Example(index, features, changed_patches(image, copy, features.shape)))
            return Described(self.features(image), turned, painted)

        return dict(zip(images, map_on_threads(described, images), strict=True))


def _digest(image: Image) -> int:
    return int.from_bytes(sha256(image.tobytes()).digest())
