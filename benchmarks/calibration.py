"""The true error of calibrations through random lenses, beside the error that they expect; and what they cost.

python -m benchmarks.calibration [accuracy COUNT | speed]
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import inspector
from inspector.pipeline.previous import shift_from
from inspector.tracking.tracker import Tracker
from inspector_drivers.simulator import open_simulator
from tests.support.service import COMMAND
from tests.support.targets import Camera, chessboard
from tests.support.webs import box, verdict

CORNERS = [(-1, -1), (1, 1), (1, -1), (-1, 1)]


def random_camera(chance: np.random.Generator, view_mm: float) -> Camera:
    """From a slight pincushion to a barrel of about 20% at the corners, leaning by up to 15 degrees each way."""
    k1 = chance.uniform(-0.3, 0.1)
    lens = (
        k1,
        -k1 * chance.uniform(0, 0.6) + chance.normal(0, 0.02),
        *chance.normal(0, 0.0007, 2),
        chance.normal(0, 0.02),
    )
    tilt, centre = tuple(chance.uniform(-1, 1, 3) * (15, 15, 3)), tuple(chance.normal(0.5, 0.015, 2))
    return Camera((800, 600), view_mm, chance.uniform(0.8, 1.8), lens, tilt, centre)


def accuracy(count: int) -> None:
    cases = {  # the view's width, how far out each sheet lies, and a chessboard's columns and rows
        "one sheet that fills the view": (210, [], None),
        "one chessboard that fills the view": (270, [], (15, 11)),
        "one sheet in a wider view": (320, [], None),
        "five sheets": (420, [0.7], None),
        "five sheets, none near a corner": (420, [0.35], None),
        "five chessboards": (420, [0.7], (9, 7)),
    }
    for name, (view_mm, reaches, squares) in cases.items():
        errors = []
        for seed in range(count):
            chance = np.random.default_rng(seed)
            camera, board = random_camera(chance, view_mm), chessboard(*squares) if squares else None
            places = [(0, 0), *((reach * x, reach * y) for reach in reaches for x, y in CORNERS)]
            look = {
                "blur": chance.uniform(0.5, 1.5),
                "noise": chance.uniform(1, 6),
                "quality": int(chance.uniform(60, 95)),
            }
            views = [camera.photograph((*at, chance.normal(0, 4)), board=board, **look).pixels for at in places]
            try:
                found = inspector.calibrate(views, square_mm=20 if squares else None)
            except inspector.InspectorError:
                continue
            errors.append((camera.error_percent(found), found.error_percent))
        true, expected = np.array(errors or [(np.nan, np.nan)]).T
        print(
            f"{name}: {len(errors)} of {count} accepted; true error {np.median(true):.2f}% (median), "
            f"{true.max():.2f}% (worst); over the expected in {np.count_nonzero(true > expected)}",
            flush=True,
        )


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    began = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - began) / repeats


def speed() -> None:
    """In CPU time."""
    with tempfile.TemporaryDirectory() as folder:
        for size in (800, 600), (5472, 3648):
            camera, path = Camera(size, 200, lens=(-0.1, 0.03, 0, 0, 0)), Path(folder, "view.jpg")
            cv2.imwrite(str(path), camera.photograph((0, 0, 2), square_mm=10).pixels)
            cv2.imwrite(f"{folder}/none.jpg", open_simulator("sim://?width={}&height={}".format(*size)).frame(0).pixels)
            for file in path, f"{folder}/none.jpg":
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                done = subprocess.run([COMMAND, "calibrate", file], capture_output=True, text=True)
                took = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
                print(f"the command, {size}: {took:.1f} s; {(done.stdout + done.stderr).splitlines()[0]}", flush=True)

    line = inspector.calibrate("sim://?distortion=0.1&pan=8")
    for boxes in (), (box(50, 50, 20, 20),):
        frames = [verdict(number, boxes, width=640) for number in range(2000)]
        for geometry in inspector.Geometry(motion="line-scan", mm_per_pixel=0.5), inspector.Geometry(calibration=line):
            took = min(seconds(lambda: list(map(Tracker(geometry).observe, frames))) for _ in range(3))  # noqa: B023
            print(f"tracker, {len(boxes)} defect a frame, calibrated {bool(geometry.calibration)}: {took * 500:.0f} us")

    for width, height in (640, 480), (2448, 2048):
        address = f"sim://?motion=area-scan&width={width}&height={height}"
        for lens in "", "&distortion=0.1&tilt=8":
            calibration = inspector.calibrate(address + lens) if lens else None
            first, second = map(open_simulator(address + lens).frame, (0, 1))
            shift = shift_from(first, second, True, calibration)
            took = seconds(lambda: shift_from(first, replace(second), True, calibration), 10)  # noqa: B023
            print(f"measured motion, {width}x{height}, calibrated {bool(lens)}: {took * 1000:.1f} ms; {shift}")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    if sys.argv[1:] == ["speed"]:
        speed()
    else:
        accuracy(int(sys.argv[2]) if sys.argv[2:] else 20)
