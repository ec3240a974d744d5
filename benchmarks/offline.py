"""`inspect --json` on good frames in uncompressed files: on one core, on all, and its start-up.

    python -m benchmarks.offline

A frame's time is the difference between a long and a short folder, so start-up is left out. Best of two.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import cv2
import psutil

import inspector
from inspector_drivers.simulator import Scene, Simulator
from tests.support.media import write_images

COMMAND = str(Path(sys.executable).with_name("inspector"))
SIZES = {(640, 480): 1000, (4096, 256): 300, (4000, 3000): 35}  # and the frames in the long folder
DISTINCT = 10


def seconds(*arguments, cores=None):
    me, times = psutil.Process(), []
    every = me.cpu_affinity()
    me.cpu_affinity(every[:cores])
    for _ in range(2):
        began = time.perf_counter()
        subprocess.run([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - began)
    me.cpu_affinity(every)
    return min(times)


def best(call, frames):
    return min(timeit.repeat(lambda: [call(pixels) for pixels in frames], number=1, repeat=2)) / len(frames)


def measure(folder, width, height, count):
    frames = [frame.pixels for frame in Simulator(Scene(width, height, frames=DISTINCT, defects=0))]
    model, short, long = inspector.train(frames), write_images(folder / "short", frames, "pgm"), folder / "long"
    model.save(folder / "model")
    long.mkdir()
    for number in range(count):
        os.link(short / f"f{number % DISTINCT}.pgm", long / f"f{number}.pgm")
    yardstick = best(lambda pixels: cv2.bilateralFilter(pixels, 5, 25, 2), frames)
    costs = [best(model.inspect, frames), best(lambda pixels: inspector.inspect_image(pixels, model), frames)]
    for cores in (1, None):
        few, many = (seconds("inspect", f, "-m", folder / "model", "--json", cores=cores) for f in (short, long))
        costs.append((many - few) / (count - DISTINCT))
    one_image = seconds("inspect", short / "f0.pgm", "-m", folder / "model")
    cells = [f"{cost * 1000:.2f} ({cost / yardstick:.2f})" for cost in costs]
    print(f"| {width}x{height} | {yardstick * 1000:.2f} |", " | ".join(cells), f"| {one_image:.2f} |", flush=True)


def main():
    cv2.setNumThreads(1)
    print("Milliseconds a frame (yardsticks).\n")
    print("| frame | yardstick | detector | `inspect_image` | `inspect`, one core | all cores | one image, s |")
    print("|---" * 7 + "|")
    for (width, height), count in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), width, height, count)


if __name__ == "__main__":
    main()
