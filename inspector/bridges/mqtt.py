"""Forwards the journal to an MQTT broker, at least once and in order."""

import hashlib
import logging
import math
import queue
import re
import ssl
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from inspector.errors import InspectorError
from inspector.feed.bookmark import Bookmark, BookmarkFile
from inspector.feed.messages import Message, Status
from inspector.feed.subscriber import Expired, NewJournal, Subscriber
from inspector.feed.text import details

log = logging.getLogger(__name__)

_IN_FLIGHT = 10  # unacknowledged messages; brokers accept 20 or more
_KEEPALIVE_SECONDS = 10
_ANSWER_SECONDS = 10.0
_RETRY_SECONDS = 1.0
_RESEND_SECONDS = 5.0  # a broker that dies may take its last acknowledged messages with it, so they are sent again
_REJOIN_SECONDS = 2.0  # after a broker's outage, its other clients get this long to subscribe again
_SILENT_SECONDS = 3.0
_TICK_SECONDS = 0.05
_WRONG_LOGIN = {"Bad user name or password", "Not authorized", "Unsupported protocol version"}
_NOT_IN_A_LEVEL = re.compile(r"[+#/\x00-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    topic: str  # that all of this line's topics begin with
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None
    version_3: bool = False

    def __post_init__(self) -> None:
        if not self.topic or self.topic.startswith("$") or _NOT_IN_A_LEVEL.search(self.topic.replace("/", "")):
            raise InspectorError(f"{self.topic!r} cannot begin a topic; leave out +, # and a leading $")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def bridge_name(self, service: str) -> str:
        """Tells one bridge from another, and stays the same across restarts."""
        return "inspector" + hashlib.sha256(f"{service} {self} {self.topic}".encode()).hexdigest()[:14]

    def topic_of(self, message: Message) -> str:
        levels = (_NOT_IN_A_LEVEL.sub("_", level) for level in (message.type, message.camera) if level)
        return "/".join([self.topic, *levels])


def tls_context(ca_file: Path | None, certificate: Path | None, key: Path | None) -> ssl.SSLContext:
    """Checks the broker's certificate and name against `ca_file`, or else against the system's authorities."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if certificate:
            context.load_cert_chain(certificate, key)
    except OSError as error:
        files = ", ".join(str(path) for path in (ca_file, certificate, key) if path)
        raise InspectorError(f"cannot use {files} for TLS: {error}") from error
    return context


class _Refusal(ConnectionError):
    """The broker is there, and will go on refusing until a setting changes."""


class _Connection:
    """One connection to the broker. Its state topic says `online` for as long as it lasts."""

    def __init__(self, broker: Broker, name: str) -> None:
        self._state_topic = f"{broker.topic}/state"
        self._answers: queue.SimpleQueue[tuple[int | None, ReasonCode]] = queue.SimpleQueue()
        self._acknowledged: set[int] = set()
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2,
            name,
            protocol=paho.MQTTv311 if broker.version_3 else paho.MQTTv5,
            reconnect_on_failure=False,
        )
        client.on_connect = client.on_disconnect = self._on_change
        client.on_publish = self._on_publish
        client.will_set(self._state_topic, "offline", qos=1, retain=True)
        if broker.username is not None:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        try:
            client.connect(broker.host, broker.port, _KEEPALIVE_SECONDS)
        except ssl.SSLCertVerificationError as error:
            raise _Refusal(f"its certificate is not trusted ({error.verify_message})") from error
        client.loop_start()

    def __enter__(self) -> Self:
        try:
            _, reason = self._answers.get(timeout=_ANSWER_SECONDS)
        except queue.Empty:
            self._close()
            raise ConnectionError("it does not answer") from None
        if reason.is_failure or not self._client.is_connected():
            self._close()
            if str(reason) in _WRONG_LOGIN:
                raise _Refusal(f"it refuses the login: {reason}")
            raise ConnectionError(f"it closed the connection ({reason}); does it need TLS?")
        self.publish(self._state_topic, b"online", retain=True)
        return self

    def __exit__(self, *exception: object) -> None:
        farewell = self._client.publish(self._state_topic, "offline", qos=1, retain=True)
        if farewell.rc == paho.MQTT_ERR_SUCCESS and self._client.is_connected():
            farewell.wait_for_publish(_RETRY_SECONDS)
        self._close()

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> int:
        return self._client.publish(topic, payload, qos=1, retain=retain).mid

    def collect(self, timeout: float) -> set[int]:
        """The ids that the broker has acknowledged; the caller removes those it has seen. Raises if it is lost."""
        while True:
            try:
                id, reason = self._answers.get(timeout=timeout)
            except queue.Empty:
                return self._acknowledged
            if id is None:
                raise ConnectionError("the connection was lost")
            if reason.is_failure:
                raise (_Refusal if str(reason) in _WRONG_LOGIN else ConnectionError)(f"it refuses a message: {reason}")
            self._acknowledged.add(id)
            timeout = 0

    def _on_change(self, client: paho.Client, data: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        self._answers.put((None, reason))

    def _on_publish(self, client: paho.Client, data: Any, id: int, reason: ReasonCode, properties: Any) -> None:
        self._answers.put((id, reason))

    def _close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()


class MqttBridge:
    """The position moves only past what the broker has acknowledged. During an outage the journal is the queue."""

    def __init__(self, broker: Broker, name: str, subscribe: Callable[[Bookmark | None], Subscriber]) -> None:
        self._broker, self._name, self._subscribe = broker, name, subscribe
        self._has_worked = False
        self._recent: deque[tuple[float, Bookmark]] = deque()  # where to resume in order to resend from a time on

    def run(self, position: Path, until_end: bool = False) -> None:
        with closing(BookmarkFile(position)) as file:
            trouble = None
            while True:
                try:
                    with _Connection(self._broker, self._name) as connection:
                        log.info("forwarding to %s under %s/", self._broker, self._broker.topic)
                        time.sleep(_REJOIN_SECONDS if trouble else 0)
                        trouble = None
                        with self._subscribe(file.saved) as subscriber:
                            self._forward(subscriber, connection, file, until_end)
                        return
                except OSError as error:
                    if isinstance(error, _Refusal) and not self._has_worked:
                        raise InspectorError(f"cannot use the broker at {self._broker}: {error}") from error
                    if trouble != (trouble := error.strerror or str(error)):
                        log.warning("waiting for the broker at %s: %s", self._broker, trouble)
                if self._recent:
                    file.save(self._recent[0][1])
                    self._recent.clear()
                time.sleep(_RETRY_SECONDS)

    def _forward(self, subscriber: Subscriber, connection: _Connection, file: BookmarkFile, until_end: bool) -> None:
        sent: deque[tuple[int, Bookmark]] = deque()
        status: Status | None = None
        health, heard = b"", -math.inf
        while sent or not (until_end and subscriber.ended):
            full = len(sent) >= _IN_FLIGHT
            delivery = None if full else subscriber.receive(0.002 if sent else _TICK_SECONDS)
            if delivery and isinstance(delivery.message, Status):
                status, heard = delivery.message, time.monotonic()
            elif delivery and isinstance(delivery.message, NewJournal):
                log.warning("%s", details(delivery.message))
            elif delivery and delivery.bookmark:
                if isinstance(delivery.message, Expired):
                    log.warning("%s", details(delivery.message))
                sent.append(
                    (connection.publish(self._broker.topic_of(delivery.message), delivery.json), delivery.bookmark)
                )
            acknowledged = connection.collect(_TICK_SECONDS if full else 0)
            while sent and sent[0][0] in acknowledged:
                self._confirm(sent.popleft()[1], file)
            acknowledged.intersection_update(id for id, _ in sent)
            while self._recent and self._recent[0][0] < time.monotonic() - _RESEND_SECONDS:
                self._recent.popleft()
            if not full and health != (health := _health(status, time.monotonic() - heard)):
                connection.publish(f"{self._broker.topic}/service", health, retain=True)

    def _confirm(self, bookmark: Bookmark, file: BookmarkFile) -> None:
        self._has_worked = True
        self._recent.append((time.monotonic(), file.saved or Bookmark(bookmark.journal, 0)))
        file.save(bookmark)


def _health(status: Status | None, silence: float) -> bytes:
    if status is None or status.ended or silence > _SILENT_SECONDS:
        return b"silent"
    return b"healthy" if status.healthy else b"faulty"
