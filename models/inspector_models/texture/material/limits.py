"""The material's width, its selvedge's width and the straightness of its edges, and boxes on what departs from them.

Whatever is cut off as background or selvedge is not inspected, so the cut itself must be as it was in training.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.area import WebEdges
from inspector_models.boxes.shapes import Shape, rectangle
from inspector_models.kernels import Pixels, Plane
from inspector_models.texture.material.edges import FRAY, has_step, profile
from inspector_models.texture.material.layout import MIN_BACKGROUND, NO_EDGE, Edge, FrameEdges, Layout, cut
from inspector_models.texture.material.template import Bounds, Template, has_markings, thumbnail
from inspector_models.texture.material.trace import exact_depth, straight_line, trace_edge

_MIN_CONTRAST = 0.1  # between a plain background and the material, for the edge to be traced
_SAME_BACKGROUND = 0.5  # share of that contrast by which a frame's may differ, and still be traced
_MIN_TRACED_SHARE = 0.8  # of the training images that show an edge must allow tracing it
_MAX_INNER_BACKGROUND = 0.5  # more background inside a traced edge means that a mark on the background was traced
_WIDTH_SLACK, _WIDTH_SHARE = 12, 0.01  # a width may leave training's range by these pixels and this share of itself
_RANGE_SHARE = 0.25  # and a width or position by this share of that range
_MAX_DRIFT = 0.1  # of the frame: a lone edge further in than this past those of training means that material is missing
_SELVEDGE_SLACK, _SELVEDGE_FACTOR = 32, 1.4  # pixels, and times the widest of training
_MIN_NOTCH, _NOTCH_FACTOR = 6, 2.0  # pixels, and times the roughest edge of training
_BEND, _SLANT = 0.005, 0.05  # a wandering edge bends by this share of its length; an untraced one also shows its slant
_MIN_IN_VIEW = 4  # pixels of background; an edge that is nearer to the side of the frame may lie beyond it
MAX_SCORE = 10.0  # a width can be off by a hundred times its slack, which would dwarf every other score


class _Side(NamedTuple):
    """One edge in one frame. Arrays hold depths from that side of the frame, for equal stretches along it."""

    depths: Plane  # of the edge
    line: Plane  # the straight line that it follows
    roughness: float
    cut: NDArray[np.float64]  # where inspection begins
    traced: bool

    @property
    def depth(self) -> float:
        return max(float(self.line[len(self.line) // 2]), 0)

    @property
    def in_view(self) -> bool:
        return self.depth >= MIN_BACKGROUND / 2


def _range(values: Sequence[float]) -> tuple[float, float]:
    """The least and greatest value but one, so that one torn piece in training does not widen the range."""
    ordered, trim = sorted(values), len(values) > 4
    return ordered[trim], ordered[-1 - trim]


def _trace(located: FrameEdges, side: int) -> tuple[Plane, float, float]:
    grey = located.grey[located.rows] if side < 2 else located.grey
    return trace_edge(grey, side, int(median_high(located.edges[side].depths)))


def _measure(located: FrameEdges, side: int, contrast: float, offset: float) -> _Side:
    """One edge: traced where the background has the `contrast` of training, else by blocks less their `offset`."""
    edge, traced = located.edges[side], False
    if contrast and median_high(edge.outer) >= MIN_BACKGROUND:
        depths, seen, _ = _trace(located, side)
        traced = abs(seen - contrast) < _SAME_BACKGROUND * abs(contrast)
    if not traced:
        depths = np.array([max(outer - offset, 0) for outer in edge.outer], np.float32)
    begins = np.interp(np.arange(0.5, len(depths)), *edge.knots(len(depths)))
    return _Side(depths, *straight_line(depths), begins, traced)


def _place(grey: Pixels, side: int, depths: Plane, deepest: float = np.inf) -> float | None:
    """The x or y of an edge's median, which a notch leaves alone. None unless it is in view from end to end."""
    if min(depths[0], depths[len(depths) // 2], depths[-1]) < _MIN_IN_VIEW:
        return None
    depth = min(exact_depth(grey, side, depths), deepest)
    return grey.shape[1 - side // 2] - depth if side % 2 else depth


def traced_place(grey: Pixels, side: int, inner: float) -> float | None:
    """The x or y at which a plain background ends, where the material is known to have begun at `inner`."""
    depths, contrast, again = trace_edge(grey, side, round(grey.shape[1 - side // 2] - inner if side % 2 else inner))
    if abs(contrast) < _MIN_CONTRAST or again > _MAX_INNER_BACKGROUND:
        return None
    line = straight_line(depths)[0]  # ink of the background's tone looks like notches, which this line passes over
    return _place(grey, side, line, float(line[len(line) // 2]))


def _within_selvedge(edge: Edge, seen: _Side, selvedge: float) -> Edge:
    """`edge`, cut no further in than `selvedge`, so that a stain or stripe beside the selvedge is inspected."""
    depths, blocks = seen.depths.tolist(), len(edge.depths)
    starts = [block * len(depths) // blocks for block in range(blocks + 1)]
    deepest = [max(depths[start : max(stop, start + 1)]) for start, stop in pairwise(starts)]
    return Edge(edge.outer, [min(cut, depth + selvedge) for cut, depth in zip(edge.depths, deepest, strict=True)])


def _learn_background(frames: Sequence[FrameEdges], side: int) -> tuple[float, float]:
    """The background's contrast, or 0 if it is not plain; and how far inside the traced edge the blocks find theirs."""
    plain, seen = [], [frame for frame in frames if median_high(frame.edges[side].outer) >= MIN_BACKGROUND]
    for frame in seen:
        depths, contrast, again = _trace(frame, side)
        if abs(contrast) >= _MIN_CONTRAST and again <= _MAX_INNER_BACKGROUND:
            plain.append((contrast, median_high(frame.edges[side].outer) - float(np.median(depths))))
    if len(plain) <= _MIN_TRACED_SHARE * len(seen):
        return 0, 0
    contrasts, offsets = zip(*plain, strict=True)
    low, high = _range(offsets)
    return (median_high(contrasts), median_high(offsets)) if high - low <= 4 * MIN_BACKGROUND else (0, 0)


def side_box(located: FrameEdges, side: int, depths: Sequence[float], shares: Sequence[float], score: float) -> Shape:
    """The box between two depths from a side, and two shares of the way along it."""
    rows, columns = located.grey.shape
    start, stop, width = (located.rows.start, located.rows.stop, columns) if side < 2 else (0, columns, rows)
    near, far = sorted(min(max(width - depth if side % 2 else depth, 0), width) for depth in depths)
    first, last = (start + share * (stop - start) for share in shares)
    left, top, right, bottom = (near, first, far, last) if side < 2 else (first, near, last, far)
    return rectangle(left, top, right, bottom, min(score, MAX_SCORE))


def _stretches(located: FrameEdges, side: int, found: Plane, expected: Plane, scores: Plane) -> Iterator[Shape]:
    """A box between `found` and `expected` for each stretch whose score passes 1, as far as it stays over a half."""
    bounds = np.flatnonzero(np.diff(scores > 0.5, prepend=False, append=False))
    for start, stop in bounds.reshape(-1, 2).tolist():
        if (score := float(scores[start:stop].max())) > 1:
            both = [*found[start:stop].tolist(), *expected[start:stop].tolist()]
            yield side_box(located, side, (min(both), max(both)), (start / len(scores), stop / len(scores)), score)


def _bounds(located: FrameEdges, depths: Sequence[float]) -> Bounds:
    rows, columns = located.grey.shape
    left, top = min(round(depths[0]), columns - 1), min(round(depths[2]), rows - 1)
    return left, top, max(columns - round(depths[1]), left + 1), max(rows - round(depths[3]), top + 1)


def _part_depths(located: FrameEdges, sides: dict[int, _Side]) -> list[float]:
    """The depths of the rectangle around a part."""
    return [float(np.sort(sides[n].depths)[len(sides[n].depths) // 8]) if n in sides else 0 for n in range(4)]


def load_edge_kernels(grey: Pixels) -> None:
    """Run each kernel of the search for edges once, also those that only some frames need."""
    layout = Layout(np.ones((4, 3)), np.zeros(3))
    Layout(np.zeros((4, 3)), layout.material_profile).measure_sides(grey, 8)
    cut(grey, layout.locate(grey, 8)).cell_weights((1, 1))
    exact_depth(grey, 0, straight_line(trace_edge(grey, 0, 0)[0])[0])


@dataclass(frozen=True, slots=True)
class EdgeLimits:
    """What good edges are like, in pixels. The rows of `backgrounds` and `sides` are left, right, top, bottom."""

    backgrounds: NDArray[np.float64]  # (4, 2): see `_learn_background`
    sides: NDArray[np.float64]  # (4, 5): least, usual and greatest depth; roughest edge; widest selvedge
    widths: NDArray[np.float64]  # (2, 2): across and down, least and greatest; the least is 0 if two edges never showed
    template: Template
    score_divisor: float = 1.0  # grows with a threshold that is raised on a long good run

    @classmethod
    def fit(cls, layout: Layout, images: Sequence[Pixels], bit_depth: int) -> Self:
        limits = cls(np.zeros((4, 2)), np.zeros((4, 5)), np.zeros((2, 2)), Template.none())
        frames = [located for image in images if (located := layout.locate(image, bit_depth))]
        if not frames:
            return limits
        searched = [side for side, flag in enumerate(layout.searched) if flag]
        for side in searched:
            limits.backgrounds[side] = _learn_background(frames, side)
        measured = [limits._measure(frame) for frame in frames]
        parts = [_part_depths(frame, sides) for frame, sides in zip(frames, measured, strict=True)]
        for side in searched:
            seen = [sides[side] for sides in measured]
            least, greatest = _range([each.depth for each in seen])
            roughest = _range([each.roughness for each in seen])[1]
            selvedges = [max(median_high((each.cut - each.line).tolist()), FRAY) for each in seen]
            # Chance lengthens the search's run of odd samples in some frames, so the usual width limits the widest.
            selvedge = min(_range(selvedges)[1], _SELVEDGE_FACTOR * median_high(selvedges))
            limits.sides[side] = least, median_high([part[side] for part in parts]), greatest, roughest, selvedge
        for axis in {side // 2 for side in searched}:
            spans = [limits._span(frame, sides, axis) for frame, sides in zip(frames, measured, strict=True)]
            whole = [width for width, edges in spans if edges == 2]
            limits.widths[axis] = _range(whole)[0] if whole else 0, _range([width for width, _ in spans])[1]
        cells = [thumbnail(frame.grey, _bounds(frame, part)) for frame, part in zip(frames, parts, strict=True)]
        if layout.is_part or has_markings(cells, searched[0] // 2):
            return cls(limits.backgrounds, limits.sides, limits.widths, Template.fit(cells))
        return limits

    @property
    def width(self) -> int | None:
        """The material's usual width, where training showed two opposite edges."""
        return next((round((least + greatest) / 2) for least, greatest in self.widths.tolist() if least), None)

    def _measure(self, located: FrameEdges) -> dict[int, _Side]:
        return {
            side: _measure(located, side, *background)
            for side, background in enumerate(self.backgrounds.tolist())
            if located.edges[side] is not NO_EDGE
        }

    @staticmethod
    def _span(located: FrameEdges, sides: dict[int, _Side], axis: int) -> tuple[float, int]:
        """The width of the material in view, and how many of its two edges show."""
        pair = [each for side, each in sides.items() if side // 2 == axis]
        return located.grey.shape[1 - axis] - sum(each.depth for each in pair), sum(each.in_view for each in pair)

    def apply(self, located: FrameEdges, sensitivity: float = 1.0) -> tuple[FrameEdges, list[Shape], WebEdges]:
        """`located` with no more selvedge cut off than training showed; boxes on what departs from it; its edges.

        A sensitivity under 1 drops the weaker boxes. One over 1 adds none: the limits are near what can be measured.
        """
        sides = self._measure(located)
        shapes = [replace(shape, score=shape.score / self.score_divisor) for shape in self._departures(located, sides)]
        if not self.template.tolerance:
            edges = [
                _within_selvedge(edge, sides[side], self.sides[side, 4]) if side in sides else edge
                for side, edge in enumerate(located.edges)
            ]
            located = located._replace(edges=tuple(edges))
        places = tuple(_place(located.grey, n, sides[n].depths) if n in sides else None for n in range(4))
        return located, [shape for shape in shapes if shape.score * min(sensitivity, 1) > 1], places

    def _departures(self, located: FrameEdges, sides: dict[int, _Side]) -> list[Shape]:
        if self.template.tolerance:
            candidates = [
                _bounds(located, depths) for depths in (_part_depths(located, sides), self.sides[:, 1].tolist())
            ]
            shapes = self.template.departures(located.grey, candidates)
            return shapes or [shape for axis in (0, 1) for shape in self._wrong_width(located, sides, axis)]
        shapes = list(self._wrong_width(located, sides, min(sides) // 2))
        for side, seen in sides.items():
            shapes += self._wrong_edge(located, side, seen)
        return shapes

    def _wrong_width(self, located: FrameEdges, sides: dict[int, _Side], axis: int) -> Iterator[Shape]:
        (least, greatest), (width, edges) = self.widths[axis].tolist(), self._span(located, sides, axis)
        pair = {side: (sides[side].depth, *self.sides[side, :3].tolist()) for side in sides if side // 2 == axis}
        frame = located.grey.shape[1 - axis]
        slack = _WIDTH_SLACK + _WIDTH_SHARE * greatest + _RANGE_SHARE * (greatest - least)
        if least and (width > greatest + slack or (edges == 2 and width < least - slack)):
            missing = (least if width < least else greatest) - width
            # It is shared out among the sides that have moved that way from their usual place.
            moved = {side: max((depth - usual) * missing, 1e-6) for side, (depth, _, usual, _) in pair.items()}
            for side, (depth, *_) in pair.items():
                if abs(share := missing * moved[side] / sum(moved.values())) >= abs(missing) / 4:
                    yield side_box(located, side, (depth - share, depth), (0, 1), abs(missing) / slack)
        elif edges < 2 or not least:
            for side, (depth, nearest, usual, furthest) in pair.items():
                if not least:  # with a learnt width, the rest of the web is missing or out of view
                    slack = _MAX_DRIFT * frame + _RANGE_SHARE * (furthest - nearest)
                if (excess := depth - max(furthest, frame - least if least else 0)) > slack:
                    yield side_box(located, side, (usual, depth), (0, 1), excess / slack)

    def _wrong_edge(self, located: FrameEdges, side: int, seen: _Side) -> Iterator[Shape]:
        """Boxes on notches and bulges, and on a selvedge that is too wide from end to end."""
        roughest, selvedge = self.sides[side, 3:].tolist()
        length = located.grey.shape[side // 2]
        notch = max(_MIN_NOTCH, _NOTCH_FACTOR * roughest) + length * (_BEND if seen.traced else _SLANT)
        if seen.roughness > notch:
            yield from _stretches(located, side, seen.depths, seen.line, abs(seen.depths - seen.line) / notch)
            return
        slack, extra = (_SELVEDGE_FACTOR - 1) * selvedge + _SELVEDGE_SLACK, seen.cut - seen.line - selvedge
        # The search also runs on by chance, in one block at a time. That stretch is left to the feature channels.
        if len(located.edges[side].depths) == 1 or extra.min() <= slack:
            return
        # And it runs on where light falls off towards the side, which makes no step.
        features = profile(cv2.transpose(located.grey) if side > 1 else located.grey)[:, :: -1 if side % 2 else 1]
        if has_step(features, seen.line.max() + selvedge, seen.cut.max()):
            yield from _stretches(located, side, seen.cut.astype(np.float32), seen.line + selvedge, extra / slack)
