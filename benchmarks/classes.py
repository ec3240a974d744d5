"""Accuracy and cost of `learn`, `classify` and `cluster`, through the installed command.

    python -m benchmarks.classes accuracy|unknown|clusters|learning [METHOD...]

`accuracy` learns each public set's `train` folder and scores its `test` folder. `unknown` does so with each class
left out in turn, also for crops of the simulator's defects. `clusters` gives the table of reductions by inputs.
`learning` measures time and memory on 1,500 plates and 5,000 kernels, made by turning and mirroring the training
images.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score

import inspector
from inspector_drivers.images import read_image
from inspector_models.classifier import METHODS
from tests.support.classes import cloth_crops, cluster_accuracy, defect_crops, labelled_paths, maize_pile, write_classes
from tests.support.service import COMMAND

DATA = Path(__file__).parents[2] / "shared" / "data"
SETS = ("steel-neu", "maize-leaf", "wheat-kernel")


def on_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def run(*arguments):
    """The command's JSON lines, processor seconds and peak megabytes, on one core."""
    command = [COMMAND, *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=on_one_core) as process:
        lines = [json.loads(line) for line in process.stdout]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    return lines, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def accuracy(scratch, methods):
    print("| method | set | cross-validated | test | unknown | ms an image | start-up, s |")
    for method, name in product(methods, SETS):
        folder, classifier = DATA / "classes" / name, scratch / "classifier"
        [figures], *_ = run("learn", folder / "train", "-o", classifier, "--method", method)
        paths, labels = labelled_paths(folder / "test")
        _, start_up, _ = run("classify", paths[0], "-m", classifier)
        named, seconds, _ = run("classify", *paths, "-m", classifier)
        score = balanced_accuracy_score(labels, [row["label"] for row in named])
        unknown = np.mean([not row["known"] for row in named])
        each = 1000 * (seconds - start_up) / (len(paths) - 1)
        print(
            f"| {method} | {name} | {figures['balanced_accuracy']:.3f} | {score:.3f} | {unknown:.1%} | {each:.1f} "
            f"| {start_up:.2f} |",
            flush=True,
        )


def simulated_set(folder):
    """`train` and `test` folders of the crops that a model cuts. `test` also holds plain cloth."""
    model = inspector.train("sim://", detector="texture")
    for seed, part in enumerate(("train", "test"), 1):
        write_classes(folder / part, *defect_crops(model, 230, seed))
    write_classes(folder / "test", cloth_crops(100), ["plain cloth"] * 100)
    return folder


def unknown(scratch, methods):
    print("| set | left out | of it unknown | `learn`'s estimate | of the others unknown | of plain cloth unknown |")
    for folder in [*(DATA / "classes" / name for name in SETS), simulated_set(scratch / "simulator")]:
        paths, labels = labelled_paths(folder / "test")
        labels, classifier = np.array(labels), scratch / "classifier"
        [figures], *_ = run("learn", folder / "train", "-o", classifier)
        estimates = {row["label"]: row["unknown_if_new"] for row in figures["classes"]}
        for left_out, estimate in estimates.items():
            kept, others = scratch / f"{folder.name} without {left_out}", sorted(estimates.keys() - {left_out})
            for label in others:
                shutil.copytree(folder / "train" / label, kept / label)
            run("learn", kept, "-o", classifier)
            is_unknown = np.array([not row["known"] for row in run("classify", *paths, "-m", classifier)[0]])
            new, known, cloth = (is_unknown[np.isin(labels, each)] for each in ([left_out], others, ["plain cloth"]))
            shares = f"{new.mean():.0%} | {estimate:.0%} | {known.mean():.1%}"
            plain = f"{cloth.mean():.0%}" if len(cloth) else ""
            print(f"| {folder.name} | {left_out} | {shares} | {plain} |", flush=True)


def clusters(scratch, methods):
    def score(paths, labels, *options):
        found, *_ = run("cluster", *paths, "-k", len(set(labels)), *options)
        return f"{cluster_accuracy(labels, [row['cluster'] for row in found]):.3f}"

    print("| input | pca | lle | le |")
    for kind in ("grey", "vote", "rgb", "descriptor"):
        scores = [score(*maize_pile(DATA), "--input", kind, "--method", method) for method in ("pca", "lle", "le")]
        print(f"| {kind} | {' | '.join(scores)} |", flush=True)
    for name in SETS:
        print(f"all classes of {name}, by default: {score(*labelled_paths(DATA / 'classes' / name / 'train'))}")


def enlarged(name, count, folder):
    paths, labels = labelled_paths(DATA / "classes" / name / "train")
    images = [read_image(path).pixels for path in paths]
    turned = [np.rot90(image[:: -1 if turn > 3 else 1], turn) for image in images for turn in range(8)]
    chosen = np.linspace(0, len(turned) - 1, count).astype(int)
    return write_classes(folder, [turned[index] for index in chosen], [labels[index // 8] for index in chosen])


def learning(scratch, methods):
    folders = [enlarged("steel-neu", 1500, scratch / "plates"), enlarged("wheat-kernel", 5000, scratch / "kernels")]
    print("| method | 1,500 plates | 5,000 kernels |")
    for method in methods:
        costs = [run("learn", folder, "-o", scratch / "classifier", "--method", method)[1:] for folder in folders]
        print(f"| {method} | {' | '.join(f'{seconds:.0f} s, {peak:.0f} MB' for seconds, peak in costs)} |", flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (accuracy, unknown, clusters, learning)}
    if len(sys.argv) < 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        tables[sys.argv[1]](Path(temporary), sys.argv[2:] or list(METHODS))
