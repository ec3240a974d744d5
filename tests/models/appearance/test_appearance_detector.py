import os
import socket
import subprocess
import sys
import zipfile
from copy import copy
from dataclasses import replace

import cv2
import numpy as np
import pytest

from inspector_drivers.simulator.part_drawings import KINDS
from inspector_models.appearance.background import LEAST_WEIGHT
from inspector_models.appearance.completeness import Completeness
from inspector_models.appearance.detector import AppearanceDetector
from inspector_models.appearance.features import describe, position_axes
from inspector_models.appearance.images import for_network
from inspector_models.appearance.network import BLOCKS, Network
from inspector_models.appearance.pretrained import read_pretrained
from inspector_models.appearance.weights import merge_weights
from inspector_models.detector import Detector, Tuning
from inspector_models.errors import ModelError
from inspector_models.store import appearance
from tests.support.materials import assert_tight, is_good, only_box
from tests.support.parts import defective_parts, good_parts, is_found

GOOD = good_parts("label", 8, seed=1)
[(BLOTTED, BLOT)] = defective_parts("label", 1, kinds=["blot"])


@pytest.fixture(scope="module")
def detector():
    """Trained on labels, among which are a black frame, a label with no logo, and a crop."""
    [(no_logo, _)] = defective_parts("label", 1, kinds=["missing-logo"])
    return AppearanceDetector().fit([np.zeros_like(no_logo), no_logo, no_logo[:60, :60], *good_parts("label", 14)])


@pytest.fixture(scope="module")
def path(detector, tmp_path_factory):
    detector.save(path := tmp_path_factory.mktemp("appearance") / "label.model")
    return path


def test_bad_training_images_are_left_out_and_named(detector):
    assert sorted(detector.suspects_) == [0, 1, 2]
    assert all(word in detector.suspects_[index] for index, word in enumerate(("black", "unlike", "crop")))


def test_defective_training_images_do_not_excuse_each_other(detector, monkeypatch):
    monkeypatch.setattr("inspector_models.appearance.describing._PAINTED_IMAGES", 12)
    torn = [image for image, _ in defective_parts("label", 4, kinds=["torn-corner"])]
    fitted = AppearanceDetector(weights=detector.model_.network).fit([*torn[:3], *good_parts("label", 17)])
    assert sorted(fitted.suspects_) == [0, 1, 2] and fitted.inspect(torn[3]).regions


def test_empty_belts_among_the_training_images_are_left_out(detector, monkeypatch):
    monkeypatch.setattr("inspector_models.appearance.describing._PAINTED_IMAGES", 12)
    random = np.random.default_rng(0)

    def belt(label=None):
        """Its pattern is as bright and as sharp as a label."""
        image = np.uint8(cv2.GaussianBlur(random.normal(130, 250, (240, 320)), (0, 0), 1.5).clip(0, 255))
        if label is not None:
            image[60:180, 70:250] = cv2.resize(label[120:360, 140:500], (180, 120))
        return image

    fitted = AppearanceDetector(weights=detector.model_.network).fit([belt(), belt(), *map(belt, GOOD[:6])])
    assert list(fitted.suspects_) == [0, 1] and "nothing of the part" in fitted.suspects_[0]
    assert fitted.inspect(belt()).fault


def test_good_labels_pass_also_in_other_light(detector):
    assert detector.facts()["aligned"] and detector.facts()["background"] and detector.model_.coarse
    assert detector.model_.whole.patches.background.weight == LEAST_WEIGHT
    assert all(is_good(detector.inspect(image)) for image in [*GOOD, *good_parts("label", 1, seed=3, gain=0.85)])


@pytest.mark.parametrize("kind", KINDS["label"])
def test_each_defect_of_a_label_is_found(detector, kind):
    assert all(is_found(detector.inspect(image), box) for image, box in defective_parts("label", 2, kinds=[kind]))


@pytest.mark.parametrize("kind", ["blot", "missing-logo", "missing-line", "torn-corner"])
def test_boxes_are_tight_in_the_pixels_of_a_larger_frame(detector, kind):
    [(image, box)] = defective_parts("label", 1, kinds=[kind])
    assert_tight(
        only_box(detector.inspect(cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))),
        np.multiply(box, 2),
        20,
    )


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (GOOD[0] // 32, "black"),
        (np.full_like(GOOD[0], 200), "blank"),
        (cv2.GaussianBlur(GOOD[0], (0, 0), 2.5), "defocused"),
        (defective_parts("label", 1, kinds=["no-part"])[0][0], "dark|no part"),
        (GOOD[0][:8, :8], "too few"),
    ],
    ids=["black", "blank", "defocused", "empty belt", "tiny"],
)
def test_a_frame_that_cannot_be_judged_has_a_fault(detector, image, cause):
    assert any(word in detector.inspect(image).fault for word in cause.split("|"))


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_partly_covered_frame_is_not_good(detector, level):
    covered = GOOD[0].copy()
    covered[:, :256] = level
    assert not is_good(detector.inspect(covered))


def test_a_part_of_the_wrong_colour_is_not_good(detector, monkeypatch):
    monkeypatch.setattr("inspector_models.appearance.describing._PAINTED_IMAGES", 12)
    *learnt, other = [(np.dstack([image] * 3) * (0.5, 0.8, 1)).astype(np.uint8) for image in good_parts("ring", 11)]
    fitted = AppearanceDetector(weights=detector.model_.network).fit(learnt)
    assert is_good(fitted.inspect(other))
    grey = cv2.cvtColor(other, cv2.COLOR_BGR2GRAY)[..., None]
    assert not is_good(fitted.inspect((grey * (0.68, 0.98, 1.16)).astype(np.uint8)))  # paler, and equally bright


