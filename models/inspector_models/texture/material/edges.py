"""Finds where background and selvedge end, from profiles of tone and texture across a grey frame."""

import numpy as np
from numpy.typing import NDArray

from inspector_models.kernels import Pixels, Plane, f32, kernel, kernel_part
from inspector_models.texture.planes import small_median

STEP = 4  # pixels to a profile sample
_STRIPS = 4  # a block's profile is the median of this many strips, so a defect beside the edge does not move it
_STRIP_SAMPLES = 16  # rows read in each strip
PROFILE_GAIN = STEP * _STRIP_SAMPLES  # pixels that are summed into a sample's tone
_OUTSIDE, _INSIDE = 12, 40  # samples compared on either side of a candidate edge
_SELVEDGE_REACH = 32  # samples that a selvedge can span
_TONE_WEIGHT = 2.0  # light changes tone across a web about half as much as focus changes texture
_MAX_DIFFERENCE = 1.5  # from the material: more counts the same, so that structure in the background is no edge
CLEAR_EDGE = 0.3  # a smaller step in that difference is shading or a defect
_ODD_SPREADS = 3.5  # a sample this far from the material beside it belongs to the selvedge
_EVEN_LIGHT = 0.03  # a smaller change of tone beside the selvedge may be the material's own unevenness
_PLAIN_COST = 0.3  # a selvedge may hold three plain samples for each odd one
_PLAIN_GAP = 4  # plain samples that end a selvedge once its learnt width is reached
_RISE_SPAN = 5  # samples over which a blurred or slanted edge rises
_STEEPENING = 2.0  # times: how much faster shading may change at the border than further in
_STEP_SPAN = 8  # samples that are averaged on either side of a step within the material
_LEAST_STEPS = (0.028, 0.25, 0.25)  # of each feature; smooth light and a real weave's streaks make less
FRAY = 8  # pixels left out inside the last odd sample, since an edge frays


@kernel
def profile(grey: Pixels) -> Plane:
    """The logarithms of tone, and of contrast across and along, for each STEP columns: shape (3, samples)."""
    height, width = grey.shape
    samples = width // STEP
    strips = np.zeros((_STRIPS, 3, samples), f32)
    sums = np.empty((3, width), f32)
    for strip in range(_STRIPS):
        sums[:] = 0
        tone, across, along = sums[0], sums[1], sums[2]
        for sample in range(_STRIP_SAMPLES):
            y = (strip * _STRIP_SAMPLES + sample) * (height - 2) // (_STRIPS * _STRIP_SAMPLES)
            row, right, below = grey[y], grey[y, 2:], grey[y + 2]
            for x in range(width - 2):
                value = f32(row[x])
                tone[x] += value
                across[x] += abs(f32(right[x]) - value)
                along[x] += abs(f32(below[x]) - value)
        for feature in range(3):
            line = sums[feature]
            line[width - 2 :] = line[width - 3]
            for x in range(samples):
                strips[strip, feature, x] = line[4 * x] + line[4 * x + 1] + line[4 * x + 2] + line[4 * x + 3]
    result = np.empty((3, samples), f32)
    dark = f32(0.05 * strips[0, 0].mean() + 1)
    for x in range(samples):
        for feature in range(3):
            a, b, c, d = strips[0, feature, x], strips[1, feature, x], strips[2, feature, x], strips[3, feature, x]
            result[feature, x] = (max(min(a, b), min(c, d)) + min(max(a, b), max(c, d))) / 2
        tone_here = result[0, x] + dark
        result[0, x] = np.log(tone_here)
        result[1, x] = np.log(result[1, x] / tone_here + f32(0.004))
        result[2, x] = np.log(result[2, x] / tone_here + f32(0.004))
    return result


