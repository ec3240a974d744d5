"""What width and shade cost beside the texture detector, and how the default limit fares on real material.

python -m benchmarks.width_and_shade [SET...]
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from inspector.feed.messages import Alarm, Reading
from inspector.pipeline.inspection import Inspector
from inspector.pipeline.verdict import Verdict
from inspector.recipe.building import with_geometry
from inspector.tracking.geometry import Geometry
from inspector.tracking.tracker import Tracker
from inspector_drivers.frames import Frame
from inspector_drivers.opening import open_source
from inspector_drivers.simulator import Scene, Simulator
from inspector_models.detector import create_detector

SCENES = (
    Scene(defects=0),
    Scene(defects=0, margin=40, wander=16),
    Scene(defects=0, colour=True),
    Scene(width=4096, height=256, defects=0, margin=100, wander=16),
    Scene(width=2048, height=2048, defects=0),
)
WEB = Geometry(motion="line-scan", mm_per_pixel=(0.5, 0.5))
ROUNDS = 30


def track(verdicts: list[Verdict], geometry: Geometry) -> list[object]:
    tracker = Tracker(geometry)
    return [*(event for verdict in verdicts for event in tracker.observe(verdict)), *tracker.finish()]


def cost(scene: Scene) -> None:
    """CPU time of the same frames with and without, in turns so that load falls on both alike."""
    frames = [Simulator(scene).frame(number) for number in range(20)]
    inspector = with_geometry(Inspector(create_detector().fit([frame.pixels for frame in frames[::2]])), WEB)
    inspectors, trackers = (replace(inspector, limits=None), inspector), (Tracker(WEB), Tracker(WEB))
    times = np.zeros((ROUNDS, 2, 2))  # without and with; inspecting and tracking
    for turn, index in np.ndindex(ROUNDS, len(frames)):
        frame = replace(frames[index], number=turn * len(frames) + index)
        for which in (index % 2, 1 - index % 2):
            began = time.thread_time()
            verdict, inspected = inspectors[which].inspect(frame), time.thread_time()
            trackers[which].observe(verdict)
            times[turn, which] += inspected - began, time.thread_time() - inspected
    alone, (measuring, tracking) = np.median(times[:, 0, 0]), np.median(times[:, 1] - times[:, 0], axis=0)
    name = f"{scene.width}x{scene.height}{' colour' * scene.colour}{' with edges' * bool(scene.margin)}"
    shares = f"measuring {measuring / alone:.1%}, readings and alarms {tracking / alone:.1%}"
    print(f"{name}: inspection {1e3 * alone / len(frames):.2f} ms, {shares}")


def real(folder: Path) -> None:
    train, good = (
        [f for f in open_source(str(folder / part / "good")) if isinstance(f, Frame)] for part in ("train", "test")
    )
    parts = Geometry(motion="parts")
    inspector = with_geometry(Inspector(create_detector().fit([frame.pixels for frame in train])), parts)
    for light in (1, 0.7):
        frames = (replace(frame, pixels=(frame.pixels * light).astype(frame.pixels.dtype)) for frame in good)
        events = track([inspector.inspect(frame) for frame in frames], parts)
        readings = [(each.left, each.middle, each.right) for each in events if isinstance(each, Reading)]
        off = [max(np.linalg.norm([t.dl, t.da or 0, t.db or 0]) for t in thirds if t) for thirds in readings]
        alarms = sum(isinstance(event, Alarm) for event in events)
        print(f"{folder.name} at {light:.0%} light: delta E {min(off):.1f} to {max(off):.1f}, {alarms} alarms")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        real(Path(name))
    for each in () if sys.argv[1:] else SCENES:
        cost(each)
