"""The printable report: one HTML file with no script, which loads nothing."""

import base64
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from inspector.roll.charts import draw_charts
from inspector.roll.defects import COUNTED, DISMISSED, IGNORED, LOGGED, STANDING, UNLABELLED
from inspector.roll.grading import MOST_POINTS
from inspector.roll.ledger import ItemEntry, Roll
from inspector.roll.mapping import RollMap, draw_map
from inspector.roll.report.map_numbers import place_numbers
from inspector.roll.summary import Assessment, assess
from inspector.roll.times import local_text

CropLookup = Callable[[str], bytes | None]

# A report is for reading and printing; the CSV and JSON hold everything.
MOST_ROWS = 1000
MOST_CROPS = 120
ITEM_CROPS_A_LABEL = 6
THUMBNAIL = (240, 240)
STRIP_MM = 50_000  # a long roll's map is folded into strips of about this length
MOST_STRIPS = 4


def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("inspector.roll.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "clock": _clock, "when": local_text, "ticks": _ticks, "short": _short}
    environment.filters["place_numbers"] = place_numbers
    return environment


def html_report(rolls: Sequence[Roll], crop: CropLookup) -> Iterator[str]:
    sheets = (_sheet(roll, crop) for roll in rolls)
    title = (rolls[0].id or "") if len(rolls) == 1 else f"{len(rolls)} rolls"
    return templates().get_template("report.html").generate(sheets=sheets, title=title, written=datetime.now())


def _sheet(roll: Roll, crop: CropLookup) -> dict[str, Any]:
    assessment = assess(roll)
    standing, entries = roll.defects.columns[STANDING], roll.defects.entries
    numbers = np.cumsum(standing < IGNORED)
    worst = np.lexsort((-assessment.points, standing))[: min(MOST_ROWS, int((standing < IGNORED).sum()))]
    pictured = sorted(row for row in worst[:MOST_CROPS].tolist() if standing[row] != DISMISSED)
    own_points = np.minimum(assessment.points[standing == COUNTED], MOST_POINTS)
    whole = draw_map(roll, assessment)
    return {
        "summary": assessment.summary,
        "closed": roll.closing is not None,
        "strips": _strips(roll, assessment, whole),
        "charts": draw_charts(roll.graded_readings, whole.along, whole.unit),
        "along": whole.along,
        "unit": whole.unit,
        "numbers": numbers,
        "is_logged": lambda entry: entry.standing == LOGGED,
        "by_points": np.bincount(own_points, minlength=MOST_POINTS + 1).tolist(),
        "rows": [(numbers[row], entries[row], assessment.points[row]) for row in sorted(worst.tolist())],
        "pictures": [
            (numbers[row], entries[row], assessment.points[row], picture)
            for row in pictured
            if (picture := _thumbnail(crop(entries[row].id)))
        ],
        "item_pictures": [(item, picture) for item in _item_samples(roll) if (picture := _thumbnail(crop(item.id)))],
        "gaps": roll.gaps[:MOST_ROWS],
        "alarms": roll.alarms[:MOST_ROWS],
        "several_sources": any(entries[row].source != roll.source for row in worst),
        "labelled": set(assessment.summary.defects_by_label) - {UNLABELLED},
        "timed": any(entries[row].media_time is not None for row in worst),
    }


def _strips(roll: Roll, assessment: Assessment, whole: RollMap) -> list[RollMap]:
    if whole.unit == "frames":
        return [whole] if whole.marks or whole.density or whole.gaps else []
    start, length = whole.along[0], whole.along[1] - whole.along[0]
    count = min(MOST_STRIPS, math.ceil(length / STRIP_MM))
    return [draw_map(roll, assessment, length / count, start + length * n / count) for n in range(1, count + 1)]


def _item_samples(roll: Roll) -> list[ItemEntry]:
    seen: Counter[str] = Counter()
    samples = []
    for item in roll.items:
        seen[item.label] += 1
        if seen[item.label] <= ITEM_CROPS_A_LABEL:
            samples.append(item)
    return sorted(samples, key=lambda item: item.label)[:MOST_CROPS]


def _thumbnail(png: bytes | None) -> str | None:
    if png is None:
        return None
    image: Image.Image = Image.open(io.BytesIO(png))
    if image.mode == "I;16":
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image.thumbnail(THUMBNAIL)
    jpeg = io.BytesIO()
    image.convert("RGB").save(jpeg, "JPEG", quality=88)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()


def _number(value: float | None, places: int = 0, per: float = 1.0) -> str:
    return "\N{EN DASH}" if value is None else f"{value / per:,.{places}f}"


def _clock(seconds: float | None) -> str:
    """A time in a video, as `--start` takes it."""
    if seconds is None:
        return ""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{hundredths / 100:05.2f}"


def _short(source: str | None) -> str:
    """A file's name and its folder's, which is enough to find it."""
    if source is None or "://" in source:
        return (source or "").partition("?")[0]
    return "/".join(re.split(r"[/\\]", source)[-2:])


def _ticks(span: tuple[float, float], most: int) -> list[float]:
    """Round values inside `span`, at least 1 apart."""
    rough = max((span[1] - span[0]) / most, 1)
    step = next(step for factor in (1, 2, 5, 10) if (step := factor * 10 ** math.floor(math.log10(rough))) >= rough)
    return [n * step for n in range(math.ceil(span[0] / step), math.floor(span[1] / step) + 1)]
