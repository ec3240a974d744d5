"""Merges the patches' scores and the pixels' deviations into one map whose outlines fit the defects."""

import cv2
import numpy as np

from inspector_models.appearance.images import Mask, Plane, stretched

_REACH = np.ones((5, 5), np.uint8)  # patches over which one defect raises the score
_TOP = 0.8  # of the nearby peak: what scores this much belongs to the defect
_PIXEL_TOP = 0.3  # the same for deviations, whose flanks are steep already
_SPILL = 1.5  # times the rise of the median score, which is taken off all but the strongest defect
_STRONG, _MOST_SPILL = 2.0, 0.25  # a defect spills at most this share of what it scores over `_STRONG`
_FALL = 4  # the power by which the score falls below the top


def _flat_topped(values: Plane, peaks: Plane, top: float) -> Plane:
    """1 where `values` come near `peaks`, and steeply less elsewhere."""
    return np.asarray(cv2.pow((values / (top * peaks + 1e-6)).clip(0, 1), _FALL), np.float32)


def _without_spill(scores: Plane) -> Plane:
    """Takes off the rise that a strong defect gives to every patch through attention. The peak stays."""
    median, peak = max(float(np.median(scores)), 0), float(scores.max())
    if peak <= _STRONG:
        return scores
    spill = min(_SPILL * median, _MOST_SPILL * (peak - _STRONG))
    return np.asarray(scores - spill * (peak - scores) / max(peak - median, 1), np.float32)


def _joined(mask: Mask, alarms: Mask) -> Mask:
    """The connected parts of `mask` that hold one of `alarms`."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    return np.asarray((np.bincount(labels[alarms & mask], minlength=count) > 0).take(np.asarray(labels, np.intp)))


def merged(whole: Plane, near: Plane) -> Plane:
    """The scores of the whole frame and of a close-up, on the latter's grid, where `near` is 0 outside its window.

    Where both alarm, the close-up gives the box and the higher of the two gives the score.
    """
    around = stretched(whole, near.shape)
    around *= whole.max() / max(around.max(), 1e-6) if whole.max() > 0 else 1  # interpolation lowers a peak
    if (both := _joined(around > 1, near > 1)).any():
        peak = around[both].max()
        near = np.where(both & (near > 1), near * max(peak / near[both].max(), 1), near)
        around *= np.where(both, (near == 0) & (around >= _TOP * peak), around > 1)
    return np.maximum(around, near)


def score_map(patch_scores: Plane, deviations: Plane | None, shape: tuple[int, ...]) -> Plane:
    """A map of `shape` with the peaks of both inputs, in all of which 1 is the threshold.

    A patch's score spreads to its neighbours, so a strong defect would get a wide box and a weak one a dot. Each peak
    is given a flat top and steep sides instead. Where the deviations show the defect too, they give its outline.
    """
    patch_scores = _without_spill(patch_scores)
    peaks = stretched(np.asarray(cv2.dilate(patch_scores, _REACH), np.float32).clip(0), shape)
    smooth = np.asarray(cv2.resize(patch_scores, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)
    scores = peaks * _flat_topped(smooth, peaks, _TOP)
    if deviations is None:
        return scores
    if deviations.max() > 1:
        side = 2 * round(len(_REACH) / 2 * shape[0] / len(patch_scores)) + 1
        nearby = np.asarray(cv2.dilate(deviations, np.ones((side, side), np.uint8)), np.float32)
        outlined = np.maximum(peaks, nearby) * _flat_topped(deviations, nearby, _PIXEL_TOP)
        scores = np.where(nearby > 1, np.where(_joined(deviations > 1 / 2, deviations > 1), outlined, 0), scores)
    return np.asarray(np.maximum(scores, deviations), np.float32)
