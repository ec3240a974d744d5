"""Times the report and the operator's page on a roll with very many defects.

    python -m benchmarks.large_roll [DEFECTS]

Each defect is journalled twice, at first sight and as final, and has a crop.
"""

import io
import subprocess
import sys
import tempfile
import threading
import time
from itertools import islice
from pathlib import Path

import httpx
import numpy as np
import psutil
from PIL import Image

from inspector.feed.commands import LineState
from inspector.feed.journal import Entry, JournalWriter
from inspector.feed.server import FeedServer, Handlers
from inspector.feed.settings import FeedSettings
from tests.support import rolls
from tests.support.browser import Page, console_process, have_browser
from tests.support.feed import free_endpoint

COMMAND = Path(sys.executable).with_name("inspector")
LENGTH_MM = 2_000_000


def write_journal(state, count):
    crop = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(120, 124, (32, 32), np.uint8)).save(crop, "PNG")
    defects = rolls.scattered(count, LENGTH_MM)
    with JournalWriter(state) as journal:
        journal.append([Entry.of(rolls.started())])
        while batch := list(islice(defects, 5000)):
            journal.append([Entry.of(d.model_copy(update={"final": False}), crop.getvalue()) for d in batch])
            journal.append([Entry.of(defect) for defect in batch])
        journal.append([Entry.of(rolls.ended(LENGTH_MM))])


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def time_reports(state):
    for ending in ("html", "csv", "json"):
        path = state / f"report.{ending}"
        began, peak = time.perf_counter(), 0
        process = psutil.Popen([COMMAND, "report", "--state", state, "-o", path], stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        assert process.returncode == 0
        took = time.perf_counter() - began
        print(f"report .{ending}: {took:.1f} s, {peak / 1e6:.0f} MB of memory, {path.stat().st_size / 1e6:.1f} MB file")


def time_page(state, count):
    done = threading.Event()

    def command(payload):
        if payload["action"] == "review":
            feed.submit([rolls.review(payload["id"], payload["decision"])])
        return LineState().model_dump()

    def send_status():
        while not done.wait(1):
            feed.publish_status()

    with FeedServer(state, FeedSettings(endpoint=free_endpoint())) as feed:
        feed.start(Handlers(command=command))
        threading.Thread(target=send_status, daemon=True).start()
        began = time.perf_counter()
        with console_process("--state", state, "--port", 0) as (process, url), httpx.Client(base_url=url) as http:
            slowest = 0.0
            while not (http.get("api/state").json()["roll"] and http.get("api/rolls/1").json()["summary"]["ended"]):
                slowest = max(slowest, seconds(lambda: http.get("api/state")))
                time.sleep(0.1)
            print(
                f"console reads the journal: {time.perf_counter() - began:.1f} s, answering in {slowest:.2f} s at worst"
            )
            print(f"console's memory: {psutil.Process(process.pid).memory_info().rss / 1e6:.0f} MB")
            for path in ("api/rolls/1", "api/rolls/1?length=5000", "api/rolls/1/report.html", "api/rolls/1/report.csv"):
                print(f"GET {path}: {seconds(lambda path=path: http.get(path, timeout=300).raise_for_status()):.2f} s")
            if have_browser():
                time_browser(url, state, count)
        done.set()


def time_browser(url, state, count):
    with Page(state / "profile") as page:
        page.get(f"{url}icon.svg")  # the browser's own start is not the page's
        took = seconds(lambda: (page.get(url), page.until_text("#defects b", f"{count:,}")))
        print(f"page opens and shows the roll: {took:.2f} s")
        took = seconds(lambda: (page.click("#map-in"), page.until_text("#crops-title", "IN VIEW")))
        print(f"map zooms: {took:.2f} s")
        page.click(".crop")
        took = seconds(lambda: (page.click("#review-dismiss"), page.until_text("#defects b", f"{count - 1:,}")))
        print(f"a dismissal shows in the totals: {took:.2f} s")


def main():
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    with tempfile.TemporaryDirectory() as folder:
        write_journal(Path(folder), count)
        print(f"{count:,} defects in {2 * count:,} events")
        time_reports(Path(folder))
        time_page(Path(folder), count)


if __name__ == "__main__":
    main()
