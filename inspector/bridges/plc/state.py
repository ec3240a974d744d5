"""What the PLC is told of the line. Whatever is in doubt reads as not good."""

import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from enum import IntFlag

from inspector.bridges.plc.evidence import CameraEvidence
from inspector.bridges.plc.marker import Marker
from inspector.bridges.plc.signals import RejectSignals
from inspector.feed.messages import (
    CameraEvent,
    CoverageReport,
    Defect,
    Event,
    FrameMessage,
    Gap,
    Item,
    Message,
    Review,
    RollEvent,
    Status,
)
from inspector.feed.subscriber import Expired, NewJournal
from inspector.names import plain

SILENT_SECONDS = 1.7  # one missed status, with room to be read within two seconds of a crash
REPLAYED_EVENTS = 5000  # at the bridge's start, to find the signals that are still on their way


class Fault(IntFlag):
    SILENT = 1
    UNHEALTHY = 2
    TOO_LATE = 4
    EVENTS_LOST = 8
    QUEUE_FULL = 16


class PlcState:
    """The PLC's outputs, worked out from the feed. `now` is always the bridge's monotonic clock.

    Give it a status first, then every event in order from `replay_after`, and the live messages as they come.
    """

    def __init__(self, marker: Marker, reject_labels: Collection[str] = ()) -> None:
        self.cameras: defaultdict[str, CameraEvidence] = defaultdict(CameraEvidence)
        self.rejects = RejectSignals(self.cameras)
        self.status: Status | None = None
        self.heartbeat = self.defects = self.gaps = 0
        self.faults = Fault.SILENT
        self.ready = self.good = False
        self.replay_after = 0  # a `seq`, known from the first status
        self._marker = marker
        self._reject_labels = set(map(plain, reject_labels))
        self._heard = -math.inf
        self._seq_at_start = self._received_seq = 0
        self._verdicts: dict[str, str] = {}
        self._latched = Fault(0)
        self._uses_queue = False

    def take(self, message: Message, now: float) -> None:
        match message:
            case Status():
                if self.status is None:
                    self._seq_at_start = message.last_seq
                    self._received_seq = self.replay_after = max(message.last_seq - REPLAYED_EVENTS, 0)
                self.status, self._heard = message, now
                self.heartbeat += 1
                self.rejects.end_growing(now, message.seq_at_start)  # a service that crashed sends no final events
            case CoverageReport():
                self.cameras[message.camera or ""].take(message, now, self._marker)
            case FrameMessage():
                self._verdicts[message.camera or ""] = message.verdict
            case Expired():
                self._received_seq = message.last_seq
                if message.last_seq > self._seq_at_start:
                    self._lose_events(now)
            case NewJournal():
                self._seq_at_start = self._received_seq = 0
                self._lose_events(now)
            case Event():
                self._received_seq = message.seq or self._received_seq
                self._take_event(message, now, message.seq is not None and message.seq <= self._seq_at_start)

    def step(self, now: float) -> None:
        """Bring every output up to date."""
        status, rejects = self.status, self.rejects
        if status is None:
            return
        silent = status.ended or now - self._heard > SILENT_SECONDS
        states = {camera.state for camera in status.cameras.values()}
        late, unread, markers = rejects.too_late, rejects.unread, self._markers()
        replaying = self._received_seq < self._seq_at_start
        if not replaying:  # a replayed defect may yet get its final event
            rejects.step(now, markers, blind=silent or "lost" in states)
        if rejects.too_late > late:
            self._latched |= Fault.TOO_LATE
        if rejects.dropped or (rejects.unread > unread and self._uses_queue):
            self._latched |= Fault.QUEUE_FULL
        for camera in self.cameras.values():
            camera.confirm(self._received_seq)
        self.faults = self._latched | (Fault.SILENT if silent else Fault(0) if status.healthy else Fault.UNHEALTHY)
        self.ready = not silent and status.healthy and states == {"running"}
        known_good = all(self.cameras[name].is_known_good(markers[name], now) for name in status.cameras)
        if not self._marker.is_set:  # a frame's verdict can come before its report
            known_good = known_good and all(self._verdicts.get(name, "good") == "good" for name in status.cameras)
        self.good = self.ready and known_good and not (self.faults or rejects.active or replaying)

    def acknowledge(self, number: int) -> None:
        self._uses_queue |= number != 0
        self.rejects.acknowledge(number)

    def clear_faults(self) -> None:
        self._latched = Fault(0)
        self.rejects.dropped = 0

    def _markers(self) -> defaultdict[str, Marker]:
        """The marker as each camera sees it. Its distance is given from the camera whose offset is nearest 0."""
        marker = self._marker
        markers = defaultdict[str, Marker](lambda: marker)
        offsets = {name: camera.latest.offset_mm for name, camera in self.cameras.items() if camera.latest}
        if marker.mm is not None and any(offsets.values()):
            distance = marker.mm - min(offsets.values(), key=abs)
            markers.update({name: replace(marker, mm=distance + offset) for name, offset in offsets.items()})
        return markers

    def _lose_events(self, now: float) -> None:
        self._latched |= Fault.EVENTS_LOST
        self.rejects.end_growing(now)

    def _take_event(self, event: Event, now: float, earlier: bool) -> None:
        match event:
            case Defect(action="reject"):
                self.defects += self.rejects.add_defect(event, now, earlier) and not earlier
            case Gap():
                self.gaps += not earlier
                self.rejects.add_gap(event, now, earlier)
            case Item() if event.accepted is False or plain(event.label) in self._reject_labels:
                self.rejects.add_item(event, now, earlier)
            case Review(decision="dismissed"):
                self.rejects.withdraw(event.id)
            case RollEvent(state="started" | "ended") if earlier:
                self.rejects.forget_positions(event.camera or "", event.roll if event.state == "started" else None)
            case CameraEvent(state="started") if earlier:
                self.rejects.forget_positions(event.camera or "", self.status.roll if self.status else None)
