"""What dismissing alarms does, on a labelled set and on simulated cloth with a recurring harmless mark.

python -m benchmarks.dismissals [SET [SENSITIVITY]]

The alarms on half of the good images are dismissed, as frames with boxes or as crops. "Later" ones are those on the
other half. Then the same again, with 20 crops of background, or with one real defect, among the dismissals.
"""

import sys
from itertools import islice
from pathlib import Path
from statistics import fmean

import numpy as np

from inspector.evaluation.sets import LabelledSet
from inspector_drivers.images import list_images, read_image
from inspector_drivers.opening import open_source
from inspector_drivers.simulator.defects import Defect, paint
from inspector_models.crops import cut_crop
from inspector_models.detector import Tuning, create_detector
from inspector_models.teaching.examples import Example, overlap
from inspector_models.teaching.learning import teach

REAL_DEFECTS = 12  # at most, from across the set; each in turn is dismissed by mistake
# The simulator's kind, the range of the width and of the length in pixels, and the contrast.
HARMLESS = {
    "slub": ("spot", (5, 8), (14, 22), 0.45),
    "speck": ("spot", (4, 7), (4, 7), -0.45),
    "water mark": ("stain", (20, 30), (20, 30), -0.22),
    "lint": ("line", (10, 30), (10, 30), 0.5),
}
DEFECTS = [
    (kind, sides, sides, None)
    for kind, sides in {"spot": (6, 24), "hole": (6, 24), "stain": (20, 60), "line": (20, 80)}.items()
]


def marked(image, random, kind, widths, lengths, contrast):
    width, length = int(random.integers(*widths)), int(random.integers(*lengths))
    x, y = int(random.integers(20, image.shape[1] - 100)), int(random.integers(20, len(image) - 100))
    pixels = image.astype(np.int16)
    defect = Defect(kind, 0, 0, 1, 1, contrast and contrast * random.uniform(0.85, 1.15), bool(random.integers(2)))
    paint(pixels[y : y + length, x : x + width], defect, 0, 0, (width, length), image.mean())
    return pixels.clip(0, 255).astype(np.uint8), [(x, y, width, length)]


def measure(name, detector, taught, later, defective, sensitivity=1.0):
    def alarms(model, images):
        return [(image, box[:4]) for image in images for box in model.inspect(image, 8, Tuning(sensitivity)).regions]

    def hits(model):
        boxes = [(model.inspect(image, 8, Tuning(sensitivity)).regions, truth) for image, truth in defective]
        return [[box[:4] for box in found if any(overlap(box, each) for each in truth)] for found, truth in boxes]

    def examples(dismissed, whole):
        if whole:
            return [Example.of("alarm", image, [box], dismissed=True) for image, box in dismissed]
        return [Example.of("alarm", cut_crop(image, *box), dismissed=True, whole=False) for image, box in dismissed]

    dismissed, others, found, random = (
        alarms(detector, taught),
        alarms(detector, later),
        hits(detector),
        np.random.default_rng(0),
    )
    background = [
        Example.of("background", random.integers(5, 20, (48, 64), np.uint8), dismissed=True, whole=False)
        for _ in range(20)
    ]
    real = [(image, boxes[0]) for (image, _), boxes in zip(defective, found, strict=True) if boxes]
    real = real[:: -(-len(real) // REAL_DEFECTS)]
    print(f"{name}: {len(dismissed)} dismissed, {len(others)} later, found {fmean(map(bool, found)):.3f}")
    for whole in (True, False):
        own = examples(dismissed, whole)
        cases = {
            "alone": [own],
            "background": [own + background],
            "a real defect": [own + examples([each], whole) for each in real],
        }
        for case, variants in cases.items():
            results = [teach(detector, each) for each in variants]
            worst = min(fmean(map(bool, hits(result.detector))) for result in results)
            stopped, later_stopped = (
                1 - len(alarms(results[0].detector, images)) / max(len(before), 1)
                for images, before in ((taught, dismissed), (later, others))
            )
            named = sum(bool(result.left_out) for result in results)
            print(
                f"  {'frames' if whole else 'crops ':6} {case:14} stop {stopped:.2f}, later {later_stopped:.2f}, "
                f"found {worst:.3f} at worst, left out in {named} of {len(results)}",
                flush=True,
            )


def simulated():
    with open_source("sim://?defects=0&width=320&height=240&seed=3") as source:
        frames, random = [frame.pixels for frame in islice(source, 200)], np.random.default_rng(1)
    detector = create_detector().fit(frames[:20])
    defective = [marked(image, random, *DEFECTS[n % len(DEFECTS)]) for n, image in enumerate(frames[100:])]
    for name, mark in HARMLESS.items():
        images = [marked(image, random, *mark)[0] for image in frames[20:60]]
        measure(name, detector, images[:10], images[10:], defective)


def labelled(folder, raised=1.4):
    def images(path):
        return [read_image(each).pixels for each in list_images(path)]

    labelled, good = LabelledSet(folder), images(folder / "test" / "good")
    files = [image for kind in labelled.defect_folders for image in labelled.images_in(kind)]
    defective = [(pixels := read_image(path).pixels, labelled.boxes_of(path, pixels.shape)) for path in files]
    detector = create_detector().fit(images(folder / "train" / "good"))
    # A set has few false alarms, so the same ones are also shown again: moved, darker, and with new noise.
    noise = np.random.default_rng(0).normal
    again = [(0.9 * image[5:] + noise(0, 2, image[5:].shape)).clip(0, 255).astype(np.uint8) for image in good]
    measure(f"{folder.name}, the same marks again", detector, good, again, defective)
    measure(f"{folder.name} at sensitivity {raised}, other images", detector, good[::2], good[1::2], defective, raised)
    measure(
        f"{folder.name} at sensitivity {raised}, the halves exchanged",
        detector,
        good[1::2],
        good[::2],
        defective,
        raised,
    )


if __name__ == "__main__":
    labelled(Path(sys.argv[1]), *map(float, sys.argv[2:])) if sys.argv[1:] else simulated()
