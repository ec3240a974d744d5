"""Image files as a source."""

import os
import time
from collections.abc import Sequence

from inspector_drivers.base import BaseSource, Reading
from inspector_drivers.errors import Unreadable
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.images.decoding import Page, decode
from inspector_drivers.pixels import depth_holding, fit_depth


class ImageSource(BaseSource):
    motion = "parts"
    timed = False

    def __init__(self, name: str, paths: Sequence[str], bit_depth: int | None = None) -> None:
        super().__init__(name)
        self.paths = paths
        self.length = len(paths)
        self._bit_depth = bit_depth

    def _read(self) -> Reading:
        for number, path in enumerate(self.paths):
            now = time.time()
            try:
                page = decode(path)
                if page.bit_depth is None:
                    self._bit_depth = self._bit_depth or depth_holding(int(page.pixels.max()))
                    page = Page(fit_depth(page.pixels, self._bit_depth), self._bit_depth)
                yield Frame(page.pixels, page.bit_depth or 8, number, now, path)
            except Unreadable as error:
                yield Loss(number, 1, now, now, error.cause, path)


def read_image(path: str | os.PathLike[str], bit_depth: int | None = None) -> Frame:
    """The first page of one file. Raises `Unreadable`, with the file's name and the cause."""
    path = os.fspath(path)
    with ImageSource(path, [path], bit_depth) as source:
        taken = next(source)
    if isinstance(taken, Loss):
        raise Unreadable(path, taken.reason)
    return taken
