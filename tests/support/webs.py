"""Rolls with known defects: as perfect verdicts, as files, and graded from the truth."""

import json
import math
from collections import Counter
from dataclasses import replace

import av

from inspector.feed.messages import Box, RotatedRectangle
from inspector.pipeline.rules import Rule, RuleSet
from inspector.pipeline.verdict import Verdict
from inspector.tracking.geometry import Geometry
from inspector.tracking.tracker import Tracker

WIDTH, HEIGHT = 400, 200
YARD_MM, INCH_MM = 914.4, 25.4


def box(x, y, width, height, **fields):
    rotated = RotatedRectangle(center_x=x + width / 2, center_y=y + height / 2, width=width, height=height, angle=0)
    return Box(x=x, y=y, width=width, height=height, area=width * height, **{"rotated": rotated, "score": 2} | fields)


def verdict(number, boxes=(), **fields):
    defaults = {"outcome": "defective" if boxes else "good", "width": WIDTH, "height": HEIGHT, "time": number / 10}
    return Verdict(frame=number, source="web", boxes=tuple(boxes), **defaults | fields)


def rule_set(*rules, mm_per_pixel=(1, 1), **geometry):
    return RuleSet(tuple(Rule(**rule) for rule in rules), mm_per_pixel, **geometry)


def ruled(plain, *rules):
    """The verdict `plain`, of an article with these rules."""
    rules = rule_set(*rules)
    passed = tuple(each for each in plain.boxes if rules.action_on_box(each, WIDTH, HEIGHT) != "reject")
    boxes = tuple(each for each in plain.boxes if each not in passed)
    return replace(plain, outcome="defective" if boxes else "good", boxes=boxes, passed=passed, rules=rules)


def in_view(defects, left, top, **fields):
    """The boxes that a perfect detector gives for a frame whose corner lies at `left`, `top`."""
    for x, y, width, height in defects:
        x0, y0, x1, y1 = max(x - left, 0), max(y - top, 0), min(x + width - left, WIDTH), min(y + height - top, HEIGHT)
        if x0 < x1 and y0 < y1:
            yield box(x0, y0, x1 - x0, y1 - y0, **fields)


def filmed(defects, tops):
    """Verdicts of frames at these rows, each with its true shift, and an encoder that counts rows."""
    for number, top in enumerate(tops):
        shift = (0.0, float(top - tops[number - 1])) if number else None
        yield verdict(number, list(in_view(defects, 0, top)), shift=shift, encoder=top)


def scanned(defects, frames):
    return filmed(defects, range(0, frames * HEIGHT, HEIGHT))


def track(results, **geometry):
    tracker = Tracker(Geometry(**{"mm_per_pixel": 1} | geometry))
    events = tracker.start_roll("R")
    for result in results:
        events += tracker.observe(result) if isinstance(result, Verdict) else tracker.lose(result)
    return events + tracker.finish()


def of_type(events, type):
    return [event for event in events if event.type == type]


def finals(events):
    """The defects that stand at the end, having checked that each id ends exactly once, with its last message."""
    defects = of_type(events, "defect")
    assert Counter(defect.id for defect in defects if defect.final) == Counter({defect.id for defect in defects})
    assert all(defect.final for defect in {defect.id: defect for defect in defects}.values())
    return [defect for defect in defects if defect.final and not defect.merged_into]


def places(events):
    return sorted(tuple(defect.position.model_dump().values()) for defect in finals(events))


def four_points(defects):
    """ASTM D5430 over (across, along, width, length) in millimetres, written apart from the product's own."""
    yards = Counter()
    for _, along, width, length in defects:
        touched = range(int(along // YARD_MM), math.ceil((along + length) / YARD_MM))
        parts = {yard: min(along + length, (yard + 1) * YARD_MM) - max(along, yard * YARD_MM) for yard in touched}
        running = {yard: 4 for yard, part in parts.items() if part > 9 * INCH_MM + 1e-6}
        yards.update(running or {int(along // YARD_MM): min(math.ceil(max(width, length) / (3 * INCH_MM)), 4)})
    return sum(min(points, 4) for points in yards.values())


def write_video(path, frames, codec="ffv1"):
    with av.open(str(path), "w") as container:
        stream = None
        for pixels in frames:
            if stream is None:
                stream = container.add_stream(codec, rate=25)
                stream.codec_context.height, stream.codec_context.width = pixels.shape
                stream.codec_context.pix_fmt = "gray" if codec == "ffv1" else "yuv420p"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        container.mux(stream.encode())
    return path


def printed(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def timeless(messages, *others):
    left_out = {"time", "since", "until", *others}
    return [{name: value for name, value in message.items() if name not in left_out} for message in messages]
