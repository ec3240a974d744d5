"""One open camera: the only code that holds harvesters' objects, which crash the process if used after closing."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from genicam import genapi
from harvesters.core import Callback

from inspector_drivers.cameras import features
from inspector_drivers.cameras.discovery import Producers, describe, shared_harvester
from inspector_drivers.cameras.layouts import layout_of
from inspector_drivers.cameras.native import NATIVE_ERRORS, brief, optional
from inspector_drivers.errors import CameraLost, SourceError
from inspector_drivers.options import FeatureValue

# harvesters' three buffers last 100 ms at 30 frames a second, which one hiccup of the host outlasts.
_BUFFER_BYTES = 128 * 2**20
_LEAST_BUFFERS, _MOST_BUFFERS = 4, 64
# harvesters keeps the GIL while it waits. So it is asked only once a buffer is waiting or, if the producer cannot
# say, with hardly any time to wait.
_FETCH_SECONDS, _BLIND_FETCH_SECONDS = 0.05, 1e-4
_ENCODER_CHUNKS = ("ChunkEncoderValue", "ChunkShaftEncoderCounter")
_FRAME_RATES = ("ResultingFrameRate", "AcquisitionResultingFrameRate", "ResultingFrameRateAbs", "AcquisitionFrameRate")


class _Count(Callback):  # type: ignore[misc]
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


class Connection:
    def __init__(self, acquirer: Any) -> None:
        self._acquirer = acquirer
        self._nodes = acquirer.remote_device.node_map
        self._stream = acquirer.data_streams[0]
        self._incomplete = _Count()
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
        acquirer.timeout_period_on_update_event_data_call = 0
        self._encoder_chunks = [name for name in _ENCODER_CHUNKS if self._nodes.has_node(name)]

    def configure(self, settings: Sequence[tuple[str, FeatureValue]]) -> None:
        """Set the features in order. Raises `SourceError` for one that is refused."""
        node_maps = {
            features.CAMERA: self._nodes,
            "Stream": self._stream.node_map,
            "Device": self._acquirer.device.node_map,
            "Interface": self._acquirer.interface.node_map,
        }
        mode = features.readable(self._nodes, "AcquisitionMode")
        if mode is not None and genapi.is_writable(mode):
            mode.value = "Continuous"  # another program may have left it at one frame
        for name, value in settings:
            features.set_feature(node_maps, name, value)
        pixel_format = features.readable(self._nodes, "PixelFormat")
        if pixel_format is not None:
            try:
                layout_of(pixel_format.get_int_value())
            except ValueError as error:
                raise SourceError(f"{error}: the camera offers {', '.join(pixel_format.symbolics)}") from None

    @property
    def line_scan(self) -> bool:
        return str(features.read(self._nodes, "DeviceScanType")).lower() == "linescan"

    @property
    def frame_period(self) -> float | None:
        """The seconds between frames; None where the camera may rightly be silent, waiting for triggers."""
        if self.line_scan or features.is_triggered(self._nodes):
            return None
        rate = features.read(self._nodes, *_FRAME_RATES)
        exposure = (features.read(self._nodes, "ExposureTime", "ExposureTimeAbs") or 0) / 1e6
        return float(max(1 / rate, exposure)) if rate else None

    @property
    def buffers(self) -> int:
        return int(self._acquirer.num_buffers)

    @property
    def underruns(self) -> int:
        return int(optional(self._stream, "num_underrun", 0))

    @property
    def incomplete(self) -> int:
        """How many incomplete buffers `fetch` has met. harvesters has requeued them."""
        return self._incomplete.count

    @property
    def encoder(self) -> int | None:
        """The value that came with the latest buffer."""
        value = features.read(self._nodes, *self._encoder_chunks)
        return None if value is None else int(value)

    def start(self) -> None:
        size = self._stream.payload_size if self._stream.defines_payload_size() else self._nodes.PayloadSize.value
        wanted = min(max(_BUFFER_BYTES // max(size, 1), _LEAST_BUFFERS), _MOST_BUFFERS)
        self._acquirer.num_buffers = max(wanted, self._acquirer.min_num_buffers)
        self._acquirer.start()

    @contextmanager
    def fetch(self) -> Iterator[Any]:
        """The next whole buffer or None, without waiting. It goes back to the camera afterwards, whatever happens."""
        waiting = optional(self._stream, "num_awaiting_delivery")
        fetched = None
        if waiting != 0:
            fetched = self._acquirer.try_fetch(timeout=_FETCH_SECONDS if waiting else _BLIND_FETCH_SECONDS, is_raw=True)
        buffers = fetched if isinstance(fetched, list) else [fetched]  # one for each stream; the first has the picture
        try:
            yield buffers[0]
        finally:
            for buffer in buffers:
                if buffer is not None:
                    buffer.parent.queue_buffer(buffer)

    def ping(self) -> None:
        """Read from the camera itself, past the cache. There is no event for a camera that has gone."""
        self._nodes.Width.get_value(False, True)


@contextmanager
def connect(wanted: str, producers: Producers) -> Iterator[Connection]:
    """Open the camera whose serial number, name or id is `wanted`, or the only one."""
    with shared_harvester(producers) as harvester:
        acquirer = _create(harvester, _choose(harvester.device_info_list, wanted))
        try:
            yield Connection(acquirer)
        finally:
            for step in (acquirer.stop, acquirer.destroy):  # each may fail by itself once the camera has gone
                with suppress(*NATIVE_ERRORS):
                    step()


def _choose(devices: Sequence[Any], wanted: str) -> int:
    cameras = [describe(device) for device in devices]
    seen = ", ".join(camera.serial or camera.id for camera in cameras)
    for field in ("serial", "name", "id"):
        matches = [index for index, camera in enumerate(cameras) if wanted in ("", getattr(camera, field))]
        # Two producers may both see one camera.
        if len({cameras[index].serial or cameras[index].id for index in matches}) > 1:
            raise SourceError(f"several cameras fit; name one by its serial number: {seen}")
        if matches:
            return next((index for index in matches if cameras[index].available), matches[0])
    raise CameraLost(f"no such camera; those found are {seen}" if cameras else "no camera was found")


def _create(harvester: Any, index: int) -> Any:
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        return harvester.create(index)
    except Exception as error:  # vendors' producers have raised even UnicodeDecodeError here
        raise CameraLost(f"the camera cannot be opened; is another program using it? {brief(error)}") from error
    finally:
        # harvesters has put in a handler that closes the camera and swallows Ctrl-C.
        if interrupt is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, interrupt)
