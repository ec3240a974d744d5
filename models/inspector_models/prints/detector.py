"""Learns a print's repeat, takes the print out of each frame, and gives what is left to the texture detector."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from inspector_models.area import Area, select_area
from inspector_models.boxes.shapes import Shape, rectangle, regions_of
from inspector_models.detector import MIN_IMAGES, Detector, Finding, Lap, Tuning
from inspector_models.errors import ModelError
from inspector_models.exposure import check_exposure, empty_frame_fault
from inspector_models.false_alarms import Tail
from inspector_models.kernels import Pixels, Plane
from inspector_models.pixels import with_channels
from inspector_models.prints.lattice import NoRepeatError
from inspector_models.prints.learning import learn_repeat
from inspector_models.prints.light import measure_light
from inspector_models.prints.margins import blank_margins, sides_with_edges, with_margins
from inspector_models.prints.registration import register, stretch_of
from inspector_models.prints.removal import LEVEL, Unprinted, remove_print
from inspector_models.prints.repeat import BLOCK, Repeat, coarse_image
from inspector_models.prints.repeating_faults import Averaged, RepeatLimit
from inspector_models.prints.width_and_shade import bare_edges, print_tones
from inspector_models.store import prints
from inspector_models.store.archive import Archive
from inspector_models.teaching.corrections import Corrections
from inspector_models.texture.detector import TextureDetector

_MAX_ALARMS = 0.01  # the threshold rises until the held-out images promise no more than this
_MIN_MATCH = 0.4  # of the usual match: a frame under this does not show the print
_MAX_UNMATCHED = 0.2  # of the training frames
_MARGIN_FRAMES = 20  # at most, in which margins are looked for
_MIN_SIDE = 16  # pixels
_OTHER_TEXTURE = "another material: its texture"
_REPEATING, _PALE = "the print has a fault in every repeat", "the print is too pale"


class PrintDetector(Detector):
    """Compares each place with the print's repeat, following the web's stretch, skew and wander."""

    name = "prints"
    follows_edges = True
    repeat_: Repeat
    limit_: RepeatLimit
    texture_: TextureDetector  # of what is left, which is always of 8 bits

    def _fit(self, images: list[Pixels]) -> dict[int, str]:
        areas = [select_area(image.shape, self.area.region, self.area.mask) for image in images]
        parts = [image[_window(area)] for image, area in zip(images, areas, strict=True)]
        check_exposure(parts, self.bit_depth_)
        self.repeat_ = learn_repeat(parts, self.bit_depth_, areas[0].inside)
        if not self.area.has_area:
            some = []
            for index in range(0, len(images), 1 + len(images) // _MARGIN_FRAMES):
                with suppress(ModelError):
                    some.append(self._unprint(images[index], self.bit_depth_, areas[index]))
            self.repeat_ = with_margins(self.repeat_, some)
        unprinted, suspects = {}, {}
        for index, image in enumerate(images):
            try:
                unprinted[index] = self._unprint(image, self.bit_depth_, areas[index])
            except ModelError as error:
                suspects[index] = str(error)
        if (lost := len(suspects)) > min(_MAX_UNMATCHED * len(images), len(unprinted) - MIN_IMAGES):
            raise NoRepeatError(f"{lost} of the {len(images)} images do not show the print that the others show")

        plain = {index: _in_frame(each, areas[index], images[index].shape) for index, each in unprinted.items()}
        sides = sides_with_edges(self.repeat_, list(unprinted.values()))
        self.texture_ = TextureDetector(self.area, sides).fit(list(plain.values()))
        self.texture_._samples = []
        suspects |= {list(plain)[index]: reason for index, reason in self.texture_.suspects_.items()}
        scores, before = self.texture_.held_out_scores_, self.texture_.model_.threshold
        self.texture_.calibrate(list(scores.values()), _MAX_ALARMS, may_lower=False)
        share = before / self.texture_.model_.threshold
        self.held_out_scores_ = {list(plain)[index]: score * share for index, score in scores.items()}
        good = []
        for index in (index for index in range(len(images)) if index not in suspects):
            used = _inspected_blocks(self.texture_.inspect(plain[index]), unprinted[index], areas[index])
            good.append(Averaged.of(unprinted[index], used, self.repeat_))
        self.limit_ = RepeatLimit.fit(good)
        return dict(sorted(suspects.items()))

    def _unprint(self, pixels: Pixels, bit_depth: int, area: Area, lap: Lap = lambda _stage: None) -> Unprinted:
        """Raises ModelError if the area does not show the print."""
        part, white = pixels[_window(area)], 2**bit_depth - 1
        if min(part.shape[:2]) < _MIN_SIDE:
            raise ModelError(f"{part.shape[1]}x{part.shape[0]} pixels are too few to find the print in")
        found = register(coarse_image(part, white), part.shape, self.repeat_, area.inside)
        if found.match < _MIN_MATCH * self.repeat_.usual_match:
            raise ModelError(empty_frame_fault(part, bit_depth) or "another material: the print was not found")
        if (stretch := stretch_of(found.warp, self.repeat_)) > self.repeat_.most_stretch:
            raise ModelError(f"another material: the print's repeat differs by {stretch:.0%} from that of training")
        light = measure_light(found, self.repeat_)
        lap("finding the print")
        plain = remove_print(part, white, found.warp, light, self.repeat_)
        unprinted = Unprinted(plain, found.warp, light)
        if self.repeat_.has_margins and plain.shape == pixels.shape and area.inside is None:
            blank_margins(unprinted, self.repeat_)
        lap("taking the print out")
        return unprinted

    def _inspect(
        self, pixels: Pixels, bit_depth: int, tuning: Tuning, heat: bool, lap: Lap, corrections: Corrections
    ) -> Finding:
        area = select_area(pixels.shape, tuning.region, tuning.mask)
        frame = self._unprint(pixels, bit_depth, area, lap)
        finding = self._inspect_unprinted(pixels, frame, area, tuning, heat, lap, corrections)
        tones = print_tones(frame.light, self.repeat_, area, pixels.shape)
        return replace(finding, tones=tones, web_edges=bare_edges(pixels, finding.web_edges))

    def _inspect_unprinted(
        self,
        pixels: Pixels,
        frame: Unprinted,
        area: Area,
        tuning: Tuning,
        heat: bool,
        lap: Lap,
        corrections: Corrections,
    ) -> Finding:
        finding = self.texture_.inspect(
            _in_frame(frame, area, pixels.shape), 8, tuning, heat=heat, lap=lap, corrections=corrections
        )
        # A frame that shows the print, yet seems another material, may have a fault in every repeat.
        crowded = (finding.fault or "").startswith(_OTHER_TEXTURE)
        if finding.fault and not crowded:
            return finding
        x, y, width, height = area.rectangle
        judged = finding
        if crowded:
            judged = Finding(0.0, edges=(x, x + width), inspected=area.outlines, doubt=finding.fault)
        used = _inspected_blocks(judged, frame, area) * _clear_of_boxes(judged, frame, area)
        averaged = Averaged.of(frame, used, self.repeat_)
        score, paler = self.limit_.score(averaged), frame.light.paler / self.limit_.paler
        repeats, is_pale = score * tuning.sensitivity > 1, paler * tuning.sensitivity > 1

        def with_boxes(before: Finding, shapes: list[Shape], least: float) -> Finding:
            placed = [shape.placed(x, y) for shape in shapes]
            regions = regions_of(placed, (len(pixels), pixels.shape[1]), tuning.min_size)
            return replace(before, regions=regions, score=max(before.score or 0, least, *(s.score for s in shapes)))

        # A rule may let the boxes pass, so a fault that gets none of its own becomes a doubt.
        if judged.regions:
            judged = replace(judged, doubt=judged.doubt or (_REPEATING if repeats else None))
        elif repeats:
            judged = with_boxes(judged, self.limit_.shapes(averaged, frame, self.repeat_), score)
        elif crowded:
            judged = with_boxes(judged, self.limit_.spot_shapes(averaged), score)
        lap("faults in every repeat")
        if judged.regions:
            return replace(judged, doubt=judged.doubt or (_PALE if is_pale else None))
        if crowded:
            return finding
        left, right = judged.edges or (x, x + width)
        whole = [rectangle(left - x, 0, right - x, height, paler)] if is_pale else []
        return with_boxes(judged, whole, max(score, paler))

    @property
    def repeat_size(self) -> tuple[int, int]:
        width, height = self.repeat_.extent.round().astype(int).tolist()
        return width, height

    def _alarm_level(self) -> tuple[Tail, float]:
        return self.texture_._alarm_level()

    def _set_alarm_level(self, tail: Tail, threshold: float) -> None:
        self.limit_ = self.limit_.raised(threshold / self.texture_.model_.threshold)
        self.texture_ = copy(self.texture_)
        self.texture_._set_alarm_level(tail, threshold)

    def warm_up(self) -> None:
        self.texture_.warm_up()
        for dtype in (np.uint8, np.uint16) if self.bit_depth_ > 8 else (np.uint8,):
            probe = with_channels(np.full((2 * BLOCK, 2 * BLOCK), LEVEL, dtype), self.colour_)
            found = register(coarse_image(probe, 255), probe.shape, self.repeat_)
            remove_print(probe, 255, found.warp, measure_light(found, self.repeat_), self.repeat_)

    def facts(self) -> dict[str, Any]:
        """`repeat` holds the print's two steps as x and y in pixels; stripes have one."""
        steps = self.repeat_.steps.T[: 1 if self.repeat_.striped else 2]
        forwards = (step * np.sign(step[np.abs(step).argmax()]) for step in steps)
        return {**self.texture_.facts(), "repeat": [(step.round(1) + 0).tolist() for step in forwards]}

    def sentences(self) -> Iterator[str]:
        steps = " and every ".join(_in_words(x, y) for x, y in self.facts()["repeat"])
        subject = "The stripes repeat" if self.repeat_.striped else "The print repeats"
        yield f"{subject} every {steps}. Each place is compared with that repeat."
        yield from self.texture_.sentences()

    def _encode(self) -> tuple[dict[str, Any], dict[str, Pixels]]:
        header, arrays = self.texture_._encode()
        own_header, own_arrays = prints.encode(self.repeat_, self.limit_)
        return header | own_header, arrays | own_arrays

    def _decode(self, archive: Archive, path: str | Path) -> None:
        self.texture_ = TextureDetector(self.area)
        self.texture_.bit_depth_ = 8
        self.texture_._decode(archive, path)
        self.colour_ = self.texture_.colour_
        self.repeat_, self.limit_ = prints.decode(archive, path, self.colour_)


