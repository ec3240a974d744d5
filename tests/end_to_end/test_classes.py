import json
import shutil
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import balanced_accuracy_score

from inspector.feed.journal import Journal
from inspector_drivers.opening import open_source
from inspector_models.classifier import Classifier
from tests.support.classes import cluster_accuracy, labelled_paths, maize_pile, surfaces, write_classes
from tests.support.service import Line, select


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def folder(tmp_path):
    return write_classes(tmp_path / "classes", *surfaces(6))


def test_a_pile_is_clustered_renamed_learnt_and_classified(cli, folder, tmp_path):
    paths, labels = labelled_paths(folder)
    twin = shutil.copy(paths[1], tmp_path / "0.png")
    sorted_, plot, classifier = tmp_path / "sorted", tmp_path / "plot.png", tmp_path / "kinds"
    found = lines(cli("cluster", *paths, twin, "-k", 3, "--copy-to", sorted_, "--plot", plot, "--json"))
    assert [row["source"] for row in found] == [*paths, str(twin)]
    assert len(list(sorted_.glob("*/*"))) == 19
    dots = {colour for _, colour in Image.open(plot).crop((0, 0, 720, 720)).getcolors(720 * 720)}
    assert {(0, 114, 178), (230, 159, 0), (0, 158, 115)} <= dots
    for number, label in {row["cluster"]: label for row, label in zip(found, labels, strict=False)}.items():
        (sorted_ / f"cluster-{number}").rename(sorted_ / f"[{label}] ü")

    (sorted_ / "[pits] ü" / "torn.png").write_bytes(b"\x89PNG")
    learnt = cli("learn", sorted_, "-o", classifier, status=1)
    assert "torn.png" in learnt.stderr
    assert "Confusion matrix" in learnt.stdout
    assert ["[pits]", "ü", "7", "0", "0"] in [line.split() for line in learnt.stdout.splitlines()]

    paths, labels = labelled_paths(write_classes(tmp_path / "new", *surfaces(2, first_seed=100)))
    named = lines(cli("classify", *paths, sorted_ / "[pits] ü" / "torn.png", "-m", classifier, "--json", status=1))
    assert [(row["source"], row["label"]) for row in named] == [
        (path, f"[{label}] ü") for path, label in zip(paths, labels, strict=True)
    ]
    assert all(0.5 < row["confidence"] <= 1 for row in named)


def test_a_method_takes_its_settings(cli, folder, tmp_path):
    settings = ["--method", "wavelet-lpp", "--graph", "epsilon", "--weighting", "binary"]
    [figures] = lines(cli("learn", folder, "-o", tmp_path / "file", *settings, "--json"))
    assert np.sum(figures["confusion"]) == figures["images"] == 18
    assert Classifier.load(tmp_path / "file").settings == {"graph": "epsilon", "weighting": "binary"}


def test_wrong_calls_name_their_cause_and_write_nothing(cli, folder, tmp_path):
    def refusal(*arguments):
        return cli("learn", *arguments, "-o", tmp_path / "file", status=2).stderr

    assert "no setting graph" in refusal(folder, "--graph", "knn")
    assert "no sub-folders" in refusal(folder / "pits")
    assert "one level below" in refusal(tmp_path)
    (folder / "dents").mkdir()
    assert "dents has 0" in refusal(folder)
    assert not (tmp_path / "file").exists()
    assert "not an empty folder" in cli("cluster", folder / "pits", "-k", 2, "--copy-to", folder, status=2).stderr


def kind_of(defect, simulator):
    """The kind of the drawn defect that a reported box overlaps."""
    box = defect.box
    for seen in simulator.truth(defect.frame):
        if -seen.width < seen.x - box.x < box.width and -seen.height < seen.y - box.y < box.height:
            return seen.defect.kind
    return None


def test_crops_that_the_service_stored_teach_it_to_label_defects(cli, cloth_model, tmp_path):
    def run(seed, frames, *arguments):
        (tmp_path / str(seed)).mkdir()
        spec = f"sim://?defects=1&motion=parts&seed={seed}"
        with Line(tmp_path / str(seed)) as line:
            defects = select(line.start(spec, "-m", cloth_model, "--frames", frames, *arguments).end(), "defect")
            assert line.expect("defect", len(defects)) == defects[-1]
        return line.state, [(defect, kind_of(defect, open_source(spec))) for defect in defects]

    state, defects = run(1, 80)
    with Journal(state) as journal:
        for defect, kind in defects:
            if kind:
                (tmp_path / "classes" / kind).mkdir(parents=True, exist_ok=True)
                (tmp_path / "classes" / kind / f"{defect.seq}.png").write_bytes(journal.crop(defect.id))
    cli("learn", tmp_path / "classes", "-o", tmp_path / "file")

    _, defects = run(2, 30, "--classifier", tmp_path / "file")
    assert len(defects) >= 20
    assert np.mean([defect.label == kind for defect, kind in defects]) > 0.8
    assert all(0 < defect.confidence <= 1 for defect, _ in defects)


# The floors are the figures in docs/figures.md, less a few images for another build of the libraries.
@pytest.mark.parametrize(("name", "floor"), [("steel-neu", 0.98), ("maize-leaf", 0.93)])
def test_default_accuracy_on_surfaces(cli, data, tmp_path, name, floor):
    cli("learn", data / "classes" / name / "train", "-o", tmp_path / "file")
    assert held_out_accuracy(cli, data / "classes" / name, tmp_path / "file") >= floor


def test_the_hardest_steel_class_is_unknown_when_left_out(cli, data, tmp_path):
    steel = data / "classes" / "steel-neu"
    shutil.copytree(steel / "train", tmp_path / "train", ignore=shutil.ignore_patterns("inclusion"))
    assert "as a new kind" in cli("learn", tmp_path / "train", "-o", tmp_path / "file").stdout
    paths, labels = labelled_paths(steel / "test")
    unknown = np.array([not row["known"] for row in lines(cli("classify", *paths, "-m", tmp_path / "file", "--json"))])
    is_new = np.array(labels) == "inclusion"
    assert unknown[is_new].mean() >= 0.58 and unknown[~is_new].mean() <= 0.02


def test_default_accuracy_on_kernels_and_their_labels_on_the_feed(cli, data, tmp_path):
    cli("learn", data / "classes" / "wheat-kernel" / "train", "-o", tmp_path / "file")
    assert held_out_accuracy(cli, data / "classes" / "wheat-kernel", tmp_path / "file") >= 0.72
    with Line(tmp_path) as line:
        line.start(data / "trays" / "wheat.jpg", "--classifier", tmp_path / "file")
        line.expect("item", 100)
        kernels = select(line.end(), "item")
    assert len(kernels) <= 104
    assert max(kernel.box.area for kernel in kernels) < 1.5 * np.median([kernel.box.area for kernel in kernels])
    assert Counter(kernel.label for kernel in kernels)["sound"] > 70


def test_default_clustering_of_maize(cli, data):
    paths, labels = maize_pile(data)
    assert (
        cluster_accuracy(labels, [row["cluster"] for row in lines(cli("cluster", *paths, "-k", 2, "--json"))]) >= 0.95
    )


def held_out_accuracy(cli, folder, classifier):
    named = lines(cli("classify", *sorted((folder / "test").iterdir()), "-m", classifier, "--json"))
    return balanced_accuracy_score(labelled_paths(folder / "test")[1], [row["label"] for row in named])
