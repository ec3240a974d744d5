"""Reads label files: YOLO, Pascal VOC, LabelMe and COCO. Polygons, lines and circles become the boxes around them."""

import codecs
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import yaml

from inspector.errors import InspectorError

MAX_LABEL_BYTES = 256 << 20  # a COCO file of 100,000 polygons has about 100 MB


class Outline(NamedTuple):
    """The box around one marked thing, as the file gives it."""

    left: float
    top: float
    right: float
    bottom: float
    label: str | None = None


class Labels(NamedTuple):
    """What one file says of one image."""

    path: Path
    outlines: list[Outline]
    size: tuple[int, int] | None = None  # width and height, where the file states them
    relative: bool = False  # whether the numbers are shares of the image's sides


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[bytes]:
    """The file's bytes. Whatever the block finds missing or malformed becomes one error that names the file."""
    try:
        if path.stat().st_size > MAX_LABEL_BYTES:
            raise InspectorError(f"{path} is over {MAX_LABEL_BYTES >> 20} MB, the limit for a label file")
        yield path.read_bytes()
    except OSError as error:
        raise InspectorError(f"cannot read {path}: {error.strerror}") from error
    except KeyError as error:
        raise InspectorError(f"{path} is not a {kind} file: {error} is missing") from error
    except (ArithmeticError, AttributeError, LookupError, RecursionError, SyntaxError, TypeError, ValueError) as error:
        raise InspectorError(f"{path} is not a {kind} file: {error}") from error
    except yaml.YAMLError as error:
        raise InspectorError(f"{path} is not a {kind} file: {' '.join(str(error).split())}") from error


def _text(data: bytes) -> str:
    """UTF-8, or UTF-16 with its mark, as Windows editors save it."""
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("its text is not UTF-8; save it as that") from None


def _around(xs: Sequence[Any], ys: Sequence[Any], label: Any) -> Outline:
    xs, ys = list(map(float, xs)), list(map(float, ys))
    if not all(map(math.isfinite, [*xs, *ys])):
        raise ValueError("a coordinate is not a number")
    return Outline(min(xs), min(ys), max(xs), max(ys), None if label is None else str(label).strip() or None)


def _size(width: Any, height: Any) -> tuple[int, int] | None:
    """Some tools write 0, or nothing, for a size that they do not know."""
    size = round(float(width or 0)), round(float(height or 0))
    return size if all(size) else None


def read_yolo(path: Path, names: dict[int, str]) -> Labels:
    """A line is `class x y width height`, with a confidence or without; or `class x y x y ...`, a polygon."""
    with _reading(path, "YOLO label") as data:
        outlines = []
        for number, line in enumerate(_text(data).splitlines(), 1):
            if not (words := line.partition("#")[0].split()):
                continue
            kind, *values = map(float, words)
            if len(values) < 4 or not all(-0.5 <= value <= 1.5 for value in values):
                raise ValueError(f"line {number} must hold a class and at least four shares of the image, from 0 to 1")
            if len(values) < 6:
                x, y, width, height = values[:4]
                values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
            outlines.append(_around(values[:-1:2], values[1::2], names.get(int(kind), int(kind))))
        return Labels(path, outlines, relative=True)


def read_yolo_names(path: Path) -> dict[int, str]:
    """The classes' names by number, from a list with one on each line, or from `names` in a YAML file."""
    with _reading(path, "YOLO names") as data:
        text = _text(data)
        if path.suffix.lower() in (".yaml", ".yml"):
            names = (yaml.load(text, yaml.BaseLoader) or {})["names"]  # builds only text, so that `no` stays a word
        else:
            names = text.strip().splitlines()
        return {int(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}


def read_voc(path: Path) -> Labels | None:
    """None for other XML. The format counts pixels from 1, and a box includes both of its ends."""
    with _reading(path, "Pascal VOC") as data:
        root = ElementTree.fromstring(data)
        if root.tag != "annotation":
            return None
        outlines = []
        for thing in root.findall("object"):
            ends = {child.tag: float(child.text or "") for child in thing.iterfind("bndbox/*")}
            box = _around([ends["xmin"], ends["xmax"]], [ends["ymin"], ends["ymax"]], thing.findtext("name"))
            outlines.append(box._replace(left=box.left - 1, top=box.top - 1))
        return Labels(path, outlines, _size(root.findtext("size/width"), root.findtext("size/height")))


def read_labelme(path: Path) -> Labels | None:
    """None for other JSON, such as a camera's notes on the image."""
    with _reading(path, "LabelMe") as data:
        content, outlines = json.loads(_text(data)), []
        if not isinstance(content, dict) or "shapes" not in content:
            return None
        for shape in content["shapes"]:
            xs, ys = zip(*shape["points"], strict=True)
            if shape.get("shape_type") == "circle":  # its centre, and a point on it
                radius = math.dist(*shape["points"])
                xs, ys = (xs[0] - radius, xs[0] + radius), (ys[0] - radius, ys[0] + radius)
            outlines.append(_around(xs, ys, shape.get("label")))
        return Labels(path, outlines, _size(content.get("imageWidth"), content.get("imageHeight")))


def read_coco(path: Path) -> dict[str, Labels]:
    """The labels by each image's `file_name`. Empty for other JSON."""
    with _reading(path, "COCO") as data:
        content = json.loads(_text(data))
        if not isinstance(content, dict) or not {"images", "annotations"} <= content.keys():
            return {}
        names = {str(category["id"]): category["name"] for category in content.get("categories", ())}
        outlines = defaultdict(list)
        for entry in content["annotations"]:
            if entry.get("bbox"):
                x, y, width, height = map(float, entry["bbox"])
                points = [x, y, x + width, y + height]
            else:
                points = [value for polygon in entry["segmentation"] for value in polygon]
            label = names.get(str(entry.get("category_id")))
            outlines[str(entry["image_id"])].append(_around(points[::2], points[1::2], label))
        return {
            image["file_name"].replace("\\", "/"): Labels(
                path, outlines[str(image["id"])], _size(image.get("width"), image.get("height"))
            )
            for image in content["images"]
        }
