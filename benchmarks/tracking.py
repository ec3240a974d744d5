"""The tracker's time and memory over a million frames and 200,000 defects, and the cost of measuring motion.

python -m benchmarks.tracking
"""

import random
import time
from itertools import pairwise

import cv2
import psutil

from inspector.tracking.geometry import Geometry
from inspector.tracking.tracker import Tracker
from inspector_drivers.simulator import Scene, Simulator
from inspector_models.motion import measure_shift
from tests.support.webs import HEIGHT, WIDTH, in_view, verdict

FRAMES, FRAMES_A_DEFECT = 1_000_000, 5


def follow(motion, step):
    tracker, chance, process = Tracker(Geometry(motion=motion, mm_per_pixel=0.5)), random.Random(0), psutil.Process()
    tracker.start_roll("R")
    ahead, finals, alarms, spent = [], 0, 0, 0.0
    for number in range(FRAMES):
        top = number * step
        if number % FRAMES_A_DEFECT == 0:
            y = top + HEIGHT + chance.randrange(FRAMES_A_DEFECT * step - 40)
            ahead = [*ahead[-2:], (chance.randrange(WIDTH - 20), y, 20, 20)]
        each = verdict(number, list(in_view(ahead, 0, top)), shift=(0.0, step))
        began = time.thread_time()
        events = tracker.observe(each)
        spent += time.thread_time() - began
        finals += sum(event.type == "defect" and event.final for event in events)
        alarms += sum(event.type == "alarm" for event in events)
        if number + 1 in (FRAMES // 10, FRAMES // 2, FRAMES):
            cost, megabytes = spent / (number + 1) * 1e6, process.memory_info().rss / 1e6
            print(f"| {motion} | {number + 1:,} | {finals:,} | {alarms} | {cost:.1f} | {megabytes:.0f} |", flush=True)


def measure(width, height):
    costs = []
    for motion in ("area-scan", "line-scan"):
        frames = [frame.pixels for frame in Simulator(Scene(width, height, frames=12, motion=motion, defects=0))]
        began = time.thread_time()
        shifts = [measure_shift(*pair) for pair in pairwise(frames)]
        costs.append((time.thread_time() - began) / len(shifts) * 1000)
        assert all((shift is None) == (motion == "line-scan") for shift in shifts)
    print(f"| {width}x{height} | {costs[0]:.1f} | {costs[1]:.1f} |")


def main():
    print("| motion | frames | defects | alarms | microseconds a frame | process, MB |\n" + "|---" * 6 + "|")
    follow("line-scan", HEIGHT)
    follow("area-scan", HEIGHT // 4)
    cv2.setNumThreads(1)
    print("\n| frame | overlapping, ms | unrelated, ms |\n|---|---|---|")
    for size in ((640, 480), (4096, 256), (4000, 3000)):
        measure(*size)


if __name__ == "__main__":
    main()
