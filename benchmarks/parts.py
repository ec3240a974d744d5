"""The appearance detector beside its peer on one core, and its record on simulated, small and turned parts.

Usage: python -m benchmarks.parts [speed] [simulated] [belt], from the repository's root.
For real parts: inspector evaluate ../shared/data/parts.
"""

import statistics
import subprocess
import sys
import tempfile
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
from tests.support.parts import belt, defective_parts, good_parts, is_found, on_belt, pose_on_belt

DATA = Path(__file__).parents[2] / "shared" / "data" / "parts"
TIMED_PARTS, GOOD_PARTS, DEFECTIVE_PARTS = 5, 300, 40
BELT_SIDE = 768
# Real images that are laid on a belt as flat parts: their set, their width as a share of the belt's, and their turn.
ON_BELT = [("transistor", 0.6, 180), ("transistor", 0.35, 5), ("transistor", 0.25, 180), ("magnetic-tile", 0.6, 180)]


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


def write_on_belt(folder, name, share, turn):
    """A copy of a set and its masks, in which each image lies anywhere on a belt."""
    random, source, target = np.random.default_rng(0), DATA / name, Path(folder, f"{name}-{share}-{turn}")

    def write(path, image):
        (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(copy.with_suffix(".png"), image)

    for path in sorted(source.glob("t*/*/*")):
        image = cv2.imread(path)
        matrix = pose_on_belt(random, image.shape, BELT_SIDE, share, turn)
        write(path, on_belt(image, belt(random, BELT_SIDE), matrix))
        for mask in source.glob(f"ground_truth/{path.parent.name}/{path.stem}_mask.*"):
            write(mask, cv2.warpAffine(cv2.imread(mask, cv2.IMREAD_GRAYSCALE), matrix, (BELT_SIDE, BELT_SIDE)))
    return target


def materials(folder):
    """Each material's name, and its training, good and defective images. Real parts take the slower paths."""
    for width, height in ((640, 480), (1152, 864)):
        scene = {"width": width, "height": height, "colour": True}
        defective = [image for image, _ in defective_parts("label", TIMED_PARTS, **scene)]
        yield "label", good_parts("label", 20, **scene), good_parts("label", TIMED_PARTS, seed=1, **scene), defective
    for real in (DATA / "bottle", DATA / "transistor", write_on_belt(folder, *ON_BELT[0])) if DATA.is_dir() else ():
        folders = {"train/good": 20, "test/good": TIMED_PARTS, "test/defect": TIMED_PARTS}
        paths = [sorted((real / each).iterdir())[:count] for each, count in folders.items()]
        yield real.name, *([cv2.imread(path) for path in each] for each in paths)


def speed():
    peer = Peer(good_parts("label", 20, colour=True))
    with tempfile.TemporaryDirectory() as folder:
        timed = list(materials(folder))
    for name, training, good, defective in timed:
        detector = AppearanceDetector()
        fitting, model = seconds(detector.fit, training), detector.model_
        alignment = "none" if model.reference is None else "tight" if model.reference.line_weight else "loose"
        alignment += ", with a close-up" if model.close_up else ""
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


def small_and_turned():
    with tempfile.TemporaryDirectory() as folder:
        sets = [write_on_belt(folder, *each) for each in ON_BELT]
        subprocess.run([Path(sys.executable).with_name("inspector"), "evaluate", *sets], check=True)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in sys.argv[1:] or ("speed", "simulated", "belt"):
            {"speed": speed, "simulated": simulated, "belt": small_and_turned}[name]()
