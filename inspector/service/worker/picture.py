"""A camera's latest frame as a small JPEG, with what a person needs for aiming the camera."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector.feed.messages import moment
from inspector.pipeline.verdict import Verdict
from inspector.service.protocol import Preview
from inspector_drivers.frames import Frame
from inspector_models.exposure import BLACK_SHARE

LONGEST_SIDE = 1600  # fills a screen
PROFILE_POINTS = 512
MEASURED_PIXELS = 250_000  # whole rows spread over the frame: steady figures in about a millisecond
JPEG_QUALITY = 80
PEAK_PERCENTILE = 99  # leaves out glints and hot pixels
SATURATED_SHARE = 0.98  # of white: many sensors top out a little below it


class PictureSender:
    """Draws the latest frame when the service asks, on a thread of its own, and each frame at most once."""

    def __init__(self, camera: str, send: Callable[[Preview], None]) -> None:
        self.latest: tuple[Frame, Verdict] | None = None
        self.finds_edges = True  # separate parts have none to follow
        self._camera, self._send = camera, send
        self._drawn, self._picture = -1, Preview(None)
        self._drawing = ThreadPoolExecutor(1, "picture")

    def warm_up(self) -> None:
        _find_edges(np.zeros((64, 64), np.uint8))

    def send_latest(self) -> None:
        self._drawing.submit(self._draw)

    def _draw(self) -> None:
        try:
            if (latest := self.latest) and latest[0].number != self._drawn:
                self._drawn, self._picture = latest[0].number, draw_picture(self._camera, *latest, self.finds_edges)
        except Exception as error:  # inspection matters more than its picture
            self._picture = Preview(None, error=str(error))
        self._send(self._picture)


def _find_edges(pixels: NDArray[Any]) -> tuple[int, int]:
    from inspector_models.texture.material import find_edges  # loads numba, which a classifier may do without

    return find_edges(pixels)


def draw_picture(camera: str, frame: Frame, verdict: Verdict, finds_edges: bool = True) -> Preview:
    pixels, white = frame.pixels, 2**frame.bit_depth - 1
    height, width = pixels.shape[:2]
    edges = verdict.edges or (_find_edges(pixels) if finds_edges and verdict.outcome == "uninspected" else None)
    facts = {
        "camera": camera,
        "frame": frame.number,
        "time": moment(frame.time).isoformat(),
        "width": width,
        "height": height,
        "bit_depth": frame.bit_depth,
        "verdict": verdict.outcome,
        "reason": verdict.reason,
        "score": verdict.score,
        "boxes": [box.model_dump(mode="json") for box in verdict.items or verdict.boxes],
        "edges": edges and [int(edge) for edge in edges],
        "inspected": verdict.inspected,
        **_measure(pixels, white, edges),
    }
    return Preview(facts, to_jpeg(pixels, white))


def to_jpeg(pixels: NDArray[Any], white: int, quality: int = JPEG_QUALITY) -> bytes:
    """The frame in 8 bits, reduced until it fits a screen."""
    height, width = pixels.shape[:2]
    # A whole factor takes OpenCV's fast path, and averaging keeps a weave from turning into moire.
    factor = min(-(-max(width, height) // LONGEST_SIDE), width, height)
    whole = pixels[: height - height % factor, : width - width % factor]
    small = cv2.resize(whole, (width // factor, height // factor), interpolation=cv2.INTER_AREA)
    small = cv2.convertScaleAbs(small, alpha=255 / white)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _measure(pixels: NDArray[Any], white: int, edges: tuple[int, int] | None) -> dict[str, Any]:
    """The profile is of the whole frame, and the other figures are of the material between `edges`.

    Brightness runs from 0 to 1. `focus` is the step between neighbouring pixels, in percent of the brightness; it is
    None where the material is black, since the steps are then the sensor's noise.
    """
    rows = pixels[:: -(-pixels.shape[0] * pixels.shape[1] // MEASURED_PIXELS)]
    grey = np.multiply(cv2.cvtColor(rows, cv2.COLOR_BGR2GRAY) if rows.ndim == 3 else rows, 1 / white, dtype=np.float32)
    columns = grey.mean(axis=0, keepdims=True)
    profile = cv2.resize(columns, (min(PROFILE_POINTS, columns.size), 1), interpolation=cv2.INTER_AREA)[0]
    if edges and edges[0] < edges[1]:
        rows, grey = rows[:, slice(*edges)], grey[:, slice(*edges)]
    mean = float(grey.mean())
    step = float(np.sqrt(np.square(np.diff(grey, axis=1)).mean())) if grey.shape[1] > 1 else 0.0
    return {
        "profile": profile.astype(float).round(3).tolist(),
        "mean": round(mean, 4),
        "peak": round(float(np.percentile(grey[:, ::4], PEAK_PERCENTILE)), 4),
        "focus": round(100 * step / mean, 3) if mean >= BLACK_SHARE else None,
        "saturated": round(np.count_nonzero(rows >= int(SATURATED_SHARE * white)) / rows.size, 5),
    }
