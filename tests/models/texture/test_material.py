"""Edges, backgrounds, single parts, regions and masks."""

import cv2
import numpy as np
import pytest

from inspector_models.detector import Tuning
from inspector_models.texture.detector import TextureDetector
from inspector_models.texture.material import find_edges, layout
from tests.support.materials import assert_tight, cloth, coordinates, is_good, lit, marked, only_box, to_8_bits, weave

SELVEDGE = 24
BACKGROUNDS = {
    "bright": lambda rng, shape: np.full(shape, 255),
    "dark": lambda rng, shape: rng.normal(12, 2, shape),
    "textured": lambda rng, shape: 120 + 150 * cv2.GaussianBlur(rng.normal(0, 1, shape), (0, 0), 9, sigmaY=2),
}


def web(image, background, left, right, slant=0.0):
    """Cloth between two edges, with a darker selvedge along each."""
    x = np.arange(image.shape[1]) - slant * np.arange(image.shape[0])[:, None]
    with_selvedge = lit(image, np.where((x < left + SELVEDGE) | (x >= right - SELVEDGE), 0.75, 1))
    return np.where((x >= left) & (x < right), with_selvedge, to_8_bits(background))


@pytest.fixture(scope="module", params=BACKGROUNDS)
def line(request):
    rng = np.random.default_rng(3)

    def frame(image, shift, slant=0.0):
        return web(
            np.roll(image, shift, axis=1), BACKGROUNDS[request.param](rng, image.shape), 150 + shift, 880 + shift, slant
        )

    images = cloth(32, width=1024, height=384)
    return TextureDetector().fit([frame(image, rng.integers(-15, 15)) for image in images[:20]]), frame, images[20:]


def test_edges_are_followed_as_the_web_wanders_and_slants(line):
    detector, frame, images = line
    for image, shift, slant in zip(images, range(-110, 110, 19), [0, 0.03, -0.03] * 4, strict=True):
        finding = detector.inspect(frame(image, shift, slant))
        assert is_good(finding), (shift, slant, finding)
        assert np.abs(np.subtract(finding.edges, (150 + SELVEDGE + shift, 880 - SELVEDGE + shift))).max() < 28


def test_a_web_that_wanders_partly_out_of_view_is_not_good(line):
    detector, frame, images = line
    assert not is_good(detector.inspect(frame(images[0], 210)))  # 66 of its 730 columns


def test_a_defect_just_inside_the_selvedge_is_found(line):
    detector, frame, images = line
    for x in (150 + SELVEDGE + 12, 880 - SELVEDGE - 20):
        assert_tight(only_box(detector.inspect(frame(marked(images[0], x, 200, 8, 8), 0))), (x, 200, 8, 8), 6)


def test_a_band_through_the_whole_frame_is_a_defect_and_no_edge(line):
    detector, frame, images = line
    for x in (230, 420):
        assert_tight(only_box(detector.inspect(frame(marked(images[1], x, 0, 40, 384, 0.6), 0))), (x, 0, 40, 384), 10)


def test_material_that_fills_the_frame_loses_nothing(detector, fresh):
    assert detector.inspect(fresh[0]).edges == (0, 640)
    assert_tight(only_box(detector.inspect(marked(fresh[0], 0, 0, 60, 480, 0.5))), (0, 0, 60, 480), 16)


def test_edges_can_be_found_without_a_model(fresh):
    assert find_edges(fresh[0]) == (0, 640)
    left, right = find_edges(web(fresh[0], 255, 100, 560))
    assert 124 <= left <= 140
    assert 520 <= right <= 536


