"""False alarms, training and start-up, through the installed command.

Usage: python -m benchmarks.detection, from the repository's root, on Linux.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.materials import cloth, write_shaken_clip
from tests.support.media import write_images

COMMAND = str(Path(sys.executable).with_name("inspector"))


def run(*arguments):
    """Standard output, seconds, and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) > 1:
        sys.exit(f"failed: {arguments}")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def quickest(*arguments):
    return min(run(*arguments)[1] for _ in range(3))


def good_share(*arguments):
    messages = map(json.loads, run("inspect", *arguments, "--json")[0].splitlines())
    verdicts = [message["verdict"] for message in messages if message["type"] == "frame"]
    return f"{verdicts.count('good')} of {len(verdicts)} good"


def main(folder):
    model = folder / "model"
    for scene in ("seed=1", "seed=2&colour=1", "seed=3&margin=60&wander=30&shading=0.3"):
        run("train", f"sim://?defects=0&{scene}", "--frames", 20, "-o", model)
        print(f"{scene}:", good_share(f"sim://?defects=0&{scene}", "--start", 100, "--frames", 2000, "-m", model))
    clip = write_shaken_clip(folder / "clip.mp4", 1100)
    run("train", clip, "--end", 100, "-o", model)
    print("shaken H.264 clip, trained on its first 4 s:", good_share(clip, "--start", 100, "-m", model))

    for side in (1000, 3200):
        images = write_images(folder / f"train{side}", cloth(20, width=side, height=side))
        _, seconds, megabytes = run("train", images, "-o", model)
        print(f"train on twenty {side}x{side} PNGs: {seconds:.1f} s, {megabytes:.0f} MB")
        print(f"inspect one of them: {quickest('inspect', images / 'f0.png', '-m', model):.2f} s")
    print(f"--help: {quickest('--help'):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
