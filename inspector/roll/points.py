"""The four-point system (ASTM D5430), over all of a roll's defects at once."""

import numpy as np
from numpy.typing import NDArray

from inspector.roll.defects import ACROSS, ALONG, CAMERA, COUNTED, LABEL, LENGTH, STANDING, WIDTH, DefectTable
from inspector.roll.grading import INCH_MM, MOST_POINTS, GradingRules

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

ROUNDING_MM = 1e-6  # 381 pixels of 0.2 mm are three inches, and not a hair more
SEAM_MM = 2.0  # cameras' offsets are set by hand, so the halves of a defect on their seam need not quite touch


def score(table: DefectTable, rules: GradingRules, edges: tuple[float, float] | None) -> tuple[Counts, int]:
    """Each row's own points, and the roll's total, to which no yard or metre adds more than four."""
    columns = table.columns
    rows = np.flatnonzero((columns[:, STANDING] == COUNTED) & ~np.isnan(columns[:, ALONG]))
    start = columns[rows][:, [ACROSS, ALONG]]
    end = start + columns[rows][:, [WIDTH, LENGTH]]
    scoring = _join_across_cameras(start, end, columns[rows, CAMERA])
    if edges and rules.edge_margin_mm:
        scoring &= (end[:, 0] > edges[0] + rules.edge_margin_mm) & (start[:, 0] < edges[1] - rules.edge_margin_mm)
    rows, start, end = rows[scoring], start[scoring], end[scoring]

    size = (end - start).max(axis=1) - ROUNDING_MM
    points = 1 + np.searchsorted(rules.steps_mm, size)
    if rules.holes != "like-others":
        hole_labels = {label.casefold() for label in rules.hole_labels}
        holes = np.isin(columns[rows, LABEL], [n for name, n in table.labels.items() if name.casefold() in hole_labels])
        points[holes] = np.where((size[holes] <= INCH_MM) & (rules.holes == "by-size"), 2, MOST_POINTS)

    first = np.floor((start[:, 1] + ROUNDING_MM) / rules.unit_mm).astype(np.int64)
    running = end[:, 1] - start[:, 1] - ROUNDING_MM > rules.unit_mm
    last = np.where(running, np.floor((end[:, 1] - ROUNDING_MM) / rules.unit_mm).astype(np.int64), first)
    points[running] = MOST_POINTS

    own = np.zeros(len(columns), np.int64)
    own[rows] = points * (last - first + 1)
    return own, _capped_total(first, last, points)


def _capped_total(first: Counts, last: Counts, points: Counts) -> int:
    """Add `points` to each unit of length from `first` to `last`, and sum the units, each capped."""
    bounds, where = np.unique(np.concatenate([first, last + 1]), return_inverse=True)
    levels = np.bincount(where, np.concatenate([points, -points])).cumsum()
    return int(np.minimum(levels[:-1], MOST_POINTS) @ np.diff(bounds))


def _join_across_cameras(start: Floats, end: Floats, cameras: Floats) -> NDArray[np.bool_]:
    """Make one defect of those that different cameras saw at one place.

    The first of each group grows, in place, to the group's extent. Returns the rows that still stand.
    """
    standing = np.ones(len(start), bool)
    pairs = _touching_pairs(start, end, cameras)
    if not pairs.size:
        return standing
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), shape=(len(start),) * 2)
    groups = connected_components(graph, directed=False)[1]
    leaders = np.unique(groups, return_index=True)[1][groups]
    np.minimum.at(start, leaders, start.copy())
    np.maximum.at(end, leaders, end.copy())
    standing[leaders != np.arange(len(start))] = False
    return standing


def _touching_pairs(start: Floats, end: Floats, cameras: Floats) -> NDArray[np.intp]:
    """Pairs of rows, shape (2, n), from different cameras, whose rectangles touch."""
    near_seam = np.zeros(len(start), bool)
    for camera in np.unique(cameras):
        own = cameras == camera
        near_seam |= ~own & (start[:, 0] <= end[own, 0].max() + SEAM_MM) & (end[:, 0] >= start[own, 0].min() - SEAM_MM)
    rows = np.flatnonzero(near_seam)
    rows = rows[np.argsort(start[rows, 1])]
    reach = np.searchsorted(start[rows, 1], end[rows, 1] + SEAM_MM, side="right")
    followers = reach - np.arange(len(rows)) - 1
    earlier = np.repeat(np.arange(len(rows)), followers)
    later = np.arange(len(earlier)) - np.repeat(followers.cumsum() - reach, followers)
    a, b = rows[earlier], rows[later]
    touch = (cameras[a] != cameras[b]) & (start[a, 0] <= end[b, 0] + SEAM_MM) & (start[b, 0] <= end[a, 0] + SEAM_MM)
    return np.stack([a[touch], b[touch]])
