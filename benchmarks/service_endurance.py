"""The service under fifty kills, at three times its capacity, and over a million frames.

python -m benchmarks.service_endurance [kills] [overload] [million]
"""

import json
import random
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil
import zmq

from benchmarks.service_speed import service_rate
from inspector.pipeline.parallel import usable_cores
from tests.support.crashes import survive_kills
from tests.support.feed import wait_until
from tests.support.service import SMALL_CLOTH, Line, select, train_model

KILLS = 51
OVERLOAD_SECONDS = 30


def megabytes(line):
    service = psutil.Process(line.process.pid)
    return [round(process.memory_info().rss / 1e6, 1) for process in (service, *service.children())]


def kills(folder):
    chance = random.Random()
    victims = chance.sample(["service", "worker", "subscriber"] * (KILLS // 3), KILLS)
    model = train_model(SMALL_CLOTH, folder / "cloth.model")
    counts, _ = survive_kills(folder, model, victims, lambda: chance.uniform(0, 1.2))
    print(f"kills: live, late and resumed subscribers agree with the journal: {dict(counts)}")


def overload(folder):
    cloth = "sim://?width=4096&height=256"
    model = train_model(cloth, folder / "cloth.model")
    capacity = service_rate(model, cloth, 500, usable_cores())
    frames = int(3 * capacity * OVERLOAD_SECONDS)
    waits, gap_waits, memory, inspected = [], [], [], 0
    with Line(folder, listen=False) as line, zmq.Context() as context, context.socket(zmq.SUB) as feed:
        feed.subscribe(b"")
        feed.connect(line.endpoint)
        line.start(f"{cloth}&frames={frames}", "-m", model, "--fps", 3 * capacity)
        while not (message := json.loads(feed.recv_multipart()[1])).get("ended"):
            wait = time.time() - datetime.fromisoformat(message.get("since", message["time"])).timestamp()
            if message["type"] == "frame" and message["verdict"] != "uninspected":
                waits.append(wait)
                inspected += 1
            elif message["type"] == "gap":
                gap_waits.append(wait)
            elif message["type"] == "status" and message["cameras"]["cam0"]["state"] == "running":
                memory.append(round(sum(megabytes(line))))
        events = line.end(status=1)
    dropped = sum(gap.count or 0 for gap in select(events, "gap"))
    started, ended = select(events, "camera")
    halves = [f"{max(half):.2f}" for half in np.array_split(waits, 2)]
    print(
        f"overload: capacity {capacity:.0f}/s, fed {frames / (ended.time - started.time).total_seconds():.0f}/s; "
        f"{frames} frames = {inspected} inspected + {dropped} in {len(gap_waits)} gaps; worst latency in each half "
        f"{halves} s; latest gap {max(gap_waits):.2f} s after its first frame; MB every 5 s: {memory[2::5]}"
    )
    assert inspected + dropped == frames


def million(folder):
    cloth = "sim://?width=96&height=64"
    model = train_model(cloth, folder / "cloth.model")
    with Line(folder, listen=False) as line:
        line.start(f"{cloth}&defects=0.05", "-m", model, "--mm-per-pixel", 0.5, "--metrics", 0)
        wait_until((line.state / "command.key").exists)
        line.tell("start-roll")
        began = time.monotonic()
        for goal in (50_000, *range(200_000, 1_000_001, 200_000)):
            while (camera := (status := line.client.status()).cameras["cam0"]).good + camera.defective < goal:
                time.sleep(0.5)
            print(
                f"million: {goal:>9,} frames, {status.last_seq:>6,} events, {time.monotonic() - began:4.0f} s; "
                f"MB of service and camera: {megabytes(line)}",
                flush=True,
            )


def main():
    for trial in (kills, overload, million):
        if trial.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                trial(Path(folder))


if __name__ == "__main__":
    main()
