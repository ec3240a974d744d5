"""Traces an edge against a plain background, to a pixel and every few rows, and measures how straight it is."""

import numpy as np

from inspector_models.kernels import Pixels, Plane, f32, kernel, kernel_part
from inspector_models.texture.planes import small_median

_GROUP_ROWS, _MAX_GROUPS = 8, 128  # an edge is traced once for each group of rows
_PROBES = 7  # groups whose median stands for the whole side
_EDGE_SHARE = 0.3  # of the way from the background's tone to the material's: low, so that a dark selvedge counts
_EDGE_REACH = 6  # pixels either way in which the tone must change; a slower change lies in the background itself
_SMOOTH_STEP = 2.0  # pixels; an edge that moves more from group to group, beyond its slant, has a step in it
_NEAR = 8  # pixels by which an edge that was found in blocks may be off
_CROSSING = 0.4  # under a half, so that a selvedge which is a little darker than the material counts
_MIN_STEP = 0.1  # the contrast that an exact edge needs; with less, it was found by its texture


@kernel_part
def _tone(grey: Pixels, side: int, groups: int, group: int, depth: int) -> float:
    """The mean of eight pixels of a group of rows, at `depth` from a side: left, right, top or bottom."""
    length, width = (grey.shape[0], grey.shape[1]) if side < 2 else (grey.shape[1], grey.shape[0])
    total = 0.0
    for sample in range(8):
        along, across = (8 * group + sample) * length // (8 * groups), min(max(depth, 0), width - 1)
        across = width - 1 - across if side % 2 else across
        total += grey[along, across] if side < 2 else grey[across, along]
    return total / 8


@kernel_part
def _typical_tone(grey: Pixels, side: int, groups: int, depth: int, spread: int) -> float:
    tones = np.empty(_PROBES, f32)
    for probe in range(_PROBES):
        tones[probe] = _tone(grey, side, groups, (2 * probe + 1) * groups // (2 * _PROBES), depth + probe * spread)
    return small_median(tones)


@kernel
def trace_edge(grey: Pixels, side: int, inner: int) -> tuple[Plane, float, float]:
    """For each group of rows, the depth at which the background ends; plain material begins at `inner`.

    Then the background's contrast with the material, from -1 for black to 1, or 0 if it ends in no sharp step; and the
    share of the strip between the edge and `inner` that looks like background again.
    """
    length, width = (grey.shape[0], grey.shape[1]) if side < 2 else (grey.shape[1], grey.shape[0])
    groups = min(max(length // _GROUP_ROWS, 1), _MAX_GROUPS)
    background, material = _typical_tone(grey, side, groups, 1, 0), _typical_tone(grey, side, groups, inner, 5)
    limit = _EDGE_SHARE * abs(material - background)
    start, again = 0, 0
    while start < inner and abs(_typical_tone(grey, side, groups, start, 0) - background) <= limit:
        start += 3
    for depth in range(start, inner, 4):
        again += 4 * (abs(_typical_tone(grey, side, groups, depth, 0) - background) <= limit)
    depths = np.empty(groups, f32)
    for group in range(groups):  # from the typical edge, so that dirt on the background is not met
        depth = start
        while depth > 0 and abs(_tone(grey, side, groups, group, depth - 1) - background) > limit:
            depth -= 1
        while depth < width and abs(_tone(grey, side, groups, group, depth) - background) <= limit:
            depth += 1
        depths[group] = depth
    before, after = (
        _typical_tone(grey, side, groups, start - _EDGE_REACH, 0),
        _typical_tone(grey, side, groups, start + _EDGE_REACH, 0),
    )
    sharp = abs(after - before) > limit / 2
    return depths, sharp * (background - material) / (background + material + 1), again / max(inner - start, 1)


@kernel
def straight_line(depths: Plane) -> tuple[Plane, float]:
    """A straight line along the outer quarter of `depths`, unmoved by steps; and the furthest departure from it."""
    count, slant, smooth = len(depths), 0.0, 0
    ordered, line = np.zeros(count, f32), np.empty(count, f32)
    for group in range(1, count):
        ordered[group] = depths[group] - depths[group - 1]
    usual = small_median(ordered)
    for group in range(count):
        if abs(ordered[group] - usual) <= _SMOOTH_STEP:
            slant, smooth = slant + ordered[group], smooth + 1
    slant /= max(smooth - 1, 1)
    for group in range(count):
        ordered[group] = depths[group] - slant * group
    small_median(ordered)
    outer = ordered[count // 4]
    for group in range(count):
        line[group] = outer + slant * group
    return line, max(ordered[count - 1] - outer, outer - ordered[0])


@kernel
def exact_depth(grey: Pixels, side: int, depths: Plane) -> float:
    """The median depth of an edge to a part of a pixel, given its `depths` to within _NEAR pixels.

    It lies where the tone has gone _CROSSING of the way from the background's to the material's, both read close by.
    """
    groups, found = len(depths), np.empty(_PROBES, f32)
    tones = np.empty(2 * _NEAR + 8, f32)
    for probe in range(_PROBES):
        group = (2 * probe + 1) * groups // (2 * _PROBES)
        start, outside, inside = int(depths[group]) - _NEAR - 2, 0.0, 0.0
        for step in range(len(tones)):
            tones[step] = _tone(grey, side, groups, group, start + step)
            outside += tones[step] / 2 * (step < 2)
            inside += tones[step] / 6 * (step >= len(tones) - 6)
        found[probe] = depths[group]
        if abs(inside - outside) > _MIN_STEP * (inside + outside):
            for step in range(1, len(tones)):
                share = (tones[step] - outside) / (inside - outside)
                if share >= _CROSSING:
                    before = (tones[step - 1] - outside) / (inside - outside)
                    found[probe] = start + step + 0.5 - (share - _CROSSING) / max(share - before, 1e-3)
                    break
    return small_median(found)
