"""One open camera: the only code that holds harvesters' objects, which crash the process if used after closing."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from genicam import genapi
from harvesters.core import Callback, ParameterKey, ParameterSet

from inspector_drivers.cameras import features
from inspector_drivers.cameras.buffers import PictureFormat
from inspector_drivers.cameras.chunks import ChunkReader
from inspector_drivers.cameras.controls import read_controls, write_control
from inspector_drivers.cameras.discovery import CameraInfo, Producers, describe, shared_harvester
from inspector_drivers.cameras.layouts import layout_of
from inspector_drivers.cameras.memory import plan_buffers
from inspector_drivers.cameras.native import NATIVE_ERRORS, optional, short_message
from inspector_drivers.controls import Control
from inspector_drivers.errors import CameraLost, SourceError
from inspector_drivers.options import FeatureValue

# harvesters keeps the GIL while it waits. So it is asked only once a buffer is waiting or, if the producer cannot
# say, with hardly any time to wait.
_FETCH_SECONDS, _BLIND_FETCH_SECONDS = 0.05, 1e-4
_FRAME_RATES = ("ResultingFrameRate", "AcquisitionResultingFrameRate", "ResultingFrameRateAbs", "AcquisitionFrameRate")
_MAIN_FEATURES = (
    *("DeviceFirmwareVersion", "DeviceScanType", "PixelFormat", "Width", "Height", "PayloadSize", "AcquisitionMode"),
    *("ExposureTime", "ExposureTimeAbs", "AcquisitionLineRate", *_FRAME_RATES, "ChunkModeActive"),
    *("GevSCPSPacketSize", "GevSCPD", "DeviceLinkSpeed", "DeviceLinkThroughputLimit"),
)


class _EventCounter(Callback):  # type: ignore[misc]
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


class Connection:
    def __init__(self, acquirer: Any, info: CameraInfo, producer: str, usb_cameras: int) -> None:
        self.info, self.producer = info, producer
        self._usb_cameras = usb_cameras
        self._acquirer = acquirer
        self._nodes = acquirer.remote_device.node_map
        self._stream = acquirer.data_streams[0]
        self.incomplete = _EventCounter()  # of the incomplete buffers that `fetch` met; harvesters requeues them
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, self.incomplete)
        acquirer.timeout_period_on_update_event_data_call = 0
        self.format = PictureFormat()  # known once configured, as is `tick_rate`
        self.tick_rate: float | None = None  # of the camera's timestamps
        self.buffers: int | None = None  # known once started
        self.memory_advice: str | None = None

    def configure(self, settings: Sequence[tuple[str, FeatureValue]]) -> None:
        """Set the features in order. Raises `SourceError` for one that is refused."""
        node_maps = {
            features.CAMERA: self._nodes,
            "Stream": self._stream.node_map,
            "Device": self._acquirer.device.node_map,
            "Interface": self._acquirer.interface.node_map,
        }
        self._make_continuous(node_maps)
        for name, value in settings:
            features.set_feature(node_maps, name, value)
        modes = [value for name, value in settings if name.rpartition("/")[2] == "AcquisitionMode"]
        if not modes or modes[-1] == "Continuous":
            self._make_continuous(node_maps)  # again, since a user set brings its own mode
        self.format = self._read_format()
        device_rate = optional(self._acquirer.device, "timestamp_frequency")
        self.tick_rate = device_rate or features.read(self._nodes, "GevTimestampTickFrequency") or None

    def controls(self) -> dict[str, Control]:
        return read_controls(self._nodes)

    def set_control(self, name: str, value: float) -> None:
        write_control(self._nodes, name, value)

    def open_chunks(self) -> ChunkReader:
        """A reader of the chunks that are enabled now. Close it before the camera."""
        return ChunkReader(self._nodes, self.info.transport)

    def _make_continuous(self, node_maps: dict[str, Any]) -> None:
        """Set continuous acquisition. Another program may have left the camera in single-frame mode."""
        mode = features.read(self._nodes, "AcquisitionMode")
        if mode not in (None, "Continuous") and genapi.is_writable(self._nodes.AcquisitionMode):
            features.set_feature(node_maps, "AcquisitionMode", "Continuous")

    def _read_format(self) -> PictureFormat:
        code = 0
        if features.read(self._nodes, "PixelFormat") is not None:
            code = self._nodes.PixelFormat.get_int_value()
            try:
                layout_of(code)
            except ValueError as error:
                offered = ", ".join(self._nodes.PixelFormat.symbolics)
                raise SourceError(f"{error}: the camera offers {offered}") from None
        # A frame grabber joins a line-scan camera's rows into frames of its own height.
        maps = [node_map for node_map in (self._stream.node_map, self._nodes) if node_map is not None]
        height = next(filter(None, (features.read(node_map, "Height") for node_map in maps)), 0)
        return PictureFormat(features.read(self._nodes, "Width") or 0, height, code)

    def main_features(self) -> dict[str, Any]:
        """The features that most often explain a fault, as far as the camera has them."""
        values = {name: features.read(self._nodes, name) for name in _MAIN_FEATURES}
        values["triggers"] = ", ".join(name or "on" for name in self._triggers()) or "none"
        return {name: value for name, value in values.items() if value is not None}

    def _triggers(self) -> list[str]:
        return features.selected_where(self._nodes, "TriggerSelector", "TriggerMode", "On")

    @property
    def line_scan(self) -> bool:
        """Whether the camera says so, or else has a sensor of one row or fewer rows than its frames."""
        if (scan_type := features.read(self._nodes, "DeviceScanType")) is not None:
            return str(scan_type).lower() == "linescan"
        rows = features.read(self._nodes, "SensorHeight")
        return bool(rows and (rows == 1 or rows < self.format.height))

    @property
    def frame_period(self) -> float | None:
        """The seconds between frames; None where the camera may rightly be silent, waiting for triggers."""
        if self.line_scan or self._triggers():
            return None
        rate = features.read(self._nodes, *_FRAME_RATES)
        exposure = (features.read(self._nodes, "ExposureTime", "ExposureTimeAbs") or 0) / 1e6
        return float(max(1 / rate, exposure)) if rate else None

    @property
    def underruns(self) -> int:
        return int(optional(self._stream, "num_underrun", 0))

    def start(self) -> int:
        """Start the stream, and return the number of its buffers."""
        try:
            size = optional(self._stream, "payload_size") if self._stream.defines_payload_size() else None
            wanted, self.memory_advice = plan_buffers(size or self._nodes.PayloadSize.value, self._usb_cameras)
            self._acquirer.num_buffers = self.buffers = max(wanted, int(self._acquirer.min_num_buffers))
            self._acquirer.start()
        except NATIVE_ERRORS as error:
            if not features.answers(self._nodes):
                raise
            raise CameraLost(
                self.with_advice(f"the camera answers, but does not start: {short_message(error)}")
            ) from error
        return self.buffers

    def with_advice(self, fault: str) -> str:
        """Append the advice on USB memory, if any, to `fault`."""
        return f"{fault}; {self.memory_advice}" if self.memory_advice else fault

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
        features.ping(self._nodes)


@contextmanager
def connect(wanted: str, producers: Producers) -> Iterator[Connection]:
    """Open the camera whose serial number, name or id is `wanted`, or the only one."""
    with shared_harvester(producers) as harvester:
        devices = harvester.device_info_list
        index = _choose(devices, wanted, harvester.problems)
        info, producer = describe(devices[index]), devices[index].parent.parent.parent.path_name
        on_usb = {camera.serial or camera.id for camera in map(describe, devices) if camera.transport == "U3V"}
        acquirer = _create(harvester, index)
        try:
            yield Connection(acquirer, info, producer, len(on_usb) if info.transport == "U3V" else 0)
        finally:
            for step in (acquirer.stop, acquirer.destroy):  # each may fail by itself once the camera has gone
                with suppress(*NATIVE_ERRORS):
                    step()


def _choose(devices: Sequence[Any], wanted: str, problems: Sequence[str] = ()) -> int:
    cameras = [describe(device) for device in devices]
    seen = ", ".join(camera.serial or camera.id for camera in cameras)
    for field in ("serial", "name", "id"):
        matches = [index for index, camera in enumerate(cameras) if wanted in ("", getattr(camera, field))]
        # Two producers may both see one camera.
        if len({cameras[index].serial or cameras[index].id for index in matches}) > 1:
            raise SourceError(f"several cameras fit; name one by its serial number: {seen}")
        if matches:
            return next((index for index in matches if cameras[index].available), matches[0])
    absence = f"no such camera; those found are {seen}" if cameras else "no camera was found"
    raise CameraLost("; ".join([absence, *problems]))


def _create(harvester: Any, index: int) -> Any:
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        return harvester.create(index, config=ParameterSet({ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False}))
    except Exception as error:  # vendors' producers have raised even UnicodeDecodeError here
        raise CameraLost(f"the camera cannot be opened; is another program using it? {short_message(error)}") from error
    finally:
        # harvesters has put in a handler that closes the camera and swallows Ctrl-C.
        if interrupt is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, interrupt)
