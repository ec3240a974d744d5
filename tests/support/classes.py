"""Drawn classes of surfaces and items, and the public sets with their score."""

import cv2
import numpy as np
from sklearn.metrics import balanced_accuracy_score

import inspector
from inspector_drivers.images import list_images
from inspector_drivers.simulator import Scene, Simulator
from inspector_models.clustering import matched
from inspector_models.crops import cut_crop

SURFACES = ("pits", "scratches", "stains")
SHAPES = ("grain", "shard")


def surface(kind, seed, size=(64, 64)):
    random = np.random.default_rng([seed, SURFACES.index(kind)])
    image = np.full(size, random.uniform(110, 140), np.float32)
    for _ in range(max(1, size[0] * size[1] // 500)):
        x, y = int(random.integers(size[1])), int(random.integers(size[0]))
        if kind == "pits":
            cv2.circle(image, (x, y), 2, 40, -1)
        elif kind == "scratches":
            cv2.line(image, (x, y - 15), (x + int(random.integers(-3, 4)), y + 15), 220)
        else:
            cv2.circle(image, (x, y), 8, 85, -1)
    image = cv2.GaussianBlur(image, (0, 0), 3 if kind == "stains" else 0.6)
    return (image + random.normal(0, 3, size)).clip(0, 255).astype(np.uint8)


def surfaces(count, first_seed=0, kinds=SURFACES, **options):
    pairs = [(surface(kind, first_seed + index, **options), kind) for kind in kinds for index in range(count)]
    return [image for image, _ in pairs], [kind for _, kind in pairs]


def draw_item(image, kind, centre, angle=0.0, colour=(110, 170, 210), length=24):
    if kind == "grain":
        cv2.ellipse(image, centre, (length, length // 2), angle, 0, 360, colour, -1, cv2.LINE_AA)
    else:
        turns = np.radians(angle + np.array([0, 115, 240]))
        corners = centre + length * np.column_stack([np.cos(turns), np.sin(turns)])
        cv2.fillPoly(image, [corners.astype(np.int32)], colour, cv2.LINE_AA)
    return image


def grainy(image, seed=0):
    return (image + np.random.default_rng(seed).normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)


def items(count, first_seed=0, background=(0, 0, 0)):
    images, labels = [], []
    for kind in SHAPES:
        for seed in range(first_seed, first_seed + count):
            random = np.random.default_rng(seed)
            image = np.full((70, 70, 3), background, np.uint8)
            draw_item(image, kind, (35, 35), random.uniform(0, 360), length=int(random.integers(20, 28)))
            images.append(grainy(image, seed))
            labels.append(kind)
    return images, labels


def defect_crops(model, frames, seed, kinds=("spot", "hole", "stain", "line", "thread"), **scene):
    """The crops that `model` cuts from simulated cloth, and the true kind of each."""
    simulator, crops, labels = Simulator(Scene(seed=seed, defects=1.5, kinds=kinds, **scene)), [], []
    for number in range(frames):
        pixels = simulator.frame(number).pixels
        for box in inspector.inspect_image(pixels, model).boxes:
            hit = [
                seen.defect.kind
                for seen in simulator.truth(number)
                if -seen.width < seen.x - box.x < box.width and -seen.height < seen.y - box.y < box.height
            ]
            if len(hit) == 1:
                crops.append(cut_crop(pixels, box.x, box.y, box.width, box.height))
                labels += hit
    return crops, labels


def cloth_crops(count):
    simulator, random = Simulator(Scene(seed=9, defects=0)), np.random.default_rng(0)
    boxes = np.column_stack([random.integers(0, 400, (count, 2)), random.integers(5, 50, (count, 2))])
    return [cut_crop(simulator.frame(index // 10).pixels, *box) for index, box in enumerate(boxes)]


def write_classes(folder, images, labels):
    for index, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{index}.png").write_bytes(cv2.imencode(".png", image)[1])
    return folder


def labelled_paths(folder):
    pairs = [(path, kind.name) for kind in sorted(folder.iterdir()) for path in list_images(kind)]
    return [path for path, _ in pairs], [label for _, label in pairs]


def maize_pile(data):
    """The 100 healthy training leaves and the first 34, 34 and 32 of the diseases."""
    counts = {"healthy": 100, "blight": 34, "common_rust": 34, "gray_leaf_spot": 32}
    train = data / "classes" / "maize-leaf" / "train"
    paths = [path for kind, count in counts.items() for path in list_images(train / kind)[:count]]
    return paths, ["healthy"] * 100 + ["diseased"] * 100


def cluster_accuracy(labels, clusters):
    """Balanced accuracy, with each cluster given the class that suits it."""
    truth = np.unique(labels, return_inverse=True)[1]
    return balanced_accuracy_score(truth, matched(np.asarray(clusters), truth))
