"""The console is told to end in the middle of its longest job."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import psutil

from inspector.feed.server import FeedServer
from inspector.feed.settings import FeedSettings
from inspector.reviews.store import Reviewed, ReviewStore
from tests.support.feed import free_endpoint, wait_until
from tests.support.rolls import defect


def test_an_export_in_hand_is_refused_and_the_console_ends_with_status_0(tmp_path):
    FeedServer(tmp_path, FeedSettings(endpoint=free_endpoint())).close()
    store, frame = ReviewStore(tmp_path), tmp_path / "frame.npy"
    np.save(frame, np.random.default_rng(0).integers(0, 256, (1500, 2000), np.uint8))
    for number in range(200):
        found = defect(number, 0).model_copy(update={"frame": number})
        store.put(Reviewed(time=found.time, decision="confirmed", camera="cam0", article="a", defect=found))
        store.frame_path(found).hardlink_to(frame)
    command = [sys.executable, "-m", "inspector", "console", "--port=0", f"--state={tmp_path}"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as console, ThreadPoolExecutor() as pool:
        try:
            url = console.stdout.readline().split()[-1]
            written = console.io_counters().write_chars
            answer = pool.submit(httpx.get, f"{url}api/reviewed.zip", timeout=60)
            wait_until(lambda: console.io_counters().write_chars > written + frame.stat().st_size)
        finally:
            console.terminate()
        assert (answer.result().status_code, console.wait()) == (503, 0)
