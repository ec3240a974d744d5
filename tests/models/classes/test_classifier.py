import functools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from inspector_models.classifier import METHODS, Classifier
from inspector_models.classifiers import training_set, wavelet_lpp
from inspector_models.errors import ModelError
from inspector_models.features.wavelets import wavelet_moments
from tests.support.classes import draw_item, grainy, items, surface, surfaces


@functools.cache
def of_surfaces(method="blend"):
    return Classifier(method).fit(*surfaces(12))


@functools.cache
def of_items(method="blend"):
    return Classifier(method).fit(*items(12))


def accuracy(classifier, images, labels):
    return np.mean(np.array(classifier.predict(images)) == labels)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_names_new_images_and_the_same_once_saved(method, tmp_path):
    images, labels = surfaces(8, first_seed=100)
    classifier = of_surfaces(method)
    assert accuracy(classifier, images, labels) > 0.9
    classifier.save(tmp_path / "file")
    assert Classifier.load(tmp_path / "file").name_images(images) == classifier.name_images(images)


@pytest.mark.parametrize("method", ["blend", "lenet-smm", "contour-bsvm"])
def test_items_are_named_by_shape_whichever_way_they_lie(method):
    assert accuracy(of_items(method), *items(10, first_seed=100)) == 1


@given(
    classifier=st.sampled_from([*(functools.partial(of_surfaces, method) for method in METHODS), of_items]),
    shape=st.tuples(*[st.sampled_from([1, 2, 7, 50, 700])] * 2),
    channels=st.sampled_from([(), (3,)]),
    values=st.sampled_from([(0, 1), (255, 256), (0, 256)]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_image_gets_a_label_and_a_confidence(classifier, shape, channels, values):
    image = np.random.default_rng(0).integers(*values, (*shape, *channels), np.uint8)
    for prediction in [
        *classifier().name_images([image]),
        *(prediction for _, prediction in classifier().grade_items(image)),
    ]:
        assert prediction.label in classifier().classes_
        assert 1 / 3 - 0.001 <= prediction.confidence <= 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_mixed_sizes_tiny_and_flat_crops_and_uneven_classes(method):
    pits = [surface("pits", seed, (40 + 9 * seed, 150 - 5 * seed)) for seed in range(18)]
    odd = [np.zeros((1, 1), np.uint8), np.full((3, 90, 3), 128, np.uint8)]
    scratches = [surface("scratches", seed) for seed in range(3)]
    classifier = Classifier(method).fit([*pits, *odd, *scratches], ["pits"] * 20 + ["scratches"] * 3)
    assert classifier.confusion_.sum(axis=1).tolist() == [20, 3]
    assert accuracy(classifier, *surfaces(5, 100, ("pits", "scratches"))) >= 0.8


def test_classes_that_do_not_differ_get_no_confidence():
    flat = [np.full((20, 20), 90, np.uint8)] * 8
    assert Classifier().fit(flat, ["a", "b"] * 4).name_images(flat[:1])[0].confidence == pytest.approx(0.5, abs=0.01)


def test_bit_depth_and_grey_saved_as_colour_change_nothing():
    images, _ = surfaces(2, first_seed=100)
    expected = of_surfaces().name_images(images)
    assert (
        of_surfaces().name_images([np.round(image * (4095 / 255)).astype(np.uint16) for image in images], 12)
        == expected
    )
    assert of_surfaces().name_images([cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) for image in images]) == expected


def test_what_resembles_no_class_is_unknown():
    strangers = [
        np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8),
        np.kron(np.indices((8, 8)).sum(axis=0) % 2 * 255, np.ones((8, 8))).astype(np.uint8),
        np.zeros((64, 64), np.uint8),
    ]
    assert [prediction.published for prediction in of_surfaces().name_images(strangers)] == ["unknown"] * 3
    assert all(prediction.known for prediction in of_surfaces().name_images(surfaces(8, first_seed=100)[0]))
    stone = grainy(draw_item(np.zeros((70, 70, 3), np.uint8), "grain", (35, 35), colour=(200, 90, 40)))
    assert not of_items().name_images([stone])[0].known


