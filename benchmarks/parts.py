"""The appearance detector beside its peer on one core, and its record on simulated parts.

Usage: python -m benchmarks.parts [speed] [simulated], from the repository's root.
For real parts: inspector evaluate ../shared/data/parts.
"""

import statistics
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from inspector_drivers.simulator.part_drawings import KINDS
from inspector_models.appearance.detector import AppearanceDetector
from inspector_models.appearance.neighbours import rows_of
from inspector_models.appearance.network import Network
from inspector_models.appearance.pretrained import read_pretrained
from inspector_models.appearance.weights import merge_weights
from tests.support.materials import is_good
from tests.support.parts import defective_parts, good_parts, is_found

DATA = Path(__file__).parents[2] / "shared" / "data" / "parts"
TIMED_PARTS, GOOD_PARTS, DEFECTIVE_PARTS = 5, 300, 40


class Peer:
    """AnomalyDINO's method (Damm et al., 2025): all 12 blocks at 448x448 in float32, and an exact nearest patch."""

    def __init__(self, images):
        self.network = Network(merge_weights(read_pretrained(), blocks=12), blocks=(-1,))
        self.bank = np.concatenate([self.describe(image) for image in images])

    def describe(self, image):
        return rows_of(self.network.describe(cv2.resize(image, (448, 448), interpolation=cv2.INTER_AREA)))

    def inspect(self, image):
        distances = 1 - (self.describe(image) @ self.bank.T).max(axis=1)
        return np.sort(distances)[-len(distances) // 100 :].mean()


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def materials():
    """Each material's name, and its training, good and defective images. Real parts take the slower paths."""
    for width, height in ((640, 480), (1152, 864)):
        scene = {"width": width, "height": height, "colour": True}
        defective = [image for image, _ in defective_parts("label", TIMED_PARTS, **scene)]
        yield "label", good_parts("label", 20, **scene), good_parts("label", TIMED_PARTS, seed=1, **scene), defective
    for name in ("bottle", "transistor") if DATA.is_dir() else ():
        folders = {"train/good": 20, "test/good": TIMED_PARTS, "test/defect": TIMED_PARTS}
        paths = [sorted((DATA / name / folder).iterdir())[:count] for folder, count in folders.items()]
        yield name, *([cv2.imread(path) for path in each] for each in paths)


def speed():
    peer = Peer(good_parts("label", 20, colour=True))
    for name, training, good, defective in materials():
        detector = AppearanceDetector()
        fitting, model = seconds(detector.fit, training), detector.model_
        alignment = "tight" if model.coarse else "loose" if model.reference else "none"
        height, width = training[0].shape[:2]
        print(f"{name}, {width}x{height}: fitted in {fitting:.1f} s, alignment {alignment}")
        for kind, images in (("good", good), ("defective", defective)):
            times = [(seconds(detector.inspect, image), seconds(peer.inspect, image)) for image in images]
            own, theirs = map(statistics.median, zip(*times, strict=True))
            print(f"  {kind}: {own * 1e3:.0f} ms, peer {theirs * 1e3:.0f} ms, ratio {own / theirs:.3f}")


def simulated():
    for part, kinds in KINDS.items():
        detector = AppearanceDetector().fit(good_parts(part, 20))
        passed = sum(is_good(detector.inspect(image)) for image in good_parts(part, GOOD_PARTS, seed=1))
        print(f"{part}: {passed} of {GOOD_PARTS} good parts pass")
        for kind in kinds:
            cases = defective_parts(part, DEFECTIVE_PARTS, kinds=[kind])
            found = sum(is_found(detector.inspect(image), box) for image, box in cases)
            print(f"  {kind}: {found} of {DEFECTIVE_PARTS} found")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in sys.argv[1:] or ("speed", "simulated"):
            {"speed": speed, "simulated": simulated}[name]()
