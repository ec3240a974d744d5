"""Replay time against journal size, and what a replay or a flood of requests does to live messages.

The service, the live subscriber and the other client are three processes.
"""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from multiprocessing.synchronize import Event
from pathlib import Path

import psutil
import zmq

from inspector.feed.client import connect
from inspector.feed.endpoints import Endpoint
from inspector.feed.journal import Entry, JournalWriter
from inspector.feed.messages import Box, Defect, FrameMessage, RotatedRectangle
from inspector.feed.server import FeedServer
from inspector.feed.settings import FeedSettings
from inspector.feed.subscriber import Subscriber

SIZES = (100_000, 1_000_000)
LIVE_PER_SECOND = 100  # frames, and as many defects
QUIET_SECONDS = 4
BOX = Box(
    x=9, y=9, width=8, height=8, area=50, rotated=RotatedRectangle(center_x=9, center_y=9, width=8, height=8, angle=0)
)


def defect(number: int) -> Defect:
    return Defect(id=f"cam0-{number}", final=True, frame=number, source="genicam://0", box=BOX, score=2, roll="roll-1")


def fill(state: Path, size: int) -> None:
    with JournalWriter(state) as journal:
        page = [Entry.of(defect(number)) for number in range(10_000)]
        while journal.span().last_seq < size:
            journal.append(page)


def serve(state: Path, started: Event) -> None:
    with FeedServer(state, FeedSettings(endpoint="tcp://127.0.0.1:*")) as feed:
        feed.start()
        started.set()
        for number in range(sys.maxsize):
            time.sleep(1 / LIVE_PER_SECOND)
            feed.publish(FrameMessage(frame=number, source="genicam://0", verdict="defective", boxes=(BOX,)))
            feed.submit([defect(number)])
            if number % LIVE_PER_SECOND == 0:
                feed.publish_status()


def listen_to(state: Path, size: int) -> None:
    """`inspector listen --from-start --json`, until it has printed `size` events."""
    command = [Path(sys.executable).with_name("inspector"), "listen", "--state", state, "--from-start", "--json"]
    with subprocess.Popen([*command, "--events-only"], stdout=subprocess.PIPE) as listen:
        assert listen.stdout
        for seq, line in enumerate(listen.stdout, 1):
            assert line.endswith(b":%d}\n" % seq)
            if seq == size:
                break


def flood(endpoint: str) -> None:
    """Ask for pages as fast as the service takes requests, and read none."""
    with connect(zmq.DEALER, Endpoint.parse(endpoint).for_requests(), None, queue=1) as socket:
        deadline = time.monotonic() + QUIET_SECONDS
        while time.monotonic() < deadline:
            if socket.poll(100, zmq.POLLOUT):
                socket.send(b'{"request": "replay"}')
                time.sleep(0.0005)


def cpu_seconds(service: psutil.Process) -> float:
    """Of the service and of clients that have ended: steadier than the clock on a busy machine."""
    own, served = psutil.Process().cpu_times(), service.cpu_times()
    return float(own.children_user + own.children_system + served.user + served.system)


def measure(label: str, state: Path, service: psutil.Process, load: Callable[[str], None]) -> None:
    delays: dict[str, list[float]] = {"frame": [], "defect": [], "status": []}
    with Subscriber(state=state) as live:
        live.receive()
        other = threading.Thread(target=load, args=[live.endpoint])
        began, cpu = time.monotonic(), cpu_seconds(service)
        other.start()
        while other.is_alive():
            if delivery := live.receive(0.1):
                delays[delivery.message.type].append(1000 * (time.time() - delivery.message.time.timestamp()))
        seconds, cpu = time.monotonic() - began, cpu_seconds(service) - cpu
    cells = [
        f"{statistics.median(delays[type]):.1f} / {statistics.quantiles(delays[type], n=100)[98]:.1f}"
        for type in ("frame", "defect")
    ]
    print(
        f"| {label} | {seconds:.1f} | {cpu:.1f} | {' | '.join(cells)} | {service.memory_info().rss / 1e6:.0f} |",
        flush=True,
    )


def main() -> None:
    context = multiprocessing.get_context("spawn")

    def apart(target: Callable[..., None], *arguments: object) -> None:
        process = context.Process(target=target, args=arguments)
        process.start()
        process.join()
        assert process.exitcode == 0

    print("| meanwhile | seconds | CPU s | live frame, median / p99 ms | live defect, median / p99 ms | service MB |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        state = Path(folder)
        for size in SIZES:
            fill(state, size)
            process = context.Process(target=serve, args=[state, started := context.Event()], daemon=True)
            process.start()
            started.wait()
            service = psutil.Process(process.pid)
            if size == SIZES[0]:
                measure("nothing", state, service, lambda _: time.sleep(QUIET_SECONDS))
                measure("a flood of unread requests", state, service, lambda endpoint: apart(flood, endpoint))
            measure(f"`listen` replays {size:,} events", state, service, lambda _, n=size: apart(listen_to, state, n))
            process.kill()
            process.join()


if __name__ == "__main__":
    main()
