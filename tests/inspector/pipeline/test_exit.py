"""A program may end while frames are still being read or inspected. Python aborts if a thread is then in OpenCV."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys, threading, time
import cv2, numpy as np
from inspector.pipeline.parallel import map_frames
from inspector_drivers.base import BaseSource
from inspector_drivers.frames import Frame

stage, ending = sys.argv[1:]
pixels, begun = np.zeros((64, 64), np.uint8), threading.Event()

def use_opencv(until):
    begun.set()
    while not until():
        cv2.blur(pixels, (3, 3))

def for_a_while():
    end = time.monotonic() + 0.3
    use_opencv(lambda: time.monotonic() > end)

def frames():
    yield Frame(pixels, number=0)
    if stage == "reading":
        for_a_while()
    yield Frame(pixels, number=1)

class SilentCamera(BaseSource):
    def _read(self):
        yield Frame(pixels, number=0)
        use_opencv(self._closed.is_set)

def work(frame, previous):
    if stage == "inspecting" and frame.number:
        for_a_while()

results = map_frames(work, SilentCamera("camera") if stage == "waiting" else frames(), 2)
next(results)
begun.wait()
if ending == "closed":
    results.close()
sys.exit(3)
"""


@pytest.mark.parametrize("ending", ["closed", "left open"])
@pytest.mark.parametrize("stage", ["reading", "inspecting", "waiting"])
def test_a_program_ends_with_its_own_status(stage, ending):
    ended = subprocess.run([sys.executable, "-c", PROGRAM, stage, ending], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (3, "")
