"""Width and shade as the detectors measure them, against the simulator's truth."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from inspector_drivers.simulator import Scene, Simulator
from inspector_drivers.simulator.defects import Defect
from inspector_models.detector import Detector, create_detector
from inspector_models.shade import GRID, ShadeReference, cell_tones

PLAIN = Scene(width=384, height=192, defects=0, margin=40, wander=16, shading=0.4)
PRINTED = replace(PLAIN, print="checks", shading=0.2)
DARKER = 66 * (0.7 ** (1 / 3) - 1)  # ΔL* of 30% less light, from L* 50


@cache
def trained(scene):
    simulator = Simulator(scene)
    return create_detector("prints" if scene.print else "texture").fit(
        [simulator.frame(5 * n).pixels for n in range(10)]
    )


def measure(scene, number=3, **changes):
    """The ΔL* of each third, the edges, and the true edges."""
    detector, simulator = trained(scene), Simulator(replace(scene, seed=7, **changes))
    finding = detector.inspect(pixels := simulator.frame(number).pixels)
    assert finding.fault is None
    return (
        [third[0] for third in detector.shade(pixels, 8, finding)[:3]],
        finding.web_edges[:2],
        simulator.edges(number),
    )


@pytest.mark.parametrize("scene", [PLAIN, PRINTED])
@pytest.mark.parametrize(("shade", "expected"), [(1, 0), (0.7, DARKER)])
def test_uneven_light_wander_and_a_print_move_neither_shade_nor_edges(scene, shade, expected):
    for number in range(0, 48, 6):
        thirds, edges, truth = measure(scene, number, shade=((0, shade),))
        assert thirds == pytest.approx([expected] * 3, abs=0.5)
        assert edges == pytest.approx(truth, abs=1.5)


def test_a_darker_side_shows_in_its_own_third():
    left, middle, right = measure(PLAIN, shade_left=((0, 0.9),))[0]
    assert left < -1 and (middle, right) == pytest.approx((0, 0), abs=0.5)


def test_a_defect_and_the_background_move_no_shade():
    thirds = measure(PLAIN, 0, placed=[Defect("hole", 80, 20, 30, 30)], background=0.02)[0]
    assert thirds == pytest.approx(measure(PLAIN, 0)[0], abs=0.3)


def test_an_edge_out_of_view_is_unknown():
    finding = trained(PLAIN).inspect(Simulator(PLAIN).frame(0).pixels[:, 60:])
    assert finding.web_edges[0] is None and finding.web_edges[1] == pytest.approx(
        Simulator(PLAIN).edges(0)[1] - 60, abs=1.5
    )


def test_colour_differences_are_those_of_cielab():
    usual, seen = np.array([60, 120, 200]), np.array([80, 110, 190])  # blue, green, red
    tones = [cell_tones(np.full((50, 70, 3), 16 * colour, np.uint16), 12, True) for colour in (usual, seen)]
    measured = ShadeReference(tones[0], 0).compare(tones[1], np.ones((GRID, GRID), np.uint8))[0]
    linear = np.array([[usual, seen]]) * 0.1842 / (usual @ (0.0722, 0.7152, 0.2126))
    before, after = cv2.cvtColor(linear.astype(np.float32), cv2.COLOR_LBGR2Lab)[0]
    assert measured == pytest.approx(after - before, abs=0.05)


def test_the_reference_is_saved_and_a_format_1_model_gets_one_from_its_images(tmp_path):
    trained(PLAIN).save(tmp_path / "model")
    assert np.array_equal(
        Detector.load(tmp_path / "model").shade_reference().tones, trained(PLAIN).shade_reference().tones
    )
    old = Detector.load(Path(__file__).parents[1] / "stored" / "model-1")
    dark = (old.samples()[0] * 0.7).astype(np.uint8)
    assert old.shade(dark, 8, old.inspect(dark))[1][0] == pytest.approx(DARKER, abs=0.7)