def test_another_part_is_not_good(detector):
    assert not is_good(detector.inspect(good_parts("ring", 1)[0]))


def test_a_model_of_a_region_inspects_only_there(detector):
    narrowed = AppearanceDetector(Tuning(region=(0, 0, 640, 480)))
    narrowed.model_, narrowed.colour_ = detector.model_, False
    wide = np.pad(BLOTTED, ((0, 50), (0, 50)))
    assert only_box(narrowed.inspect(wide)) == only_box(detector.inspect(BLOTTED))
    assert "outside the area" in narrowed.inspect(wide, tuning=Tuning(region=(100, 100, 580, 100))).fault


def test_a_model_gives_the_same_answer_offline_with_no_cache_and_leaves_no_trace(detector, path, tmp_path):
    np.save(tmp_path / "image.npy", BLOTTED)
    (home := tmp_path / "home").mkdir()
    program = (
        "import sys, numpy; from inspector_models.detector import Detector;"
        "print(Detector.load(sys.argv[1]).inspect(numpy.load(sys.argv[2])).regions[0][:4]);"
        "assert not {'huggingface_hub', 'torch'} & set(sys.modules)"
    )
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-c", program, path, tmp_path / "image.npy"]
    output = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert output.strip() == str(only_box(detector.inspect(BLOTTED)))
    assert not list(home.iterdir())  # ONNX Runtime's telemetry would store an identifier here


def test_features_do_not_depend_on_the_blas_kernel(detector, path, tmp_path):
    np.save(tmp_path / "image.npy", image := for_network(cv2.cvtColor(BLOTTED, cv2.COLOR_GRAY2BGR)))
    program = (
        "import sys, numpy; from inspector_models.detector import Detector;"
        "numpy.save('features', Detector.load(sys.argv[1]).model_.network.describe(numpy.load('image.npy')))"
    )
    environment = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
    subprocess.run([sys.executable, "-c", program, path], env=environment, cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "features.npy"), detector.model_.network.describe(image), atol=1e-5)


def test_what_was_learnt_takes_under_thirty_megabytes(path):
    with zipfile.ZipFile(path) as file:
        assert sum(each.file_size for each in file.infolist() if not each.filename.startswith("sample")) < 30e6


def test_a_model_that_measures_differently_is_refused(path, monkeypatch):
    monkeypatch.setattr(appearance.images, "PATCHES", 100)
    with pytest.raises(ModelError, match="measures differently"):
        Detector.load(path)


def test_eight_bit_features_agree_with_float_ones(detector):
    image = for_network(cv2.cvtColor(BLOTTED, cv2.COLOR_GRAY2BGR))
    exact = Network(merge_weights(read_pretrained(), BLOCKS)).describe(image)
    rounded = detector.model_.network.describe(image)
    cosines = np.vecdot(exact, rounded) / np.linalg.norm(exact, axis=2) / np.linalg.norm(rounded, axis=2)
    assert cosines.min() > 0.9 and np.median(cosines) > 0.99


def test_a_folder_of_weights_is_checked(tmp_path):
    with pytest.raises(ModelError, match="cannot read the network's weights"):
        AppearanceDetector(weights=tmp_path).fit(GOOD)
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="is damaged"):
        AppearanceDetector(weights=tmp_path).fit(GOOD)


def test_a_hub_that_cannot_be_reached_is_tried_once_and_the_way_out_is_named(cli, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        environment = {
            "PATH": os.environ["PATH"],
            "HF_HOME": str(tmp_path),
            "HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}",
        }
        source = ("sim://?part=label&defects=0", "--frames", 10, "--detector", "appearance")
        result = cli("train", *source, "-o", tmp_path / "label.model", status=2, env=environment)
    assert "--weights FOLDER" in result.stderr and "Retry" not in result.stderr


def test_blank_training_images_are_refused(detector):
    with pytest.raises(ModelError, match="blank"):
        AppearanceDetector(weights=detector.model_.network).fit([np.full((64, 64), 128, np.uint8)] * 8)


def test_a_saved_model_keeps_its_check_of_the_whole_part(detector, tmp_path):
    model, changed = detector.model_, copy(detector)
    features = [describe(model.network, for_network(np.dstack([image] * 3), model.coarse)) for image in GOOD]
    patches = model.whole.patches
    learnt = Completeness.fit(list(map(patches.points, features)), list(map(patches.background.on_part, features)))
    smaller = replace(learnt, areas=learnt.areas / 2)
    changed.model_ = replace(model, whole=replace(model.whole, completeness=smaller))
    changed.save(tmp_path / "smaller.model")
    assert only_box(Detector.load(tmp_path / "smaller.model").inspect(GOOD[0]))[2] > 300


def test_a_faint_hairline_is_found_by_a_saved_model(path):
    [label] = good_parts("label", 1, seed=4, shift=0, turn=0)
    cover = cv2.line(np.zeros_like(label), (330, 260), (370, 320), 22, 1, cv2.LINE_AA)
    assert_tight(only_box(Detector.load(path).inspect(cv2.subtract(label, cover))), (330, 260, 40, 60), 12)


def test_the_same_thing_at_two_places_differs_mostly_along_the_position_axes(detector):
    network, tile = detector.model_.network, for_network(np.dstack([GOOD[0]] * 3))[112:168, 168:224]
    features = describe(network, image := np.tile(tile, (5, 5, 1)))
    differences = (features[4:8, 4:8] - features[12:16, 12:16]).reshape(16, -1)
    assert np.square(differences @ position_axes(network, image.shape)).sum() > 0.7 * np.square(differences).sum()
