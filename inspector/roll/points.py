"""The four-point system (ASTM D5430), over all of a roll's defects at once."""

import numpy as np
from numpy.typing import NDArray

from inspector.names import plain
from inspector.roll.defects import ACROSS, ALONG, CAMERA, COUNTED, LABEL, LENGTH, STANDING, WIDTH, DefectTable
from inspector.roll.grading import INCH_MM, MOST_POINTS, GradingRules

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

ROUNDING_MM = 1e-6  # 381 pixels of 0.2 mm are three inches, but a little more in floating point
SEAM_MM = 2.0  # cameras' offsets are set by hand, so the halves of a defect on their seam need not quite touch


def score(
    table: DefectTable, rules: GradingRules, edges: tuple[float, float] | None, method: int
) -> tuple[Counts, int]:
    """Return each row's points, shape (defects,), and the roll's total, to which no yard adds more than four.

    A defect scores 1, and 1 more for each of `rules.steps_mm` that its longer side exceeds. `edges` are the web's.
    """
    columns = table.columns
    scoring = (columns[STANDING] == COUNTED) & ~np.isnan(columns[ALONG])
    start = np.where(scoring, columns[ACROSS : ALONG + 1], 0.0)
    end = np.where(scoring, start + columns[WIDTH : LENGTH + 1], 0.0)
    _join_across_cameras(start, end, columns[CAMERA], scoring)
    if edges and rules.edge_margin_mm:
        scoring &= (end[0] > edges[0] + rules.edge_margin_mm) & (start[0] < edges[1] - rules.edge_margin_mm)

    width, length = end - start - ROUNDING_MM
    size = np.maximum(width, length)
    points = np.ones(len(size), np.int64)
    for step in rules.steps_mm:
        points += size > step
    if rules.holes != "like-others":
        hole_labels = set(map(plain, rules.hole_labels))
        holes = np.isin(columns[LABEL], [n for name, n in table.labels.items() if plain(name) in hole_labels])
        points[holes] = np.where((size[holes] <= INCH_MM) & (rules.holes == "by-size"), 2, MOST_POINTS)

    first = np.floor((start[1] + ROUNDING_MM) / rules.unit_mm).astype(np.int64)
    last = first.copy()
    running = np.flatnonzero(length > (rules.unit_mm if method == 1 else rules.steps_mm[-1]))
    least = 0.0 if method == 1 else rules.steps_mm[-1]
    # A running defect scores in each yard that holds more than `least` of it, or else in the yard where it begins.
    begins = np.floor((start[1, running] + least + ROUNDING_MM) / rules.unit_mm)
    ends = np.floor((end[1, running] - least - ROUNDING_MM) / rules.unit_mm)
    spans = begins <= ends
    first[running[spans]], last[running[spans]] = begins[spans], ends[spans]
    points[running] = MOST_POINTS
    points *= scoring
    return points * (last - first + 1), _capped_total(first, last, points)


def _capped_total(first: Counts, last: Counts, points: Counts) -> int:
    """Sum min(4, points in the unit) over all units of length. Row i adds points[i] to units first[i] to last[i]."""
    bounds = np.concatenate([first, last + 1])
    order = np.argsort(bounds, kind="stable")  # defects come nearly in order, which this sort is quick on
    levels = np.concatenate([points, -points])[order].cumsum()
    return int(np.minimum(levels[:-1], MOST_POINTS) @ np.diff(bounds[order]))


def _join_across_cameras(start: Floats, end: Floats, cameras: Floats, scoring: NDArray[np.bool_]) -> None:
    """Make one defect, in place, of those that different cameras saw at one spot.

    The first of each group grows to the group's extent, and the others stop scoring.
    """
    if not cameras.any():
        return
    pairs = _touching_pairs(start, end, cameras, scoring)
    if not pairs.size:
        return
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, nodes = np.unique(pairs, return_inverse=True)
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(nodes.reshape(2, -1))), shape=(len(rows),) * 2)
    groups = connected_components(graph, directed=False)[1]
    leaders = rows[np.unique(groups, return_index=True)[1][groups]]
    for axis in range(2):
        np.minimum.at(start[axis], leaders, start[axis, rows])
        np.maximum.at(end[axis], leaders, end[axis, rows])
    scoring[rows[leaders != rows]] = False


def _touching_pairs(start: Floats, end: Floats, cameras: Floats, scoring: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Pairs of rows, shape (2, n), from different cameras, whose rectangles touch."""
    (left, top), (right, bottom) = start, end + SEAM_MM
    near_seam = np.zeros(len(cameras), bool)
    for camera in range(int(cameras.max()) + 1):
        if (own := scoring & (cameras == camera)).any():
            near_seam |= scoring & ~own & (left <= right[own].max()) & (right >= left[own].min())
    rows = np.flatnonzero(near_seam)
    rows = rows[np.argsort(top[rows])]
    # Each defect is paired with those that follow it and begin before it ends.
    reach = np.searchsorted(top[rows], bottom[rows], side="right")
    followers = reach - np.arange(len(rows)) - 1
    earlier = np.repeat(np.arange(len(rows)), followers)
    later = np.arange(len(earlier)) - np.repeat(followers.cumsum() - reach, followers)
    a, b = rows[earlier], rows[later]
    touch = (cameras[a] != cameras[b]) & (left[a] <= right[b]) & (left[b] <= right[a])
    return np.stack([a[touch], b[touch]])
