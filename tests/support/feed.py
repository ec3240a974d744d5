"""Feeds, events and waiting, for tests."""

import random
import socket
import time
from datetime import UTC, datetime

from inspector.feed.messages import Box, Defect, Gap, RotatedRectangle

PATIENCE = 60


def free_port():
    """A port that is free, as is the next. It lies below those that the system gives to outgoing connections."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000, 2)
        with socket.socket() as first, socket.socket() as second:
            try:
                first.bind(("127.0.0.1", port))
                second.bind(("127.0.0.1", port + 1))
            except OSError:
                continue
        return port


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def wait_until(condition, patience=PATIENCE):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


def defect(id="d1", **fields):
    rotated = RotatedRectangle(center_x=15, center_y=24, width=10, height=8, angle=0)
    box = Box(x=10, y=20, width=10, height=8, area=60, rotated=rotated)
    return Defect(
        **{"id": str(id), "final": True, "frame": 0, "source": "cloth.png", "box": box, "score": 2.0} | fields
    )


def gap(**fields):
    now = datetime.now(UTC)
    return Gap(**{"first_frame": 0, "count": 1, "since": now, "until": now, "reason": "overload"} | fields)


def receive_events(subscriber, count):
    """The next `count` deliveries that are journalled events or the subscriber's own notices."""
    deliveries = []
    deadline = time.monotonic() + PATIENCE
    while len(deliveries) < count:
        assert time.monotonic() < deadline, f"only {len(deliveries)} of {count} events came"
        delivery = subscriber.receive(0.1)
        if delivery and delivery.message.type not in {"frame", "status"}:
            deliveries.append(delivery)
    return deliveries
