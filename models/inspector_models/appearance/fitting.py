"""Learns a model from good images."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.appearance.background import LEAST_WEIGHT, Background
from inspector_models.appearance.comparison import Example, changed_patches
from inspector_models.appearance.completeness import Completeness, absent_among
from inspector_models.appearance.envelope import Contents, Envelope, Look, unusable
from inspector_models.appearance.features import FEATURES, describe, position_axes
from inspector_models.appearance.images import Image, Plane, for_network
from inspector_models.appearance.model import Model
from inspector_models.appearance.network import Network
from inspector_models.appearance.painting import paint_defects
from inspector_models.appearance.patch_model import PatchModel
from inspector_models.appearance.reference import Reference
from inspector_models.appearance.thresholds import (
    TIGHT_PIXEL_THRESHOLD,
    line_threshold,
    patch_threshold,
    pixel_threshold,
)
from inspector_models.errors import ModelError
from inspector_models.false_alarms import Tail

_PAINTED_IMAGES = 60
_SUSPECT_SCORE = 2.5  # a training image that scores this much against the others is taken to be defective
_SUSPECT_SHARE = 0.15  # at most; where more are odd, the material itself varies
_GROUP, _GROUP_SHARE = 3, 1 / 3  # from so many defective images up to this share, they excuse each other
_GROUP_SIGN = 1.9  # times the median score, which that many images then pass
_GROUP_SCORE = 2.0  # against the rest, from which one of such a group is taken to be defective


class _Described(NamedTuple):
    """What the network makes of the good images, by their index."""

    features: dict[int, Plane]
    turned: dict[int, list[Plane]]
    examples: list[Example]
    position_axes: Plane


def fit_model(
    images: Sequence[Image], network: Network, colour: bool, inside: Plane | None = None
) -> tuple[Model, dict[int, str], dict[int, float]]:
    """The model; the images that were left out, with the reason for each; and the others' held-out scores.

    `images` are as `for_detail` gives them. `inside`, where given, is 1 on the pixels that are inspected.
    """
    most = max(int(_SUSPECT_SHARE * len(images)), 1)
    looks = [Look.of(image) for image in images]
    suspects = unusable(looks, most)
    usable = [index for index in range(len(images)) if index not in suspects]

    @cache
    def described(coarse: bool) -> _Described:
        return _describe({index: for_network(images[index], coarse) for index in usable}, network, turn=not coarse)

    def peak(scores: Plane) -> float:
        return float(
            (
                scores
                if inside is None
                else scores * (cv2.resize(inside, scores.shape[::-1], interpolation=cv2.INTER_AREA) > 0)
            ).max()
        )

    def fit_on(kept: list[int]) -> tuple[Model, dict[int, float]]:
        """The model of these images, and the score of each against the others."""
        reference, deviations = Reference.fit([images[index] for index in kept]) or (None, [None] * len(kept))
        pixel_peaks = np.array([0 if each is None else peak(each.spots) for each in deviations])
        always_aligns = reference is not None and reference.always_aligns
        on_pixels = pixel_threshold(pixel_peaks[pixel_peaks > 0] if pixel_peaks.any() else pixel_peaks, always_aligns)
        backed = always_aligns and on_pixels <= TIGHT_PIXEL_THRESHOLD
        if reference and backed:
            line_peaks = np.array([peak(each.lines) for each in deviations if each])
            reference.line_weight = on_pixels / line_threshold(line_peaks)
            pixel_peaks = np.maximum(pixel_peaks, line_peaks * reference.line_weight)

        features, turned, examples, positions = described(backed)
        good = [features[index] for index in kept]
        own = [each._replace(source=kept.index(each.source)) for each in examples if each.source in kept]
        background = Background.fit(good) if inside is None else Background.none(FEATURES)  # a mask decides
        if backed:  # the aligned comparison sees the background in full, and the network has stray peaks in its corners
            background = replace(background, weight=LEAST_WEIGHT)
        patches, patch_scores, painted_scores = PatchModel.fit(
            good, [turned[n] for n in kept], own, background, positions
        )
        patch_peaks = np.array([peak(scores) for scores in patch_scores])
        painted = [each for example, scores in zip(own, painted_scores, strict=True) for each in example.peaks(scores)]
        on_patches = patch_threshold(patch_peaks, painted, backed)

        envelope = Envelope.fit([looks[index] for index in kept])
        points = list(map(patches.points, good))
        contents, completeness = Contents.fit([each.placed for each in points]), None
        if background.exists and not backed:
            completeness = Completeness.fit(points, list(map(background.on_part, good)))
        scores = np.maximum(patch_peaks / on_patches, pixel_peaks / on_pixels)
        tail = Tail.fit(scores)
        model = Model(
            colour, network, backed, envelope, patches, contents, completeness, on_patches, reference, on_pixels, tail
        )
        return model, dict(zip(kept, scores, strict=True))

    model, scores = fit_on(usable)
    features = described(model.coarse).features
    if absent := absent_among({index: model.patches.background.on_part(features[index]) for index in usable}):
        suspects |= dict.fromkeys(absent, "it shows little or nothing of the part")
        usable = [index for index in usable if index not in absent]
        model, scores = fit_on(usable)
    worst = sorted(scores, key=lambda index: -scores[index])
    odd = {index: scores[index] for index in worst[:most] if scores[index] > _SUSPECT_SCORE}
    count = int(_GROUP_SHARE * len(usable))
    if count >= _GROUP and scores[worst[_GROUP - 1]] > _GROUP_SIGN * np.median(list(scores.values())):
        of_rest, group = fit_on(sorted(worst[count:]))[0], {}
        for index in worst[:count]:
            with suppress(ModelError):  # a look that is rare, but was accepted above
                group[index] = peak(of_rest.judge(images[index]).scores)
        group = {index: score for index, score in group.items() if score > _GROUP_SCORE}
        odd = group if len(group) >= _GROUP else odd
    if odd:
        suspects |= {index: f"it is unlike the others (score {score:.1f})" for index, score in odd.items()}
        model, scores = fit_on([index for index in usable if index not in odd])
    return model, suspects, scores


def _describe(images: dict[int, Image], network: Network, turn: bool) -> _Described:
    quarters = (1, 2, 3) if turn else ()
    return _Described(
        {index: describe(network, image) for index, image in images.items()},
        {index: [describe(network, np.rot90(image, n).copy()) for n in quarters] for index, image in images.items()},
        _painted_examples(images, network),
        position_axes(network, next(iter(images.values())).shape),
    )


def _painted_examples(images: dict[int, Image], network: Network) -> list[Example]:
    random, examples = np.random.default_rng(0), []
    for source in np.resize(list(images), _PAINTED_IMAGES).tolist():
        painted = paint_defects(images[source], random)
        features = describe(network, painted)
        examples.append(Example(source, features, changed_patches(images[source], painted, features.shape)))
    return examples