def _window(area: Area) -> tuple[slice, slice]:
    x, y, width, height = area.rectangle
    return slice(y, y + height), slice(x, x + width)


def _in_frame(part: Unprinted, area: Area, shape: tuple[int, ...]) -> Pixels:
    """What is left of an area, at its place in a frame of this `shape`."""
    if part.pixels.shape == shape:
        return part.pixels
    whole = np.full(shape, LEVEL, np.uint8)
    whole[_window(area)] = part.pixels
    return whole


def _inspected_blocks(finding: Finding, part: Unprinted, area: Area) -> Plane:
    """1 for each block of the area whose corners all lie on inspected material."""
    x, y, width, height = area.rectangle
    if finding.inspected == area.outlines and area.inside is None:
        return part.light.on_print
    inside = np.zeros((height, width), np.uint8)
    cv2.fillPoly(inside, [np.array(outline, np.int32) for outline in finding.inspected], 1, offset=(-x, -y))
    corners = inside[np.ix_(*(np.arange(0, side + BLOCK, BLOCK).clip(max=side - 1) for side in inside.shape))]
    whole = corners[:-1, :-1] & corners[:-1, 1:] & corners[1:, :-1] & corners[1:, 1:]
    return np.asarray(part.light.on_print * whole)


def _clear_of_boxes(finding: Finding, part: Unprinted, area: Area) -> Plane:
    """1 for each block of the area that is not at or beside a box, whose own contrast would show in the mean."""
    clear = np.ones_like(part.light.on_print)
    for region in finding.regions:
        left, top = region.x - area.rectangle[0], region.y - area.rectangle[1]
        rows, columns = (
            slice(max(start // BLOCK - 1, 0), (start + side) // BLOCK + 2)
            for start, side in ((top, region.height), (left, region.width))
        )
        clear[rows, columns] = 0
    return clear


def _in_words(x: float, y: float) -> str:
    degrees = (round(np.degrees(np.arctan2(y, x))) + 90) % 180 - 90
    way = "across" if abs(degrees) <= 3 else "along" if abs(degrees) >= 87 else f"at {degrees} degrees"
    return f"{np.hypot(x, y):.0f} pixels {way}"
