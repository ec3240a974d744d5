"""Learns a model from good images. Each image is judged only by what was learnt from the others."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from inspector_models.detector import Tuning
from inspector_models.exposure import check_exposure
from inspector_models.false_alarms import Tail
from inspector_models.kernels import Pixels, Plane
from inspector_models.texture.channels import floors
from inspector_models.texture.decision.evidence import Baseline, Measurement
from inspector_models.texture.decision.gate import Gate, Peaks, Scales, bound
from inspector_models.texture.decision.positions import fit_position_weights
from inspector_models.texture.decision.signature import Envelope, Signature, signature
from inspector_models.texture.decision.wide_stains import deepest_dip, dip_limit
from inspector_models.texture.features.pattern import FixedPattern, frame_plane
from inspector_models.texture.features.pyramid import Pyramid
from inspector_models.texture.material.cutting import cut_material
from inspector_models.texture.material.layout import Layout
from inspector_models.texture.material.limits import EdgeLimits
from inspector_models.texture.material.patch import Patch
from inspector_models.texture.model import TextureModel
from inspector_models.threads import map_on_threads

# A fold is a run of consecutive images, since neighbouring frames of a video are near copies.
_PATTERN_FOLDS, _GATE_FOLDS = 4, 10
MIN_THRESHOLD = 1.3  # on the gate's distance, where 1 is the limit of a single channel
MAX_ALARMS = 0.1  # the threshold rises until the held-out images promise no more than this
_SUSPECT_MULTIPLE = 1.5  # times MIN_THRESHOLD: an image that scores more, scaled by the quieter ones, is left out
_MAX_SUSPECTS = 0.2  # of the images; what shows in more of them is normal for the material


def _folds(count: int, folds: int) -> list[tuple[list[int], list[int]]]:
    """For each fold, the indices in it and those outside it."""
    runs = [run.tolist() for run in np.array_split(np.arange(count), min(folds, count))]
    return [(run, [index for index in range(count) if index not in run]) for run in runs]


def _measure(
    patches: Sequence[Patch], bit_depth: int
) -> tuple[FixedPattern, Sequence[Measurement], Sequence[Signature], Sequence[float]]:
    """The fixed pattern; and each patch's measurement, signature and deepest dip, with a pattern of other folds."""
    planes = map_on_threads(frame_plane, patches)

    def measure_fold(fold: tuple[list[int], list[int]]) -> list[tuple[Measurement, Signature, float]]:
        run, others = fold
        pattern = FixedPattern.fit([planes[index] for index in others])
        return [_measure_patch(patches[index], pattern, bit_depth) for index in run]

    measured = chain.from_iterable(map_on_threads(measure_fold, _folds(len(patches), _PATTERN_FOLDS)))
    measurements, signatures, dips = zip(*measured, strict=True)
    return FixedPattern.fit(planes), measurements, signatures, dips


def _measure_patch(patch: Patch, pattern: FixedPattern, bit_depth: int) -> tuple[Measurement, Signature, float]:
    pyramid = Pyramid(patch.pixels, pattern.under(patch))
    return Measurement.of(pyramid), signature(pyramid, patch.pixels, bit_depth), deepest_dip(pyramid)


def _summarise(measurements: Sequence[Measurement]) -> tuple[Baseline, Plane, list[Peaks]]:
    """The baseline, the position weights, and each image's peaks under the weights of the other images."""
    baseline = Baseline.fit(measurements)
    evidence = map_on_threads(baseline.evidence, measurements)
    position_weights, held_out = fit_position_weights(evidence, floors(measurements[0].colour))
    return baseline, position_weights, map_on_threads(Peaks.of, held_out)


def _suspects(peaks: Sequence[Peaks], signatures: Sequence[Signature], colour: bool) -> dict[int, str]:
    """The images that seem not to be good, and why; at most `_MAX_SUSPECTS` of them."""
    most = int(_MAX_SUSPECTS * len(peaks))
    envelope, scales = Envelope.fit(signatures, trim=most), Scales.fit(peaks, colour, upper=0.7)
    suspects = {index: fault for index, seen in enumerate(signatures) if (fault := envelope.fault(seen, clear=True))}
    scores = [float(bound(scales.features(image.cells, image.area)).max()) for image in peaks]
    for index in np.argsort(scores)[::-1].tolist():
        if scores[index] > _SUSPECT_MULTIPLE * MIN_THRESHOLD:
            suspects.setdefault(index, "it seems to hold a defect")
    return dict(sorted(list(suspects.items())[:most]))


def fit_model(
    frames: Sequence[Pixels], bit_depth: int, area: Tuning, sides: Sequence[bool]
) -> tuple[TextureModel, dict[int, str], dict[int, float]]:
    """A model; the images that were left out, with why; and the held-out scores of the others."""
    colour = frames[0].ndim == 3
    layout = Layout.fit(frames, bit_depth, sides)
    limits = EdgeLimits.fit(layout, frames, bit_depth)
    patches = [cut_material(frame, bit_depth, layout, limits, area)[0] for frame in frames]
    check_exposure([patch.pixels for patch in patches], bit_depth)
    pattern, measurements, signatures, dips = _measure(patches, bit_depth)
    baseline, weights, peaks = _summarise(measurements)
    if suspects := _suspects(peaks, signatures, colour):
        kept = [patch for index, patch in enumerate(patches) if index not in suspects]
        pattern, measurements, signatures, dips = _measure(kept, bit_depth)
        baseline, weights, peaks = _summarise(measurements)

    scores = []
    for run, others in _folds(len(peaks), _GATE_FOLDS):
        gate = Gate.fit([peaks[index] for index in others], colour)
        scores += [gate.distance(gate.scales.features(peaks[index].cells, peaks[index].area)).max() for index in run]
    tail = Tail.fit(scores)
    threshold = max(MIN_THRESHOLD, tail.threshold(MAX_ALARMS))
    gate = Gate.fit(peaks, colour)
    envelope, dip = Envelope.fit(signatures), dip_limit(dips)
    model = TextureModel(colour, layout, limits, pattern, envelope, baseline, weights, gate, tail, threshold, dip)
    fitted = [index for index in range(len(frames)) if index not in suspects]
    held_out = {index: float(score / threshold) for index, score in zip(fitted, scores, strict=True)}
    return model, suspects, held_out
