"""Learns a model from good images."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.background import Background
from inspector_models.appearance.close_up import PartFinder
from inspector_models.appearance.completeness import absent_among
from inspector_models.appearance.describing import Described, Describer
from inspector_models.appearance.envelope import Envelope, Look, unusable
from inspector_models.appearance.images import Image, Plane, for_detail, for_network
from inspector_models.appearance.model import CloseUp, Model
from inspector_models.appearance.reference import Reference
from inspector_models.appearance.rim import Rim
from inspector_models.appearance.thresholds import TIGHT_PIXEL_THRESHOLD, line_threshold, pixel_threshold
from inspector_models.appearance.view import ALONE, AROUND_CLOSE_UP, OF_CLOSE_UP, WITH_TIGHT_PIXELS, Role, View, peak
from inspector_models.errors import ModelError
from inspector_models.false_alarms import Tail
from inspector_models.threads import map_on_threads

_SUSPECT_SCORE = 2.5  # a training image that scores this much against the others is taken to be defective
_SUSPECT_SHARE = 0.15  # at most; where more are odd, the material itself varies
_GROUP, _GROUP_SHARE = 3, 1 / 3  # from so many defective images up to this share, they excuse each other
_GROUP_SIGN = 1.9  # times the median score, which that many images then pass
_GROUP_SCORE = 2.0  # against the rest, from which one of such a group is taken to be defective


def fit_model(
    sources: Sequence[Image], describer: Describer, colour: bool, inside: Plane | None = None
) -> tuple[Model, dict[int, str], dict[int, float]]:
    """The model; the images that were left out, with the reason for each; and the others' held-out scores.

    `sources` are as `for_close_up` gives them. `inside`, where given, is 1 on the pixels that are inspected.
    """
    images, most = list(map(for_detail, sources)), max(int(_SUSPECT_SHARE * len(sources)), 1)
    looks = [Look.of(image) for image in images]
    suspects = unusable(looks, most)
    usable = [index for index in range(len(images)) if index not in suspects]

    @cache
    def whole(coarse: bool) -> dict[int, Described]:
        return describer.with_copies({index: for_network(images[index], coarse) for index in usable}, turn=not coarse)

    @cache
    def close() -> tuple[PartFinder, dict[int, Described]] | None:
        if inside is not None or (finder := _part_finder([images[index] for index in usable], describer)) is None:
            return None
        cuts = {index: finder.find(images[index]).cut(sources[index]) for index in usable}
        return finder, describer.with_copies(cuts, turn=False)

    def view(described: dict[int, Described], kept: list[int], role: Role) -> tuple[View, Plane]:
        axes = describer.position_axes(described[kept[0]].features)
        return View.fit({index: described[index] for index in kept}, axes, role, inside)

    def fit_on(kept: list[int]) -> tuple[Model, dict[int, float]]:
        """The model of these images, and the score of each against the others."""
        reference, on_pixels, scores = _aligned([images[index] for index in kept], inside)
        role, close_up = WITH_TIGHT_PIXELS if reference and reference.line_weight else ALONE, None
        if role is ALONE and (found := close()):
            near, near_scores = view(found[1], kept, OF_CLOSE_UP)
            role, close_up, scores = AROUND_CLOSE_UP, CloseUp(found[0], near), np.maximum(scores, near_scores)
        coarse = role is not ALONE
        frame, frame_scores = view(whole(coarse), kept, role)
        scores, envelope = np.maximum(scores, frame_scores), Envelope.fit([looks[index] for index in kept])
        background, rim = frame.patches.background, None
        if background.exists:
            on_part = [background.on_part(whole(coarse)[index].features) for index in kept]
            rim = Rim.fit([images[index] for index in kept], on_part)
        model = Model(
            colour, describer.network, coarse, envelope, frame, rim, close_up, reference, on_pixels, Tail.fit(scores)
        )
        return model, dict(zip(kept, scores, strict=True))

    model, scores = fit_on(usable)
    on_part = model.whole.patches.background.on_part
    if absent := absent_among({index: on_part(whole(model.coarse)[index].features) for index in usable}):
        suspects |= dict.fromkeys(absent, "it shows little or nothing of the part")
        usable = [index for index in usable if index not in absent]
        close.cache_clear()
        model, scores = fit_on(usable)
    worst = sorted(scores, key=lambda index: -scores[index])
    odd = {index: scores[index] for index in worst[:most] if scores[index] > _SUSPECT_SCORE}
    count = int(_GROUP_SHARE * len(usable))
    if count >= _GROUP and scores[worst[_GROUP - 1]] > _GROUP_SIGN * np.median(list(scores.values())):
        of_rest, group = fit_on(sorted(worst[count:]))[0], {}
        for index in worst[:count]:
            with suppress(ModelError):  # a look that is rare, but was accepted above
                group[index] = peak(of_rest.judge(sources[index]).scores, inside)
        group = {index: score for index, score in group.items() if score > _GROUP_SCORE}
        odd = group if len(group) >= _GROUP else odd
    if odd:
        suspects |= {index: f"it is unlike the others (score {score:.1f})" for index, score in odd.items()}
        model, scores = fit_on([index for index in usable if index not in odd])
    return model, suspects, scores


def _aligned(images: Sequence[Image], inside: Plane | None) -> tuple[Reference | None, float, NDArray[np.floating]]:
    """The aligned comparison, if the images align; its threshold; and each image's score against the others."""
    reference, deviations = Reference.fit(images) or (None, [None] * len(images))
    peaks = np.array([0 if each is None else peak(each.spots, inside) for each in deviations])
    threshold = pixel_threshold(peaks[peaks > 0] if peaks.any() else peaks, bool(reference and reference.always_aligns))
    if reference and reference.always_aligns and threshold <= TIGHT_PIXEL_THRESHOLD:
        line_peaks = np.array([peak(each.lines, inside) for each in deviations if each])
        reference.line_weight = threshold / line_threshold(line_peaks)
        peaks = np.maximum(peaks, line_peaks * reference.line_weight)
    return reference, threshold, peaks / threshold


def _part_finder(images: Sequence[Image], describer: Describer) -> PartFinder | None:
    """If the images show a part on a background, and a close-up of it would show more."""
    features = map_on_threads(describer.features, map(for_network, images))
    if not (background := Background.fit(features, describer.position_axes(features[0]))).exists:
        return None
    return PartFinder.fit(images, [background.without_crumbs(each).astype(np.float32) for each in features])
