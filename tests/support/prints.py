"""Random prints, made without the product's simulator: any lattice, on cloth that stretches with them or on paper."""

import cv2
import numpy as np

from tests.support.materials import to_8_bits

STYLES = ("polka", "half-drop", "pinstripes", "diagonal", "tartan", "scattered", "motif on a grid", "tone on tone")
DEFECTS = ("missing", "extra", "recoloured", "misregister", "stain", "hole")
_FINE = 3  # samples of a tile to each pixel


class RandomPrint:
    """Each `seed` is another article of its style. Defects of the print befall its last ink."""

    def __init__(self, style, seed=0, colour=False, size=(640, 480), stretch=0.02, skew=1.0, wave=1.5):
        self.seed, self.colour, self.size = seed, colour, size
        self.stretch, self.skew, self.wave = stretch, skew, wave
        rng = np.random.default_rng([seed, STYLES.index(style)])
        self.weave, self.pitch = rng.choice([0, 0.04, 0.08]), rng.uniform(3.3, 7)
        self.ground = rng.uniform(170, 225, 3)
        self.inks = [rng.permutation([0.15, 0.3, 0.55]) * self.ground for _ in range(3)]
        if style == "tone on tone":
            self.inks = [self.ground * share for share in (0.85, 0.8, 0.75)]
        elif rng.random() < 0.3:  # light inks on a dark ground
            self.ground, self.inks = rng.uniform(50, 80, 3), [rng.uniform(140, 230, 3) for _ in range(3)]
        self.steps, self.covers = _design(style, rng)

    def frame(self, number, defect=None):
        """The pixels, and the box of what `defect` changed. "blocked" and "slipped" are in every repeat."""
        rng, (width, height) = np.random.default_rng([self.seed, number]), self.size
        x, y = np.arange(width, dtype=np.float32)[None], np.arange(height, dtype=np.float32)[:, None]
        (a, d), (b, c) = 1 + self.stretch * rng.uniform(-1, 1, 2), np.radians(self.skew) * rng.uniform(-1, 1, 2)
        u = a * x + b * y + rng.uniform(0, 999) + self.wave * np.sin(y / 110 + rng.uniform(0, 7))
        v = c * x + d * y + rng.uniform(0, 999) + self.wave * np.sin(x / 170 + rng.uniform(0, 7))
        covers = [self.look_up(cover, u, v) for cover in self.covers]
        cloth = 1 + self.weave * (np.sin(2 * np.pi * u / self.pitch) + np.sin(2 * np.pi * v / self.pitch))
        cloth = cloth + cv2.GaussianBlur(rng.standard_normal(u.shape, np.float32), (0, 0), 1) * (0.01 + self.weave)
        light = rng.uniform(0.95, 1.05) * (1 - 0.15 * (2 * x / width - 1) ** 2)
        picture, box = self._inked(covers, self.inks), None
        if defect:
            spoilt = self._spoilt(defect, picture, covers, u, v, np.random.default_rng([number, 1]))
            box = cv2.boundingRect((np.abs(spoilt - picture).max(axis=2) > 6).astype(np.uint8))
            picture = spoilt
        picture = picture * (cloth * light)[..., None].astype(np.float32)
        picture = picture if self.colour else picture[..., 0]
        return to_8_bits(picture + 2 * rng.standard_normal(picture.shape, np.float32)), box

    def look_up(self, cover, u, v):
        (a, b), (c, d) = np.linalg.inv(self.steps).tolist()
        x, y = ((place - np.floor(place)) * len(cover) for place in (a * u + b * v, c * u + d * v))
        return cv2.remap(cover, np.float32(x), np.float32(y), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def _inked(self, covers, inks):
        def seen(colour):
            return np.float32(colour if self.colour else [np.dot(colour, (0.114, 0.587, 0.299))])

        picture = seen(self.ground)
        for cover, ink in zip(covers, inks, strict=False):
            picture = picture + cover[..., None] * (seen(ink) - picture)
        return picture

    def _spoilt(self, defect, picture, covers, u, v, rng):
        *others, last = covers
        inks, rows, columns = list(self.inks), *np.ogrid[: len(u), : u.shape[1]]
        suitable = {"extra": cv2.blur(sum(covers), (9, 9)), "stain": 0 * last, "hole": 0 * last}.get(defect, -last)
        inner = suitable[30:-30, 30:-30]
        row, column = rng.choice(np.argwhere(inner <= inner.min() + 0.05)) + 30
        distance = np.hypot(rows - row, columns - column).astype(np.float32)
        if defect == "stain":
            return picture * (1 - 0.3 * np.clip((28 - distance) / 8, 0, 1))[..., None]
        if defect == "hole":
            return picture + np.clip(7 - distance, 0, 1)[..., None] * (
                (10 if self.ground.mean() > 100 else 250) - picture
            )
        if defect == "recoloured":
            inks[len(others)] = (inks[len(others)][::-1] + self.ground) / 2
        elif defect == "blocked":
            cover = self.covers[-1].copy()
            spot = np.unravel_index(cv2.blur(cover, (15, 15)).argmax(), cover.shape)
            last = self.look_up(cv2.circle(cover, (int(spot[1]), int(spot[0])), 3 * _FINE, 0, -1), u, v)
        elif defect in ("misregister", "slipped"):
            last = self.look_up(self.covers[-1], u + 3, v + 1.5)
        else:
            last = np.maximum(last, np.clip(7 - distance, 0, 1)) if defect == "extra" else 0 * last
        reach = {"blocked": np.inf, "slipped": np.inf, "misregister": 30}.get(defect, 16)
        return np.where(distance[..., None] < reach, self._inked([*others, last], inks), picture)


def _design(style, rng):
    """The lattice's steps as columns, and each ink's cover of one repeat."""
    large = style in ("scattered", "motif on a grid", "tone on tone")
    size = rng.uniform(90, 230) if large else rng.uniform(24, 90)
    steps, side = np.diag([size, size * rng.uniform(0.8, 1.2)]), round(size * _FINE)
    covers = np.zeros((1 if style == "polka" else 2, side, side), np.float32)
    if style in ("polka", "half-drop"):
        steps[1, 0] = steps[1, 1] / 2 * (style == "half-drop")
        for cover, place in zip(covers, (0.3, 0.75), strict=False):
            cv2.circle(cover, (round(place * side),) * 2, round(side * rng.uniform(0.12, 0.22)), 1, -1)
    elif style in ("pinstripes", "diagonal", "tartan"):
        covers[0, :, : round(side * (0.06 if style == "pinstripes" else 0.35))] = 1
        covers[1, :, round(0.7 * side) : round(0.7 * side) + 4 * _FINE] = 1
        if style == "tartan":
            covers = (covers + covers.transpose(0, 2, 1)) * np.float32([0.5, 1])[:, None, None]
        turn = rng.uniform(0.3, 1.2) if style == "diagonal" else np.pi / 2 * rng.integers(2)
        steps = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) @ steps
    elif style == "motif on a grid":
        lines = np.arange(side) * 4 % side < side / 5
        covers[0] = lines | lines[:, None]
        cv2.circle(covers[1], (round(0.4 * side),) * 2, 6 * _FINE, 1, -1)
    else:
        for index in range(rng.integers(4, 16)):
            shape, axes = np.zeros((side, side), np.float32), rng.uniform(8, 36, 2) * _FINE
            cv2.ellipse(shape, ((side / 2, side / 2), axes, rng.uniform(0, 180)), 1, -1)
            covers[index % 2] += np.roll(shape, rng.integers(side, size=2), (0, 1))
    padded = (np.pad(cover.clip(0, 1), 9, "wrap") for cover in covers)
    return steps, [cv2.GaussianBlur(cover, (0, 0), 0.6 * _FINE)[9:-9, 9:-9].copy() for cover in padded]


def is_found(finding, boxes, slack=16):
    """Whether a fifth of some reported box lies on one of the true `boxes`, grown by `slack`."""
    for x, y, width, height, *_ in finding.regions:
        for left, top, wide, tall in boxes:
            across = min(x + width, left + wide + slack) - max(x, left - slack)
            down = min(y + height, top + tall + slack) - max(y, top - slack)
            if min(across, down) > 0 and across * down >= 0.2 * width * height:
                return True
    return False