def part(rng, on_a_table=False):
    """A shaded plate of varying size with a bright rim and a drilled hole."""
    rows, columns = rng.integers(300, 330), rng.integers(400, 440)
    plate = to_8_bits(140 + 14 * cv2.GaussianBlur(rng.normal(0, 1, (rows, columns)), (0, 0), 0.8))
    x, y = coordinates(plate)
    plate = lit(plate, 1 - 0.3 * x * x + 0.1 * y)
    plate[:3], plate[:, :4] = 220, 220
    cv2.circle(plate, (columns // 4, rows // 2), 12, 30, -1)
    if on_a_table:
        table = to_8_bits(rng.normal(15, 2, (480, 640)))
        top, left = rng.integers(60, 90), rng.integers(80, 120)
        table[top : top + rows, left : left + columns] = plate
        return table
    return plate


@pytest.mark.parametrize("on_a_table", [False, True])
def test_what_good_parts_show_at_a_place_is_no_defect_there(on_a_table):
    rng = np.random.default_rng(4)
    detector = TextureDetector().fit([part(rng, on_a_table) for _ in range(20)])
    assert sum(is_good(detector.inspect(part(rng, on_a_table))) for _ in range(20)) >= 19
    assert_tight(only_box(detector.inspect(marked(part(rng, on_a_table), 330, 220, 10, 10))), (330, 220, 10, 10), 4)


def test_the_sensors_fixed_pattern_is_learnt():
    gain = np.ones((480, 640)) + np.random.default_rng(5).normal(0, 0.03, 640)
    gain[:, 200:202], gain[300:310, 400:410] = 0.7, 0.6
    images = [lit(image, gain) for image in cloth(30)]
    detector = TextureDetector().fit(images[:20])
    assert all(is_good(detector.inspect(image)) for image in images[20:])
    assert_tight(only_box(detector.inspect(marked(images[20], 198, 100, 6, 6))), (198, 100, 6, 6), 4)


def test_a_region_or_mask_limits_inspection(detector, fresh):
    image = marked(marked(fresh[0], 20, 20, 30, 30), 300, 240, 8, 8)
    disc = cv2.circle(np.zeros((480, 640), np.uint8), (320, 240), 230, 1, -1)
    for tuning in (Tuning(region=(101, 51, 400, 400)), Tuning(mask=disc)):
        assert_tight(only_box(detector.inspect(image, tuning=tuning)), (300, 240, 8, 8), 4)
        assert all(is_good(detector.inspect(good, tuning=tuning)) for good in fresh)


def test_a_region_or_mask_that_does_not_fit_is_never_good(detector, fresh):
    assert "640x480" in detector.inspect(fresh[0], tuning=Tuning(region=(600, 0, 100, 100))).fault
    assert "mask is 20x10" in detector.inspect(fresh[0], tuning=Tuning(mask=np.ones((10, 20), np.uint8))).fault


@pytest.mark.parametrize("pitch", [4, 6, 11.3, None])
def test_a_web_that_was_steady_in_training_may_wander(detector, fresh, pitch):
    if pitch:
        rng = np.random.default_rng(7)
        still = weave(rng, 240, 340, pitch, noise=0)
        images = [to_8_bits(still + rng.normal(0, 4, still.shape)) for _ in range(28)]
        detector = TextureDetector().fit([image[:, :320] for image in images[:20]])
        shifted = [image[:, shift : shift + 320] for shift, image in enumerate(images[20:])]
    else:
        shifted = [np.roll(image, 6 * shift, axis=1) for shift, image in enumerate(fresh)]
    assert all(is_good(detector.inspect(image)) for image in shifted)


@pytest.mark.parametrize("line", [(0, 0, 640, 3), (0, 477, 640, 3), (0, 0, 3, 480), (632, 0, 3, 480)])
def test_a_line_along_a_border_is_not_taken_for_the_weave(detector, fresh, line):
    assert_tight(only_box(detector.inspect(marked(fresh[0], *line, 0.5))), line, 8)


def test_an_edge_that_slants_out_of_the_frame_writes_nothing_past_it(monkeypatch):
    monkeypatch.setattr(layout, "mirror_outside", layout.mirror_outside.py_func)  # which checks its indices
    grey, edges = np.zeros((256, 200), np.uint8), (layout.Edge([0, 0], [10, 190]), layout.Edge([0], [5]))
    patch = layout.cut(grey, layout.FrameEdges(grey, (*edges, layout.NO_EDGE, layout.NO_EDGE), slice(0, 256)))
    assert patch.x + patch.pixels.shape[1] <= 200


def test_light_that_falls_steeply_to_one_side_is_no_edge():
    images = cloth(10)
    across = np.linspace(-0.8, 1.2, images[0].shape[1])
    detector = TextureDetector().fit([lit(image, 1 - 0.4 * across**2) for image in images])
    assert detector.facts()["edges"] == []


def test_light_that_falls_off_towards_an_edge_is_no_wide_selvedge():
    images, x = cloth(16, width=1024, height=256), np.arange(1024)

    def frame(image, light=1.0):
        return np.where((x >= 100) & (x < 924), lit(image, light * np.ones_like(x)), np.uint8(12))

    detector = TextureDetector().fit([frame(image) for image in images[:12]])
    for image in images[12:]:
        assert is_good(detector.inspect(frame(image, 1 - 0.1 * ((x - 512) / 412) ** 4)))
        assert only_box(detector.inspect(frame(image, np.where(x < 190, 0.8, 1))))[0] < 130
