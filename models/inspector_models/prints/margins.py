"""Finds where the print ends at a web's sides, and blanks what lies beyond: bare selvedge, and background.

With the print taken out, a margin shows the print's negative. Blanked, it is an edge that the texture detector follows.
A margin is a run of columns from the frame's side that differ from the print all along the frame. It may have gaps,
where the print has the margin's own tone. Training learns how wide those get. A frame of few repeats may show a
motif's negative only once, as it would a defect, so training also learns how wide the bare selvedge is.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.prints.removal import Unprinted
from inspector_models.prints.repeat import BLOCK, STEP, Repeat

_BANDS = 3  # of rows; most of them must differ, so that one defect is no margin
_TIMES_USUAL, _MIN_CONTRAST = 1.5, 0.05  # a column differs by this many times the median column, and this much more
_MIN_DEPTH, _MIN_SHARE = 12, 0.6  # pixels of margin, and the share of the training images that must show as much
_MIN_EDGE_SHARE = 0.3  # of the training images, as for plain material
_CLEAR = 2.0  # times that, somewhere in a margin that is learnt; light that falls off steeply leaves less
_MIN_SELVEDGE_SHARE = 0.25  # of the training images; in the others, no motif may have reached it in most bands
_MIN_GAP = 12  # pixels
_UNSEEN_GAP = 48  # pixels more, in a long repeat: on another roll the print may end beside other motifs
_CLEARANCE = 6  # pixels more that are blanked, since the web's edge and its print do not move quite alike
_BLANK = 5  # grey level


class _Columns(NamedTuple):
    """How each column differs from the print, from one side of a frame to its middle. Over 1, it does."""

    mostly: NDArray[np.float32]  # somewhere in most bands
    anywhere: NDArray[np.float32]
    background: int  # pixels from the side that differ in every row

    def depth(self, gap: int, selvedge: int = 0) -> int:
        """The margin's width in pixels."""
        in_selvedge = np.flatnonzero(self.anywhere[: (self.background + selvedge) // STEP] > 1)
        return max(int(_gaps(self.mostly, gap).sum()), STEP * int(in_selvedge.max(initial=-1) + 1))


def _drift(frame: Unprinted, rows: NDArray[np.int_]) -> NDArray[np.float64]:
    """How far to the right the print lies in these rows, compared with the frame's middle row."""
    shifts = frame.warp[..., 0].mean(axis=1)
    corners = np.arange(len(shifts)) * BLOCK
    return np.asarray(np.interp(len(frame.pixels) / 2, corners, shifts) - np.interp(rows, corners, shifts))


def _differences(frame: Unprinted) -> list[_Columns]:
    """From the left side, and from the right."""
    sizes = np.abs(frame.contrasts()).mean(axis=2)
    rows, columns = np.indices(sizes.shape, np.float32)
    columns += _drift(frame, np.arange(len(sizes)) * STEP)[:, None] / STEP
    straight = cv2.remap(sizes, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    bands = np.sort([band.max(axis=0) for band in np.array_split(straight, _BANDS)], axis=0)
    # The first and last rows are faded.
    profiles, width = np.array([bands[_BANDS // 2], bands[-1], straight[2:-2].min(axis=0, initial=9)]), sizes.shape[1]
    profiles /= _TIMES_USUAL * np.median(profiles[0, width // 4 : -width // 4]) + _MIN_CONTRAST
    sides = (profiles[:, ::way][:, : width // 2] for way in (1, -1))
    return [_Columns(mostly, anywhere, int(_gaps(always, _MIN_GAP).sum())) for mostly, anywhere, always in sides]


def _gaps(differences: NDArray[np.float32], widest: float) -> NDArray[np.intp]:
    """The steps from the frame's side to each differing column in turn, up to the first that is too wide."""
    steps = np.diff(np.flatnonzero(differences > 1), prepend=-1) * STEP
    return steps[np.maximum.accumulate(steps) <= widest]


def with_margins(repeat: Repeat, good: Sequence[Unprinted]) -> Repeat:
    """The repeat, with the gap to allow and the selvedge on each side where the `good` frames show a margin."""
    widest, allowed, selvedges = int(repeat.extent[0]) + STEP, [0, 0], [0, 0]
    for side, frames in enumerate(zip(*map(_differences, good), strict=True)):
        clear = [each.mostly for each in frames if each.mostly[: widest // STEP].max() > _CLEAR]
        runs = [gaps for each in clear if (gaps := _gaps(each, widest)).sum() >= _MIN_DEPTH]
        if len(runs) >= _MIN_SHARE * len(good):
            seen = int(1.5 * np.quantile([gaps.max() for gaps in runs], 0.9))
            allowed[side] = _MIN_GAP + min(max(seen, min(widest // 4, _UNSEEN_GAP)), widest)
            bare = [width for each in frames if (width := each.depth(allowed[side]) - each.background) > STEP]
            selvedges[side] = int(np.median(bare)) if len(bare) >= _MIN_SELVEDGE_SHARE * len(good) else 0
    repeat = replace(repeat, left_gap=allowed[0], right_gap=allowed[1])
    return replace(repeat, left_selvedge=selvedges[0], right_selvedge=selvedges[1])


def sides_with_edges(repeat: Repeat, good: Sequence[Unprinted]) -> list[bool]:
    """Whether the print ends within the `good` frames at the left, right, top and bottom. Dim light is no such end."""
    shown = []
    for frame in good:
        sizes = np.abs(frame.contrasts()).mean(axis=2)
        ends = [sizes.mean(axis=axis)[::way][: _MIN_DEPTH // STEP].max() for axis in (0, 1) for way in (1, -1)]
        shown.append(np.array(ends) > _TIMES_USUAL * np.median(sizes) + _MIN_CONTRAST)
    gaps = np.array([repeat.left_gap, repeat.right_gap, 0, 0])
    return [bool(each) for each in (np.mean(shown, axis=0) >= _MIN_EDGE_SHARE) | (gaps > 0)]


def blank_margins(frame: Unprinted, repeat: Repeat) -> None:
    """In place."""
    drift, sides = _drift(frame, np.arange(len(frame.pixels))), (frame.pixels, frame.pixels[:, ::-1])
    learnt = (repeat.left_gap, repeat.left_selvedge), (repeat.right_gap, repeat.right_selvedge)
    for pixels, sign, columns, (gap, selvedge) in zip(sides, (1, -1), _differences(frame), learnt, strict=True):
        if gap and (depth := columns.depth(gap, selvedge)):
            depths = depth + _CLEARANCE + sign * drift
            outer = pixels[:, : max(int(depths.max()), 0)]
            outer[np.arange(outer.shape[1]) < depths[:, None]] = _BLANK
