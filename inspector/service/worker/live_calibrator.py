"""Looks for the calibration target in a camera's frames."""

import threading
from collections import deque
from collections.abc import Callable, Iterator

from inspector.errors import InspectorError
from inspector.service.protocol import CalibrationProgress, CalibrationRequest
from inspector.tracking.geometry import Geometry
from inspector_drivers.base import BaseSource
from inspector_drivers.frames import Frame
from inspector_models.area import Rectangle
from inspector_models.errors import ModelError

MAX_WAITING_LENGTH = 4  # in widths of a line-scan frame: the rows that may wait while a picture is searched


class LiveCalibrator:
    """Searches on a thread of its own, while the camera goes on. It reports after each picture, until it is done."""

    def __init__(
        self,
        request: CalibrationRequest,
        source: BaseSource,
        geometry: Geometry,
        region: Rectangle | None,
        report: Callable[[CalibrationProgress], None],
    ) -> None:
        self._request, self._source, self._report = request, source, report
        self._line_scan, self._region = geometry.motion == "line-scan", region
        self._waiting: deque[Frame] = deque(maxlen=None if self._line_scan else 1)
        self._arrived, self._stopped = threading.Event(), threading.Event()
        self._showing = threading.Lock()
        source.show_target(0)
        threading.Thread(target=self._run, name="calibrating", daemon=True).start()

    def add(self, frame: Frame) -> None:
        rows, columns = frame.pixels.shape[:2]
        if not self._line_scan or len(self._waiting) * rows < MAX_WAITING_LENGTH * columns:
            self._waiting.append(frame)
            self._arrived.set()

    def stop(self) -> None:
        with self._showing:
            self._stopped.set()
            self._source.show_target(None)
        self._arrived.set()

    def _frames(self) -> Iterator[Frame]:
        while self._arrived.wait() and not self._stopped.is_set():
            self._arrived.clear()
            while self._waiting and not self._stopped.is_set():
                yield self._waiting.popleft()

    def _run(self) -> None:
        try:
            self._search()
        except Exception as error:  # whatever it is, the operator must hear that calibration has ended
            expected = isinstance(error, InspectorError | ModelError)
            self._report(CalibrationProgress(self._request, error=str(error) if expected else repr(error)))

    def _search(self) -> None:
        from inspector.calibration.calibrator import LOOK_SECONDS, Calibrator, pictures_of

        square_mm = self._request.square_mm
        calibrator = Calibrator(line_scan=self._line_scan, only_still=True, square_mm=square_mm, region=self._region)
        for picture in pictures_of(self._frames(), self._line_scan):
            calibrator.look(picture)
            so_far = calibrator.fit.calibration if calibrator.fit else None
            is_done = calibrator.result is not None
            self._report(CalibrationProgress(self._request, calibrator.advice, so_far, calibrator.outlines(), is_done))
            with self._showing:
                if is_done or self._stopped.is_set():
                    return
                self._source.show_target(calibrator.looks)
            self._stopped.wait(0 if self._line_scan else LOOK_SECONDS)
