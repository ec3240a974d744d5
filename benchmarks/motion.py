"""How often measured motion is right, unknown and wrong, on two noisy windows of one real image.

python -m benchmarks.motion ../shared/data/surfaces/* ../shared/data/parts/pattern-check
"""

import math
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from inspector_drivers.frames import Frame
from inspector_drivers.opening import open_source
from inspector_models.motion import measure_shift

PAIRS, NOISE, TOLERANCE = 40, 2.0, 1.5  # of each image; grey levels; pixels


def outcome(image, random):
    """The windows have a third to nine tenths of each side, and need not overlap."""
    size = np.array(image.shape[:2])
    height, width = window = random.integers(size // 3, size * 9 // 10)
    corners = random.integers(0, size - window, (2, 2))
    views = [image[top : top + height, left : left + width] for top, left in corners]
    shift = measure_shift(*((view + random.normal(0, NOISE, view.shape)).clip(0, 255).astype("u1") for view in views))
    if shift is None:
        return "unknown"
    return "right" if math.dist(shift[::-1], corners[1] - corners[0]) <= TOLERANCE else "wrong"


def main():
    print("| set | right | unknown | wrong |\n|---|---|---|---|")
    for folder in filter(Path.is_dir, map(Path, sys.argv[1:])):
        random = np.random.default_rng(0)
        images = [taken.pixels for taken in open_source(folder / "train" / "good") if isinstance(taken, Frame)]
        counts = Counter(outcome(image, random) for image in images for _ in range(PAIRS))
        print(f"| {folder.name} | {counts['right']} | {counts['unknown']} | {counts['wrong']} |", flush=True)


if __name__ == "__main__":
    main()
