"""Rolls with known defects, through the installed command: places, duplicates, the repeat and the grade.

Usage: python -m benchmarks.rolls [CLOTH_FOLDER], from the repository's root. With a folder of 4096x256 strips of good
cloth, rolls are also cut from those.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from inspector_drivers.recording import Recorder
from inspector_drivers.simulator import Defect, Scene, Simulator
from tests.support.media import write_images
from tests.support.webs import four_points, write_video

COMMAND = str(Path(sys.executable).with_name("inspector"))
PROFILE = [(12, 1), (6, 0), (5, -1), (10, 1), (10, 1.7), (8, 0.4)]  # a stop, a reversal and two changes of speed
PITCH_MM = 628.0
PLACED = [Defect("thread", 280, 1010, 3, 1300), Defect("thread", 30, 2900, 3, 190), Defect("line", 200, 60, 50, 110)]


def run(*arguments):
    result = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode > 1:
        sys.exit(result.stderr)
    return result.stdout


def inspect(folder, source, model, *flags):
    """The messages, and the roll's summary."""
    lines = run("inspect", source, "-m", model, "--json", "--report", folder / "report.json", *flags).splitlines()
    return list(map(json.loads, lines)), json.loads((folder / "report.json").read_text())["rolls"][0]["summary"]


def judge(name, messages, summary, truth, length_mm):
    """Prints one row. `truth` holds across, along, width and length of each defect."""
    finals = [m["position"] for m in messages if m["type"] == "defect" and m["final"] and not m["merged_into"]]
    found = np.array([list(position.values()) for position in finals]).reshape(-1, 4)
    once, place, size, used = 0, 0.0, 0.0, np.zeros(len(found), bool)
    for true in np.array(truth):
        touching = ((found[:, :2] < true[:2] + true[2:]) & (true[:2] < found[:, :2] + found[:, 2:])).all(axis=1)
        used |= touching
        if touching.sum() == 1:
            errors = np.abs(found[touching][0] - true)
            once, place, size = once + 1, max(place, *errors[:2]), max(size, errors[3])
    pitches = [m["pitch_mm"] for m in messages if m["type"] == "alarm" and m["kind"] == "repeating"]
    cells = [
        name,
        f"{once} of {len(truth)}",
        (~used).sum(),
        f"{place:.1f}",
        f"{size:.1f}",
        f"{summary['length_mm']:.1f} / {length_mm:.1f}",
        ", ".join(map(str, pitches)) or "none",
        f"{summary['grade']['points']} / {four_points(truth)}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def simulated(folder, model):
    for name, motion, frames, kind, flags in [
        ("line-scan recording, encoder", "line-scan", 60, "recording", ["--mm-per-count", 0.1]),
        ("area-scan recording, encoder", "area-scan", 130, "recording", ["--mm-per-count", 0.1]),
        ("area-scan FFV1, measured", "area-scan", 130, "ffv1", []),
        ("area-scan H.264, measured", "area-scan", 130, "libx264", []),
    ]:
        scene = {"motion": motion, "profile": PROFILE, "encoder": 10, "repeat_mm": PITCH_MM, "placed": PLACED}
        simulator = Simulator(Scene(frames=frames, seed=7, defects=0.3, **scene))
        path, own_model = folder / f"{motion}-{kind}.mkv", model
        if kind == "recording":
            with Recorder(path, motion) as recorder:
                for frame in simulator:
                    recorder.write(frame)
        else:
            write_video(path, (frame.pixels for frame in simulator), kind)
        if kind == "libx264":
            good, own_model = Simulator(Scene(frames=150, seed=1, defects=0, motion=motion)), folder / "h264.model"
            run("train", write_video(folder / "good.mkv", (frame.pixels for frame in good), kind), "-o", own_model)
        length = simulator.length_mm(frames)
        truth = [
            (d.across_mm, d.along_mm, d.width_mm, min(d.length_mm, length - d.along_mm))
            for d in simulator.defects(frames)
        ]
        judge(name, *inspect(folder, path, own_model, "--mm-per-pixel", 0.5, *flags), truth, length)


def real(folder, strips):
    """Half the strips train. The others, turned upright, are a roll each, with defects painted on."""
    cloth = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[:, -2304:].T for path in sorted(strips.iterdir())]
    tiles = (strip[top : top + 256] for strip in cloth[1:] for top in range(0, 2049, 512))
    run("train", write_images(folder / "good", tiles), "-o", model := folder / "real.model")
    roll = cloth[0].copy()
    truth = [(60, top, 12, 12) for top in range(120, 2300, 400)] + [(170, 250, 14, 14), (200, 700, 5, 700)]
    for x, y, width, length in truth:
        roll[y : y + length, x : x + width] = 25
    steps = np.cumsum([0] + [47] * 10 + [0] * 4 + [-60] * 6 + [110] * 17 + [34] * 2)
    for name, tops, write, flags in [
        ("real cloth, line-scan folder", range(0, 2049, 256), write_images, ["--motion", "line-scan"]),
        ("real cloth, area-scan FFV1", steps, write_video, []),
    ]:
        source = write(folder / f"{name}.mkv", (roll[top : top + 256] for top in tops))
        in_mm = [tuple(pixels / 4 for pixels in defect) for defect in truth]
        judge(name, *inspect(folder, source, model, "--mm-per-pixel", 0.25, *flags), in_mm, len(roll) / 4)


def clean(folder, model):
    for motion, frames in (("line-scan", 2084), ("area-scan", 8331)):
        source = f"sim://?defects=0&seed=11&motion={motion}"
        summary = inspect(folder, source, model, "--frames", frames, "--mm-per-pixel", 0.5)[1]
        points = summary["grade"]["points_per_100"]
        print(f"clean {motion} roll of {summary['length_mm'] / 1000:.2f} m: {points:.2f} points per 100 square yards")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("train", "sim://?defects=0&seed=1", "--frames", 20, "-o", model := folder / "cloth.model")
        print("| roll | one final | stray | place, mm | length, mm | roll, mm / true | pitch | points / true |")
        print("|---" * 8 + "|")
        simulated(folder, model)
        if len(sys.argv) > 1:
            real(folder, Path(sys.argv[1]))
        clean(folder, model)


if __name__ == "__main__":
    main()
