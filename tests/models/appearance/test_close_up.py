import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.pipeline.inspection import Inspector
from inspector_drivers.frames import Frame
from inspector_models.appearance.close_up import PartFinder
from inspector_models.appearance.detector import AppearanceDetector
from inspector_models.appearance.images import grey
from inspector_models.detector import Detector, Tuning
from tests.support.materials import is_good
from tests.support.parts import belt, good_parts, is_found, on_belt, pose_on_belt
from tests.support.webs import rule_set

SIDE = 512
LABEL = good_parts("label", 1, shift=0, turn=0, colour=True)[0][110:370, 120:520]


def scene(image, seed, share=0.4, turn=180):
    """The frame, and the matrix from the image to it."""
    random = np.random.default_rng(seed)
    matrix = pose_on_belt(random, image.shape, SIDE, share, turn)
    return on_belt(image, belt(random, SIDE), matrix), matrix


def placed(image, ground, x, y):
    scale = 0.4 * SIDE / max(image.shape)
    return on_belt(image, ground, np.array([[scale, 0, x], [0, scale, y]]))


def finder_of(share, turn):
    scenes = [scene(LABEL, seed, share, turn) for seed in range(8)]
    covers = [cv2.warpAffine(np.ones(LABEL.shape[:2], np.float32), matrix, (SIDE, SIDE)) for _, matrix in scenes]
    parts = [cv2.resize(cover, (24, 24), interpolation=cv2.INTER_AREA).round() for cover in covers]
    return PartFinder.fit([frame for frame, _ in scenes], parts)


FINDER = finder_of(0.4, 180)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(100, 10_000))
def test_a_part_at_any_place_and_turn_gives_the_same_close_up(seed):
    first, other = (grey(FINDER.find(frame).cut(frame)) for frame, _ in (scene(LABEL, 0), scene(LABEL, seed)))
    assert np.corrcoef(first.ravel(), other.ravel())[0, 1] > 0.9


def test_only_a_part_that_is_small_or_turns_gets_a_close_up():
    assert FINDER.turns and not finder_of(0.4, 3).turns and finder_of(0.8, 180).turns
    whole = [scene(cv2.resize(LABEL, (400, 400)), seed, 0.95, 0)[0] for seed in range(8)]
    assert PartFinder.fit(whole, [np.pad(np.ones((22, 22), np.float32), 1)] * 8) is None


@pytest.fixture(scope="module")
def transistors(data):
    """Photographs of transistors, which differ too much to align tightly."""
    return [cv2.imread(str(path)) for path in sorted((data / "parts/transistor/train/good").iterdir())]


@pytest.fixture(scope="module")
def detector(transistors, tmp_path_factory):
    """Trained on such photographs that lie anywhere on a belt, then saved and loaded."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inspector_models.appearance.describing._PAINTED_IMAGES", 24)
        fitted = AppearanceDetector().fit([scene(image, seed)[0] for seed, image in enumerate(transistors[:14])])
    fitted.save(path := tmp_path_factory.mktemp("close") / "part.model")
    loaded, frame = Detector.load(path), scene(transistors[15], 15)[0]
    assert loaded.inspect(frame).score == pytest.approx(fitted.inspect(frame).score)
    return loaded


def test_good_parts_pass_at_any_turn(detector, transistors):
    assert detector.facts()["close_up"] and "turned upright" in " ".join(detector.sentences())
    assert sum(is_good(detector.inspect(scene(image, 100 + n)[0])) for n, image in enumerate(transistors[14:])) >= 4


@pytest.mark.parametrize("seed", range(50, 53))
def test_a_small_mark_on_a_turned_part_is_boxed_in_the_frame(detector, transistors, seed):
    image = transistors[seed - 36].copy()
    place, radius = np.array(image.shape[1::-1]) * (0.42, 0.4), image.shape[1] // 22
    frame, matrix = scene(cv2.circle(image, place.astype(int), radius, (200, 200, 200), -1), seed)
    x, y = (matrix @ (*place, 1)).astype(int)
    assert is_found(detector.inspect(frame), (x - 10, y - 10, 20, 20))


def test_what_lies_outside_the_close_up_is_still_inspected(detector, transistors):
    frame, matrix = scene(transistors[0], 0)
    x, y = np.where(matrix @ (*np.divide(transistors[0].shape[1::-1], 2), 1) > SIDE / 2, 40, SIDE - 40).tolist()
    assert is_found(detector.inspect(cv2.circle(frame, (x, y), 22, (20, 20, 230), -1)), (x - 22, y - 22, 44, 44))


def test_an_empty_belt_and_half_a_part_are_not_good(detector, transistors):
    ground = belt(np.random.default_rng(0), SIDE)
    assert detector.inspect(ground).fault
    assert not is_good(detector.inspect(placed(transistors[0], ground, -100, 150)))


def test_a_part_that_is_not_all_seen_in_close_up_is_not_good_at_any_sensitivity(detector, transistors):
    ground, dull = belt(np.random.default_rng(0), SIDE), Tuning(sensitivity=0.1)
    one = placed(transistors[0], ground, 20, 20)
    assert is_good(detector.inspect(one, tuning=dull))
    assert "partly outside" in detector.inspect(placed(transistors[0], ground, -15, 150), tuning=dull).fault
    assert "second part" in detector.inspect(placed(transistors[1], one, 280, 280), tuning=dull).fault


def test_a_rule_that_passes_every_box_does_not_pass_a_part_that_is_half_in_view(detector, transistors):
    image = placed(transistors[0], belt(np.random.default_rng(0), SIDE), -60, 150)
    plain, ruled = (
        Inspector(detector, rules=rules).inspect(Frame(image)).outcome
        for rules in (None, rule_set({"action": "log", "across_mm": [0, SIDE]}))
    )
    assert (plain, ruled) == ("defective", "uninspected")
