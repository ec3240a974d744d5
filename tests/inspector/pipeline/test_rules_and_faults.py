"""A rule lets defects pass, and never a frame that could not be judged."""

import cv2
import numpy as np
import pytest

from inspector.pipeline.inspection import Inspector
from inspector_drivers.frames import Frame
from inspector_models.detector import Detector, Tuning, create_detector
from tests.support.materials import cloth, lit, marked
from tests.support.prints import RandomPrint
from tests.support.webs import rule_set

PASS_ALL = rule_set({"action": "log", "across_mm": [0, 1000]})


@pytest.fixture(scope="module")
def detector(cloth_model):
    return Detector.load(cloth_model)


def reason_under_the_rule(detector, pixels):
    assert Inspector(detector).inspect(Frame(pixels)).outcome == "defective"
    return Inspector(detector, rules=PASS_ALL).inspect(Frame(pixels)).reason


def test_a_spot_on_the_right_material_passes(detector):
    verdict = Inspector(detector, rules=PASS_ALL).inspect(Frame(marked(cloth(1, 50)[0], 300, 200, 12, 12)))
    assert (verdict.outcome, len(verdict.passed)) == ("good", 1)


def test_a_spot_on_another_material_does_not(detector):
    (pixels,) = cloth(1, 50)
    rougher = lit(pixels, np.random.default_rng(0).normal(1, 0.1, pixels.shape))
    assert "another material" in reason_under_the_rule(detector, marked(rougher, 300, 200, 12, 12))


def test_nor_does_one_beside_an_edge_that_training_never_saw(detector):
    assert "an edge is in view" in reason_under_the_rule(detector, marked(cloth(1, 50, margin=40)[0], 300, 200, 12, 12))


def test_nor_a_print_whose_texture_is_changed_by_a_fault_in_every_repeat():
    article = RandomPrint("polka", 1)
    detector = create_detector("prints").fit([article.frame(number)[0] for number in range(12)])
    assert "another material" in reason_under_the_rule(detector, article.frame(60, "blocked")[0])


@pytest.mark.parametrize("fault", ["none", "in every repeat", "pale"])
def test_a_spot_that_passes_hides_no_fault_of_the_whole_print(fault):
    size, name = {"width": 480, "height": 360}, "dots" if fault == "pale" else "stripes"
    detector = create_detector("prints").fit(cloth(12, print=name, stretch=0.02, skew=1, **size))
    (pixels,) = cloth(1, seed=1, print=name, **size)
    if fault == "pale":
        pixels = cv2.addWeighted(pixels, 0.88, cloth(1, seed=1, **size)[0], 0.12, 0)
    elif fault == "in every repeat":
        middle = int(cv2.blur(pixels, (13, 359))[180, 52:104].argmax())
        pixels = lit(pixels, np.where((np.arange(480) - middle + 3) % 52 < 6, 0.88, 1))
    frame = Frame(marked(pixels, 300, 200, 10, 10))
    assert Inspector(detector).inspect(frame).outcome == "defective"
    for lenient in (Inspector(detector, rules=PASS_ALL), Inspector(detector, tuning=Tuning(min_size=24))):
        assert (lenient.inspect(frame).outcome == "good") == (fault == "none")
