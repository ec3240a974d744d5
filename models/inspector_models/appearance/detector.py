"""Learns what good parts look like, and finds what is broken, dirty, missing, extra or misplaced."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from inspector_models.appearance.describing import Describer, Known
from inspector_models.appearance.fitting import fit_model
from inspector_models.appearance.images import MIN_SIDE, Image, Plane, for_close_up, for_detail, for_network, stretched
from inspector_models.appearance.model import Model
from inspector_models.appearance.network import Network
from inspector_models.appearance.pretrained import read_pretrained
from inspector_models.area import Area, select_area
from inspector_models.boxes.score_map import ScoreMap
from inspector_models.boxes.shapes import regions_of
from inspector_models.detector import Detector, Finding, Lap, Tuning
from inspector_models.errors import ModelError
from inspector_models.false_alarms import Tail
from inspector_models.store import appearance
from inspector_models.store.archive import Archive
from inspector_models.teaching.corrections import Corrections

MAX_IMAGES = 40  # are learnt from, evenly spread over those given; each adds to the time of a frame
_PACKAGES = ("onnx", "onnxruntime", "safetensors", "huggingface_hub")
_HEAT_CELL = 4  # samples of the score map, a side


class AppearanceDetector(Detector):
    """DINOv2's patch features against those of good parts and, where parts align, pixel against pixel."""

    name = appearance.DETECTOR
    learns_from_mirror_images = True
    is_slow = True
    model_: Model

    def __init__(
        self, area: Tuning | None = None, weights: str | Path | Network | None = None, known: Known | None = None
    ) -> None:
        """`weights` serve in training: their folder, or another model's network. By default they are downloaded.

        Fits with one network that share `known`, which starts empty, describe each image only once.
        """
        if not all(map(find_spec, _PACKAGES)):
            raise ModelError('this needs the appearance extra: in the project\'s folder, pip install ".[appearance]"')
        super().__init__(area)
        threadpool_limits(1, "blas")  # for the whole process: frames run in parallel, and idle BLAS threads spin
        self.weights, self._known = weights, known

    def _fit(self, images: list[NDArray[Any]]) -> dict[int, str]:
        chosen = [len(images) * n // min(len(images), MAX_IMAGES) for n in range(min(len(images), MAX_IMAGES))]
        cut = [_cut(images[index], self.bit_depth_, self._trained_area(images[index])) for index in chosen]
        network = self.weights
        if not isinstance(network, Network):
            typical = sorted(cut, key=lambda image: float(image.std()))[len(cut) // 2]
            network = Network.quantised(read_pretrained(network), for_network(for_detail(typical)))
        area = self._trained_area(images[chosen[0]])
        inside = None if area.inside is None else _share_inside(area, area, for_detail(cut[0]).shape)
        describer, self._known = Describer(network, {} if self._known is None else self._known), None
        self.model_, suspects, scores = fit_model(cut, describer, self.colour_, inside)
        self.held_out_scores_ = {chosen[index]: float(score) for index, score in scores.items()}
        return {chosen[index]: reason for index, reason in suspects.items()}

    def _inspect(
        self, pixels: NDArray[Any], bit_depth: int, tuning: Tuning, heat: bool, lap: Lap, corrections: Corrections
    ) -> Finding:
        # A patch's features depend on all that the network sees, so it always sees the area on which it was trained.
        seen, wanted = self._trained_area(pixels), select_area(pixels.shape, tuning.region, tuning.mask)

        def rescore(features: Callable[[], Plane], scores: Plane) -> Plane:
            return corrections.rescore(features, _placed(scores, seen))

        scores, doubt = self.model_.judge(_cut(pixels, bit_depth, seen), lap, rescore)
        if wanted.inside is not None or wanted.rectangle != seen.rectangle:
            scores *= _share_inside(wanted, seen, scores.shape)

        placed = _placed(scores, seen)
        peak, threshold, frame_shape = float(scores.max()), 1 / tuning.sensitivity, (pixels.shape[0], pixels.shape[1])
        regions = (
            corrections.keep(
                regions_of(placed.shapes(threshold, level=threshold), frame_shape, tuning.min_size), pixels, bit_depth
            )
            if peak > threshold
            else ()
        )
        lap("threshold, closing and boxes")
        if doubt and not regions:
            return Finding(None, fault=doubt)
        edges = (wanted.rectangle[0], wanted.rectangle[0] + wanted.rectangle[2])
        heat_map = _heat(placed, frame_shape) if heat else None
        return Finding(peak, regions, None, edges, heat_map, wanted.outlines, doubt=doubt)

    def _trained_area(self, pixels: NDArray[Any]) -> Area:
        return select_area(pixels.shape, self.area.region, self.area.mask)

    def _alarm_level(self) -> tuple[Tail, float]:
        return self.model_.tail, self.model_.threshold

    def _set_alarm_level(self, tail: Tail, threshold: float) -> None:
        self.model_ = replace(self.model_, tail=tail, threshold=threshold)

    def reusable(self) -> dict[str, Any]:
        return {"weights": self.model_.network}

    def warm_up(self) -> None:
        self.model_.network.describe(for_network(np.zeros((MIN_SIDE, MIN_SIDE, 3), np.uint8), self.model_.coarse))

    def facts(self) -> dict[str, Any]:
        model = self.model_
        return {
            "aligned": model.reference is not None,
            "background": model.whole.patches.background.exists,
            "close_up": model.close_up is not None,
            "false_alarm_rate": model.tail.rate(model.threshold),
        }

    def sentences(self) -> Iterator[str]:
        yield "Each place in a frame is compared with the most similar places in the good images."
        if (weight := self.model_.whole.patches.background.weight) < 1 and not self.model_.coarse:
            yield f"The good images show marks beside the part, so marks there count {weight:.2f} times."
        if close_up := self.model_.close_up:
            turned = ", turned upright," if close_up.finder.turns else ""
            yield f"The part is found in each frame{turned} and inspected in close-up."
        if self.model_.rim and self.model_.rim.is_crossed:
            yield "Parts reach over the frame's sides in the good images, so one that is partly out of view may pass."
        if self.model_.reference is None:
            yield "The good images do not align, so faults in small print, and tiny defects, may be missed."
        else:
            yield "The good images align, so each part is also compared with them pixel by pixel."

    def _encode(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        return appearance.encode(self.model_)

    def _decode(self, archive: Archive, path: str | Path) -> None:
        self.model_ = appearance.decode(archive, path)
        self.colour_ = self.model_.colour


def _cut(pixels: NDArray[Any], bit_depth: int, area: Area) -> Image:
    """The area's rectangle in 8-bit BGR, as `for_close_up` gives it."""
    x, y, width, height = area.rectangle
    if min(width, height) < MIN_SIDE:
        raise ModelError(f"{width}x{height} pixels are too few: the inspected area needs at least {MIN_SIDE} a side")
    image = pixels[y : y + height, x : x + width]
    if image.dtype != np.uint8:
        image = cv2.convertScaleAbs(image, alpha=255 / (2**bit_depth - 1))
    image = for_close_up(image)
    return image if image.ndim == 3 else np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), np.uint8)


def _placed(scores: Plane, area: Area) -> ScoreMap:
    """`scores`, spread over the area's rectangle."""
    x, y, width, height = area.rectangle
    return ScoreMap(scores, x, y, width / scores.shape[1], height / scores.shape[0])


def _share_inside(wanted: Area, seen: Area, shape: tuple[int, ...]) -> Plane:
    """On a grid of `shape` over `seen`: 1 within `wanted`, and 0 outside it."""
    x, y, width, height = wanted.rectangle
    left, top = x - seen.rectangle[0], y - seen.rectangle[1]
    inside = np.zeros(seen.rectangle[:1:-1], np.float32)
    if min(left, top) < 0 or left + width > inside.shape[1] or top + height > inside.shape[0]:
        raise ModelError("the region or mask reaches outside the area on which the model was trained: train with it")
    inside[top : top + height, left : left + width] = 1 if wanted.inside is None else wanted.inside
    return stretched(inside, shape).round()


def _heat(placed: ScoreMap, frame_shape: tuple[int, int]) -> Plane:
    """The highest score in each cell of a coarse grid that spans the whole frame."""
    values, x, y, step_x, step_y = placed
    rows, columns = (
        max(round(frame_shape[0] / step_y / _HEAT_CELL), 1),
        max(round(frame_shape[1] / step_x / _HEAT_CELL), 1),
    )
    across, down = frame_shape[1] / columns / step_x, frame_shape[0] / rows / step_y
    to_values = np.array([[across, 0, across / 2 - x / step_x], [0, down, down / 2 - y / step_y]])
    highest = cv2.dilate(values, np.ones((_HEAT_CELL + 1, _HEAT_CELL + 1), np.uint8))
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(highest, to_values, (columns, rows), flags=flags), np.float32)
