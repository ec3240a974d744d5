"""Proposes shifts from small excerpts of two frames, and accepts one only if the overlapping parts agree."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, product

import cv2
import numpy as np

from inspector_models.motion.correlation import Peak, correlate, find_peaks, remove_stripes
from inspector_models.motion.excerpts import STRIP_LENGTH, Excerpt, Frames, Pair, Pixels, overlaps, patches
from inspector_models.motion.ground import ground_agrees
from inspector_models.motion.lookalikes import beats_lookalikes
from inspector_models.motion.quarters import confirm_by_quarters
from inspector_models.motion.turn import turned_back
from inspector_models.motion.yarns import shift_of_yarns

MIN_OVERLAP = 16  # pixels
MIN_PATCH = 8  # pixels
TAPER = 8  # pixels faded at an excerpt's borders: the weave leaks less, and a narrow overlap survives
PROPOSALS = 3  # from each excerpt: the true shift, the sensor's fixed pattern, and one false peak
FEW_REPEATS = 2  # each way: with fewer in a frame, a piece of a print may have no lookalike in view
IGNORED_PATCHES = 2  # that agree best: two similar defects match wherever they lie, and a scratch has two ends

# Heights of a peak. Noise reaches about 4.5 somewhere on a surface, and rarely 6 at a place named beforehand.
MIN_PROPOSED_PEAK, MIN_CONFIRMED_PEAK, CERTAIN_PEAK = 4.5, 6.5, 12.0
MIN_LEAD = 1.5  # times the next peak; a pattern that merely repeats has many of one height
MAX_RIVALS, RIVAL_PIXELS = 2, 32  # a video encoder adds peaks a few yarns from the true one

SAME_MATERIAL = 0.25  # the agreement of texture that is as strong as the sensor's noise is about 0.33
WORTH_REFINING = 0.08  # at a weak proposal; refining moves it too little to take less up to SAME_MATERIAL
CREEP_PIXELS = 2.5  # dust and the sensor's own pattern imitate shifts up to this, or up to one pixel of an excerpt...
SAME_PICTURE = 0.45  # ...so these need a greater agreement
AT_REST_PIXELS = 0.08  # a smaller shift is the measurement's noise, which must not add up while the line stands


def measure_shift(previous: Pixels, current: Pixels, repeat: Pair | None = None) -> tuple[float, float] | None:
    """Where the corner of `current` lies in `previous`, as x and y in pixels; None if no overlap can be shown.

    `repeat` is the width and height of a print's repeat, where one is known.
    """
    height, width = current.shape[:2]
    if previous.shape[:2] != (height, width) or min(height, width) < 2 * MIN_OVERLAP:
        return None
    shift = _best_shift(previous, current)
    has_few_repeats = repeat and width < FEW_REPEATS * repeat[0] and height < FEW_REPEATS * repeat[1]
    return None if shift and has_few_repeats and not ground_agrees(previous, current, *shift) else shift


def _best_shift(previous: Pixels, current: Pixels) -> tuple[float, float] | None:
    frames = Frames(previous, current)
    coarse = next(surfaces := _surfaces(frames))
    shift, unconfirmed = _search(frames, chain([coarse], surfaces))
    if shift is None and unconfirmed and (straight := turned_back(frames, unconfirmed)) is not None:
        turned = Frames(previous, straight)
        shift, _ = _search(turned, _surfaces(turned))
    if shift is not None:
        return shift

    def holds(shift: tuple[float, float] | None) -> bool:
        return bool(shift and max(map(abs, shift)) > CREEP_PIXELS and beats_lookalikes(frames, *shift))

    if unconfirmed and (shift := next(filter(holds, _compressed_shifts(frames, *coarse)), None)):
        return shift
    return shift if holds(shift := shift_of_yarns(previous, current)) else None


def _surfaces(frames: Frames) -> Iterator[Excerpt]:
    """The correlation of each pair of excerpts, with its bins."""
    return ((correlate(before, after, TAPER), bins) for before, after, bins in frames.excerpts())


def _search(frames: Frames, surfaces: Iterable[Excerpt]) -> tuple[tuple[float, float] | None, Pair | None]:
    """The confirmed shift; or else the first strong proposal, which a turn of the camera may have spoilt."""
    unconfirmed = None
    for surface, bins in surfaces:
        still = None
        for peak in find_peaks(surface.copy(), PROPOSALS, MIN_PROPOSED_PEAK):
            shifts = _shifts_of(peak, surface, bins, frames.current)
            if peak.height >= CERTAIN_PEAK and shifts:
                unconfirmed = unconfirmed or shifts[0]
            if peak.height < CERTAIN_PEAK:
                shifts = [each for each in shifts if _agreement(frames, each) >= WORTH_REFINING]
            found = _confirm(frames, shifts, bins)
            if found is None or not beats_lookalikes(frames, found.x, found.y):
                continue
            creeps = abs(found.x) <= max(CREEP_PIXELS, bins[0]) and abs(found.y) <= max(CREEP_PIXELS, bins[1])
            agreement = _agreement(frames, (round(found.x), round(found.y)))
            if creeps and agreement >= SAME_PICTURE:
                still = still or found
            elif (
                not creeps and agreement >= SAME_MATERIAL and (still is None or found.height * MIN_LEAD > still.height)
            ):
                return (found.x, found.y), None
        if still:
            return (0.0, 0.0) if max(abs(still.x), abs(still.y)) < AT_REST_PIXELS else (still.x, still.y), None
    return None, unconfirmed


def _compressed_shifts(frames: Frames, surface: Pixels, bins: Pair) -> Iterator[tuple[float, float] | None]:
    """The shifts of the coarse excerpt's highest peaks, if one is certain and any rivals lie a few yarns away.

    The peak of the yarns that the encoder copied can be higher than the true one.
    """
    best, *others = find_peaks(surface, MAX_RIVALS + 2)
    rivals = [other for other in others[:1] if other.height >= MIN_CONFIRMED_PEAK]
    rivals += [other for other in others[1:] if other.height * MIN_LEAD > best.height]
    apart = (math.hypot((other.x - best.x) * bins[0], (other.y - best.y) * bins[1]) for other in rivals)
    if best.height < CERTAIN_PEAK or len(rivals) > MAX_RIVALS or max(apart, default=0) > RIVAL_PIXELS:
        return
    for peak in (best, *rivals):
        for shift in _shifts_of(peak, surface, bins, frames.current):
            yield confirm_by_quarters(frames, shift, TAPER)


def _shifts_of(peak: Peak, surface: Pixels, bins: Pair, frame: Pixels) -> list[Pair]:
    """The shifts, in the frame's pixels, that a peak of an excerpt's correlation `surface` may mean."""
    across = _aliases(round(peak.x * bins[0]), surface.shape[1] * bins[0], frame.shape[1])
    down = _aliases(round(peak.y * bins[1]), surface.shape[0] * bins[1], frame.shape[0])
    return list(product(across, down))


def _aliases(shift: int, span: int, size: int) -> list[int]:
    """The shifts that a peak at `shift` may mean, since a transform wraps around at `span`."""
    both = (shift, shift - span if shift > 0 else shift + span) if 2 * span > min(size, STRIP_LENGTH) else (shift,)
    return [each for each in both if size - abs(each) >= max(MIN_OVERLAP, size // 16)]


def _confirm(frames: Frames, shifts: list[Pair], slack: Pair) -> Peak | None:
    """The one of `shifts` with the highest peak in fine or coarse texture, refined to a fraction of a pixel."""
    best = None
    for coarsely, shift in product((False, True), shifts):
        found = _refine(frames, shift, slack, coarsely)
        if found and found.height >= CERTAIN_PEAK:
            return found
        if found and (best is None or (found.height > best.height and math.dist(found[:2], best[:2]) > CREEP_PIXELS)):
            best = found
    return best


def _refine(frames: Frames, shift: Pair, slack: Pair, coarsely: bool) -> Peak | None:
    """The peak within `slack` of `shift`, from patches of the overlap; None unless it is high and has no rival."""
    if coarsely:
        before, after, bins = frames.coarse_overlaps(shift)
    else:
        (before, after), bins = overlaps(frames.previous, frames.current, *shift), (1, 1)
    reach = max(slack[0] // bins[0], 1), max(slack[1] // bins[1], 1)
    before, after = patches(before, reach), patches(after, reach)
    if min(after.shape[1:]) < MIN_PATCH:
        return None
    surfaces = correlate(before, after)
    rows, columns = (np.arange(-reach[axis], reach[axis] + 1) % surfaces.shape[2 - axis] for axis in (1, 0))
    counted = surfaces[:, rows[:, None], columns].max(axis=(1, 2)).argsort()[:-IGNORED_PATCHES]
    found = find_peaks(surfaces[counted].sum(axis=0), 3, MIN_CONFIRMED_PEAK / MIN_LEAD)
    peaks = [Peak(shift[0] + peak.x * bins[0], shift[1] + peak.y * bins[1], peak.height) for peak in found]
    for peak in peaks[:2]:
        # The sensor's fixed pattern always peaks at no shift, and is no rival.
        rival = next((other.height for other in peaks if other is not peak and math.hypot(other.x, other.y) > 1), 0.0)
        is_near = all(abs(peak[axis] - shift[axis]) <= reach[axis] * bins[axis] for axis in (0, 1))
        if is_near and peak.height >= max(MIN_CONFIRMED_PEAK, MIN_LEAD * rival):
            return peak
    return None


def _agreement(frames: Frames, shift: Pair) -> float:
    """How far the two agree, from -1 to 1, on which places are darker than their surroundings. Each counts alike."""
    views = frames.coarse_overlaps(shift)[:2]
    excerpts = np.array(views, np.float32)
    for view, excerpt in zip(views, excerpts, strict=True):
        excerpt -= cv2.boxFilter(view, cv2.CV_32F, (5, 5))
    remove_stripes(excerpts, np.ones_like(excerpts[0]))
    return float(2 * np.count_nonzero(excerpts[0] * excerpts[1] > 0) / excerpts[0].size - 1)
