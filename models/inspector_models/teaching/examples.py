"""The images that people taught. A model keeps them, so that its teaching can be learnt again."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.area import Rectangle
from inspector_models.crops import cut_crop
from inspector_models.errors import ModelError

MAX_EXAMPLES, MAX_BYTES = 5000, 2 << 30  # in one model
_SAME_BOX = 0.5  # of the smaller box: two that share this much mark one thing


_ImageKey = tuple[int, int]


@dataclass(frozen=True, eq=False, slots=True)
class Example:
    """An image with dismissed alarms, or with defects, at the model's bit depth. A PNG saves memory."""

    source: str
    dismissed: bool
    whole: bool  # a frame, which the detector can inspect; otherwise a crop
    boxes: tuple[Rectangle, ...]  # none where the place is not known
    png: NDArray[np.uint8]
    insisted: bool = False  # its dismissals count even if they seem to be mistakes

    @classmethod
    def of(
        cls, source: str, pixels: NDArray[Any], boxes: Iterable[Rectangle] = (), *, dismissed: bool, whole: bool = True
    ) -> Self:
        return cls(source, dismissed, whole, tuple(boxes), cv2.imencode(".png", pixels)[1].ravel())

    def insisted_on(self) -> Self:
        return replace(self, insisted=True)

    def pixels(self) -> NDArray[Any]:
        pixels = cv2.imdecode(self.png, cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise ModelError(f"the model's copy of {self.source} is damaged")
        return pixels


def overlap(first: Sequence[int], second: Sequence[int]) -> float:
    """The area that two boxes share, over the area of the smaller."""
    wide, tall = (min(first[n] + first[n + 2], second[n] + second[n + 2]) - max(first[n], second[n]) for n in (0, 1))
    return max(wide, 0) * max(tall, 0) / min(first[2] * first[3], second[2] * second[3])


def combined(kept: Sequence[Example], added: Sequence[Example], taken_back: Sequence[Example] = ()) -> list[Example]:
    """Both, with each mark once. Where `added` marks the same thing in the same image as `kept`, it replaces that.

    What `taken_back` marks is dropped from `kept`. A frame's box also replaces the crop that was cut from it.
    """
    for each in taken_back:
        kept = [rest for example in kept for rest in _without(example, [each])]
    if not all(example.whole for example in (*kept, *added)):
        newer = _crops_of(added)
        both = newer | _crops_of(kept)
        kept = [each for each in kept if not {(_image(each), True), (_image(each), False)} & newer]
        added = [each for each in added if (_image(each), each.dismissed) not in both]
    new: dict[_ImageKey, dict[bool, Example]] = {}
    for example in added:
        earlier = new.setdefault(_image(example), {}).get(example.dismissed, example)
        boxes = tuple(dict.fromkeys(earlier.boxes + example.boxes))
        new[_image(example)][example.dismissed] = replace(earlier, boxes=boxes)
    examples = []
    for example in kept:
        if same := new.get(_image(example)):
            if example.insisted and example.dismissed in same:
                same[example.dismissed] = same[example.dismissed].insisted_on()
            examples += _without(example, same.values())
        else:
            examples.append(example)
    examples += [example for same in new.values() for example in same.values()]
    if len(examples) > MAX_EXAMPLES or sum(len(example.png) for example in examples) > MAX_BYTES:
        raise ModelError(f"a model keeps at most {MAX_EXAMPLES} taught images and {MAX_BYTES >> 30} GB of them")
    return examples


def _image(example: Example) -> _ImageKey:
    return len(example.png), zlib.crc32(example.png.data)


def _without(example: Example, others: Iterable[Example]) -> list[Example]:
    """`example` without the boxes that `others` mark in the same image; or nothing, if none is left."""
    if not (same := [other for other in others if np.array_equal(other.png, example.png)]):
        return [example]
    marked = [box for other in same for box in other.boxes]
    boxes = tuple(box for box in example.boxes if all(overlap(box, other) < _SAME_BOX for other in marked))
    return [replace(example, boxes=boxes)] if boxes else []


def _crops_of(examples: Sequence[Example]) -> set[tuple[_ImageKey, bool]]:
    """The crop of each box in a frame, and whether it was dismissed."""
    frames = ((each, each.pixels()) for each in examples if each.whole and each.boxes)
    return {
        (_image(Example.of("", cut_crop(pixels, *box), dismissed=each.dismissed)), each.dismissed)
        for each, pixels in frames
        for box in each.boxes
    }
