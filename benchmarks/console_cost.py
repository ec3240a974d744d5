"""What an open operator's page costs a service that inspects flat out.

    python -m benchmarks.console_cost [ROUNDS]

Rounds alternate between no console, a console with a page elsewhere (its requests are made here, with no browser),
and a console with Chromium on the same computer, drawing without a graphics card.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.browser import Page, console_process
from tests.support.feed import wait_until
from tests.support.service import COMMAND, Line

CLOTH = "sim://?width=2048&height=512"
WINDOW_SECONDS = 4.0
PICTURE_SECONDS = 0.5  # as the page asks; it asks for the rest half as often


def inspected(line):
    """Frames so far, and when, from a status message that has only just been made."""
    stale = line.client.status().cameras
    cameras = wait_until(lambda: (time.sleep(0.02), (now := line.client.status().cameras) != stale and now)[1])
    return sum(camera.good + camera.defective for camera in cameras.values()), time.perf_counter()


def cpu_seconds(processes):
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def measure(line, wait, watched=()):
    """Frames a second, and the share of one core that the `watched` processes took."""
    frames, began = inspected(line)
    cpu = cpu_seconds(watched)
    wait()
    later_frames, ended = inspected(line)
    return (later_frames - frames) / (ended - began), (cpu_seconds(watched) - cpu) / (ended - began)


def ask_as_the_page_does(http):
    """The page holds its crops still in a flood, so this asks for more of them than it would."""
    seen = set()
    for tick in range(round(WINDOW_SECONDS / PICTURE_SECONDS)):
        http.get("api/picture?camera=cam0").raise_for_status()
        if tick % 2:
            shown = {d["id"] for d in http.get(f"api/rolls/{http.get('api/state').json()['roll']}").json()["defects"]}
            for id in shown - seen:
                http.get("api/crop", params={"id": id})
            seen |= shown
        time.sleep(PICTURE_SECONDS)


def main():
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    results = {"no console": [], "page elsewhere": [], "page on this computer": []}
    with tempfile.TemporaryDirectory() as name, Line(folder := Path(name), listen=False) as line:
        subprocess.run([COMMAND, "train", CLOTH, "--frames", "12", "-o", folder / "m"], check=True, capture_output=True)
        line.start(f"{CLOTH}&defects=0.02", "-m", folder / "m", "--mm-per-pixel", 0.5)
        wait_until(lambda: (line.state / "command.key").exists())
        line.tell("start-roll")
        with (
            console_process("--state", line.state, "--port", 0) as (process, url),
            httpx.Client(base_url=url) as http,
            Page(folder / "profile") as page,
        ):
            console = psutil.Process(process.pid)
            browser = psutil.Process(page.service.process.pid)
            for _ in range(rounds):
                page.get(url)
                page.until(lambda: page.text("#live-verdict") and page.all(".crop"))
                results["page on this computer"].append(
                    measure(line, lambda: time.sleep(WINDOW_SECONDS), browser.children(recursive=True))
                )
                page.get("about:blank")
                results["page elsewhere"].append(measure(line, lambda: ask_as_the_page_does(http), [console]))
                console.suspend()
                results["no console"].append(measure(line, lambda: time.sleep(WINDOW_SECONDS)))
                console.resume()

    for case, pairs in results.items():
        rates = [rate for rate, _ in pairs]
        costs = [1 - rate / alone for rate, (alone, _) in zip(rates, results["no console"], strict=True)]
        cpu = statistics.median(share for _, share in pairs)
        user = {"page elsewhere": "the console", "page on this computer": "Chromium"}.get(case)
        extra = f", costs {statistics.median(costs):.1%}; {user} takes {cpu:.1%} of a core" if user else ""
        print(f"{case}: {statistics.median(rates):.0f} frames/s ({min(rates):.0f} to {max(rates):.0f}){extra}")


if __name__ == "__main__":
    main()