def test_a_new_kind_is_unknown_also_when_it_is_a_mix_of_known_ones():
    classifier = Classifier().fit(*surfaces(20, kinds=("pits", "scratches")))
    mixes = [surface("pits", seed) // 2 + surface("scratches", seed) // 2 for seed in range(100, 110)]
    plain = [grainy(np.full((64, 64), 125), seed) for seed in range(10)]
    assert not any(each.known for each in classifier.name_images(mixes + plain + surfaces(10, 100, ["stains"])[0]))
    assert classifier.caught_ == [] and of_surfaces().caught_ == [1, 1, 1]


def test_a_few_strays_among_the_training_images_do_not_hide_a_new_kind():
    images, labels = surfaces(40, kinds=("pits", "scratches"))
    images[3] = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    images[60] = np.kron(np.indices((8, 8)).sum(axis=0) % 2 * 255, np.ones((8, 8))).astype(np.uint8)
    assert not any(each.known for each in Classifier().fit(images, labels).name_images(surfaces(8, 100, ["stains"])[0]))


def test_light_that_was_steady_in_training_may_drift():
    def lit(images, level):
        return [cv2.convertScaleAbs(image, alpha=level / np.median(image)) for image in images]

    images, labels = surfaces(12, kinds=("pits", "scratches"))
    classifier, new = Classifier().fit(lit(images, 125), labels), surfaces(10, 100, ("pits", "scratches"))[0]
    assert np.mean([each.known for each in classifier.name_images(lit(new, 119) + lit(new, 131))]) >= 0.95


def test_it_claims_to_go_by_nothing_in_which_the_images_do_not_differ():
    for classifier in (
        of_surfaces(),
        Classifier().fit([grainy(np.full((48, 48), 90 + 60 * (n % 2)), n) for n in range(12)], "ab" * 6),
    ):
        assert not any(word in name for name in classifier.shares_ for word in ("colour", "size"))
        assert sum(classifier.shares_.values()) == pytest.approx(1)
    assert "brightness" in classifier.shares_


def test_a_colour_cast_that_each_photograph_shares_is_not_learnt():
    random = np.random.default_rng(0)
    images, labels = surfaces(24, kinds=("pits", "stains"))
    series = [str(index // 6) for index in range(48)]
    casts = random.uniform(0.6, 1, (8, 3))
    tinted = [
        (image[..., None] * casts[int(name)]).astype(np.uint8) for image, name in zip(images, series, strict=True)
    ]
    classifier = Classifier().fit(tinted, labels, series=series)
    swapped = [(image[..., None] * casts[7 - index // 6]).astype(np.uint8) for index, image in enumerate(images)]
    assert accuracy(classifier, swapped, labels) > 0.95


@given(sizes=st.lists(st.lists(st.integers(1, 9), min_size=3, max_size=8), min_size=2, max_size=4))
def test_folds_hold_out_each_picture_once_keep_series_whole_and_leave_every_class(sizes):
    flat = [size for series in sizes for size in series]
    series = np.repeat(np.arange(len(flat)), flat)
    labels = np.repeat(np.arange(len(sizes)), [sum(series) for series in sizes])
    for count in (3, 10):
        folds = np.array(list(training_set.TrainingSet([], {}, labels, series).folds(count)))
        assert (folds.sum(axis=0) == 1).all()
        assert all(set(labels[~fold]) == set(labels) for fold in folds)
        for label, own in enumerate(sizes):
            if len(own) >= training_set.MIN_SERIES and max(own) <= sum(own) / 2:
                mine = labels == label
                assert len(set(zip(series[mine], folds.argmax(axis=0)[mine], strict=True))) == len(own)


def test_more_images_than_anchors_are_all_learnt_from(monkeypatch):
    monkeypatch.setattr(training_set, "MAX_ANCHORS", 15)
    classifier = Classifier().fit(*surfaces(12))
    assert classifier.confusion_.sum() == 36
    assert accuracy(classifier, *surfaces(8, first_seed=100)) == 1


def test_stored_trees_vote_as_adaboost_does():
    random = np.random.default_rng(0)
    points, labels = random.normal(size=(300, 4)), random.integers(0, 3, 300)
    boosted = AdaBoostClassifier(DecisionTreeClassifier(max_depth=wavelet_lpp.DEPTH), n_estimators=20, random_state=0)
    arrays = wavelet_lpp.tree_arrays(boosted.fit(points[:200], labels[:200]))
    votes = wavelet_lpp.vote(arrays | {"centre": np.zeros(4), "projection": np.eye(4)}, points)
    assert (votes.argmax(axis=1) == boosted.predict(points)).all()


def test_there_are_77_wavelet_moments_and_none_is_rounding_noise():
    grey = surface("scratches", 0) / 255
    moments = wavelet_moments(grey)
    assert moments.shape == (77,)
    np.testing.assert_allclose(wavelet_moments(grey + 0.1), moments, rtol=1e-4)


def test_threads_get_the_same_namings():
    images, _ = surfaces(10, first_seed=100)
    classifier = of_surfaces()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda image: classifier.name_images([image]), images))
    assert together == [classifier.name_images([image]) for image in images]


def test_naming_imports_no_scikit_learn_or_scipy(tmp_path):
    for method in METHODS:
        of_surfaces(method).save(tmp_path / method)
    script = "import sys, json, pywt; before = set(sys.modules)\n"  # PyWavelets up to 1.8 imports SciPy itself
    script += "from inspector_models.classifier import Classifier\n"
    script += "[Classifier.load(path) for path in sys.argv[1:]]; print(json.dumps(list(set(sys.modules) - before)))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", script, *tmp_path.iterdir()]))
    assert not {"sklearn", "scipy.linalg", "scipy.optimize", "numba"} & set(loaded)


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a"] * 6, "at least two classes"), (["a"] * 4 + ["b"] * 2, "b has 2"), (["a", "b"] * 4, "6 images for 8")],
)
def test_what_cannot_be_learnt_is_refused(labels, message):
    with pytest.raises(ModelError, match=message):
        Classifier().fit(surfaces(2)[0], labels)


@pytest.mark.parametrize("image", [np.zeros((9, 9)), np.zeros((9, 9, 4), np.uint8), np.zeros((0, 9), np.uint8)])
def test_arrays_that_are_not_images_are_refused(image):
    with pytest.raises(ModelError, match="image"):
        of_surfaces().name_images([image])


def test_a_16_bit_tray_without_its_depth_is_refused_and_not_taken_for_empty():
    tray = draw_item(np.full((200, 200, 3), 9, np.uint8), "grain", (100, 100)).astype(np.uint16) << 8
    with pytest.raises(ModelError, match="bit depth"):
        of_items().grade_items(tray)


def test_gains_take_nothing_from_the_pictures_that_are_left_out():
    labels = np.arange(40) % 2
    right = np.eye(2)[labels] - 0.5
    first = np.arange(40) < 20
    votes = np.array([right * first[:, None], right * ~first[:, None]])
    gains = training_set.calibrate(votes, training_set.TrainingSet([], {}, labels, labels), among=first)
    assert gains[0] > 1 > 0.01 > gains[1]
