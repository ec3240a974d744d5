"""Width and shade along a stretch of a roll, as charts of bounded size for the page and the report."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from inspector.feed.messages import Interval
from inspector.roll.readings import (
    ACROSS,
    ALONG,
    FRAME,
    LAST_FRAME,
    LENGTH,
    SPAN,
    THIRDS,
    WIDTH,
    Floats,
    ReadingTable,
    colour_difference,
)

CELLS = 300  # along
ROOM = 0.15  # of the values' range, above and below them
LEAST_WIDTH_RANGE_MM = 6.0  # so that an even width looks even

Line = list[float | None]  # a value for each of the equal cells along; None where unknown


@dataclass(frozen=True)
class Chart:
    name: Literal["width", "lightness", "colour"]
    title: str
    span: Interval  # of the values, from the bottom to the top
    limits: tuple[float, ...]
    lines: dict[str, Line]


def draw_charts(readings: ReadingTable, along: Interval, unit: str) -> list[Chart]:
    """The charts that the roll has values for. `along` and `unit` are those of its map."""
    if (limits := readings.limits) is None:
        return []
    fields, shades = readings.columns()
    starts, ends = fields[ALONG], fields[ALONG] + fields[LENGTH]
    if unit == "frames":
        starts, ends = fields[FRAME], fields[LAST_FRAME] + 1
    cells = (np.array([starts, ends]) - along[0]) * CELLS / (along[1] - along[0])
    charts = []
    if not np.isnan(widths := fields[WIDTH]).all():
        usual = limits.nominal_width_mm or float(np.nanmedian(widths))
        least = (usual - LEAST_WIDTH_RANGE_MM / 2, usual + LEAST_WIDTH_RANGE_MM / 2)
        lines = {"width": _line(cells, widths, usual)}
        charts.append(Chart("width", "Width, mm", _span(lines, limits.width_mm or least), limits.width_mm or (), lines))
    thirds = _thirds_of_web(fields)

    def by_third(values: Floats) -> dict[str, Line]:
        places = cells.repeat(len(THIRDS), axis=1)
        return {name: _line(places, np.where(thirds == n, values, np.nan).ravel(), 0) for n, name in enumerate(THIRDS)}

    if not np.isnan(shades[..., 0]).all():
        lines, either_way = by_third(shades[..., 0]), (-limits.shade, limits.shade)
        charts.append(Chart("lightness", "Lightness, ΔL*", _span(lines, either_way), either_way, lines))
    if not np.isnan(shades[..., 1]).all():
        lines = by_third(colour_difference(shades))
        charts.append(Chart("colour", "Colour, ΔE*", (0, _span(lines, (0, limits.shade))[1]), (limits.shade,), lines))
    return charts


def _thirds_of_web(fields: Floats) -> Floats:
    """For each third of each reading, the third of the whole web in which it lies. They differ with several cameras."""
    own = np.arange(len(THIRDS)) + np.zeros((fields.shape[1], 1))
    if np.isnan(fields[ACROSS]).all():
        return own
    left, right = np.nanmin(fields[ACROSS]), np.nanmax(fields[ACROSS] + fields[SPAN])
    middles = fields[ACROSS, :, None] + (own + 0.5) / len(THIRDS) * fields[SPAN, :, None]
    is_whole = ~(fields[SPAN, :, None] < (right - left) * 2 / 3)
    return np.where(is_whole, own, np.floor((middles - left) / (right - left) * len(THIRDS)))


def _line(cells: Floats, values: Floats, usual: float) -> Line:
    """In each cell, the value furthest from `usual`, so that a long roll hides no short fault.

    `cells` holds where each value starts and ends.
    """
    shown = np.flatnonzero(~np.isnan(values) & (cells[1] > 0) & (cells[0] < CELLS))
    shown = shown[np.argsort(abs(values[shown] - usual), kind="stable")]
    first = np.floor(cells[0, shown]).clip(0).astype(np.intp)
    counts = (np.ceil(cells[1, shown]).clip(max=CELLS).astype(np.intp) - first).clip(1)
    covered = np.repeat(first - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
    furthest = np.full(CELLS, -1)
    np.maximum.at(furthest, covered, np.repeat(np.arange(len(shown)), counts))
    ranked = [*values[shown].round(2).tolist(), None]
    return [ranked[rank] for rank in furthest.tolist()]


def _span(lines: dict[str, Line], least: Interval) -> Interval:
    values = [*least, *(value for line in lines.values() for value in line if value is not None)]
    room = ROOM * max(max(values) - min(values), 2)
    return min(values) - room, max(values) + room