@kernel_part
def _steepest_step(features: Plane) -> tuple[int, float]:
    """The sample where the difference from the frame's middle drops most, from left to right, and that drop."""
    samples = features.shape[1]
    difference = np.zeros(samples, f32)
    for feature in range(3):
        line = features[feature]
        middle = small_median(line[samples // 3 : samples - samples // 3 : 1 + samples // 96].copy())
        weight = _TONE_WEIGHT if feature == 0 else 1.0
        for x in range(samples):
            difference[x] = max(difference[x], min(weight * abs(line[x] - middle), _MAX_DIFFERENCE))
    total = np.zeros(samples + 1, f32)
    for x in range(samples):
        total[x + 1] = total[x] + difference[x]
    place, steepest, plain = 0, 0.0, 0
    for x in range(1, samples // 2):
        plain = plain + 1 if difference[x] < CLEAR_EDGE else 0
        if plain > 2 * _PLAIN_GAP and steepest >= 2 * CLEAR_EDGE:
            break  # the material has begun, and any further step is a defect
        start, stop = max(x - _OUTSIDE, 0), min(x + _INSIDE, x + samples // 4)
        outside = min((total[x] - total[start]) / (x - start), total[x] / x)
        drop = outside - (total[stop] - total[x]) / (stop - x)
        if drop >= steepest - 1e-4:
            place, steepest = x, drop
    return place, steepest


@kernel_part
def _end_of_selvedge(features: Plane, edge: int, known: int, web: bool) -> int:
    """The sample after the dense run of odd ones that starts at `edge`. Past `known` samples, a gap ends the run."""
    samples = features.shape[1]
    reach = min(edge + min(_SELVEDGE_REACH, samples // 8), samples // 2 + samples // 8)
    oddness = np.zeros(reach, f32)
    for feature in range(3):
        beside = features[feature, reach : min(reach + _INSIDE, reach + samples // 4)].copy()
        usual, half = small_median(beside.copy()), len(beside) // 2
        # Light falls off towards the sides of a web, so the tone may carry on as it runs beside the selvedge.
        slope = 0.0
        if web and feature == 0 and half:
            rise = small_median(beside[half:].copy()) - small_median(beside[:half].copy())
            slope = rise / half if abs(rise) > _EVEN_LIGHT else 0.0
        for x in range(len(beside)):
            beside[x] = abs(beside[x] - usual)
        spread = 1.48 * small_median(beside) + (0.006 if feature == 0 else 0.03)
        for x in range(edge, reach):
            off, shaded = features[feature, x] - usual, slope * (x - reach - half)
            oddness[x] = max(oddness[x], max(off - max(shaded, 0), min(shaded, 0) - off) / spread)
    end, best, total = edge, 0.0, 0.0
    for x in range(edge, reach):
        if x > max(edge + known, end + _PLAIN_GAP):
            break
        total += 1.0 if oddness[x] > _ODD_SPREADS else -_PLAIN_COST
        if total > best:
            end, best = x + 1, total
    return end


@kernel
def left_edge(features: Plane, selvedge: int, web: bool) -> tuple[int, int, float]:
    """In pixels from the profile's start: the outer edge, and the first plain material. Then the edge's clearness."""
    edge, clearness = _steepest_step(features)
    if clearness < CLEAR_EDGE:
        edge = 0
    end = _end_of_selvedge(features, edge, selvedge // STEP, web)
    return edge * STEP, end * STEP + FRAY if end else 0, clearness


def is_shading(features: Plane, outer: float) -> bool:
    """Whether what looks like an edge, `outer` pixels into a profile, is only light that falls off steeply.

    Light hardly changes the texture, and changes the tone there little faster than a bit further in.
    """
    edge = max(int(outer) // STEP, 1)
    outside, inside = features[1:, max(edge - _OUTSIDE, 0) : edge], features[1:, edge : edge + _OUTSIDE]
    texture_step = abs(np.median(outside, axis=1) - np.median(inside, axis=1)).max()
    rises = _TONE_WEIGHT * abs(features[0, _RISE_SPAN:] - features[0, :-_RISE_SPAN])
    tone_step = rises[: edge + 1].max() - _STEEPENING * np.median(rises[edge : edge + _INSIDE // 2])
    return bool(max(texture_step, 2 * tone_step) < CLEAR_EDGE)


def has_step(features: Plane, start: float, stop: float) -> bool:
    """Whether tone or texture changes between these pixels of a profile by more than its trend there and further in."""
    part = features[:, max(int(start), 0) // STEP : int(stop) // STEP + _INSIDE]
    if part.shape[1] < 4 * _STEP_SPAN:
        return True
    means = np.lib.stride_tricks.sliding_window_view(part, _STEP_SPAN, axis=1).mean(axis=2)
    steps = means[:, _STEP_SPAN:] - means[:, :-_STEP_SPAN]
    places = np.arange(steps.shape[1])
    slopes, levels = np.polyfit(places, steps.T, 1)[..., None]
    beyond_trend = abs(steps - levels - slopes * places)[:, : int(stop - start) // STEP + 1]
    return bool((beyond_trend.max(axis=1) > _LEAST_STEPS).any())


@kernel
def mirror_outside(plane: Pixels, inside: NDArray[np.uint8], first: NDArray[np.int64], last: NDArray[np.int64]) -> None:
    """In each row, replace what lies outside columns `first` to `last` by its mirror image, and clear `inside`."""
    for y in range(plane.shape[0]):
        row, left, right = plane[y], first[y], last[y]
        for x in range(left):
            row[x] = row[min(2 * left - x, right)]
            inside[y, x] = 0
        for x in range(right + 1, len(row)):
            row[x] = row[max(2 * right - x, left)]
            inside[y, x] = 0
