"""What is found, and how it is boxed."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector_models.boxes.shapes import MAX_REGIONS
from inspector_models.detector import Tuning
from inspector_models.texture.detector import TextureDetector
from tests.support.materials import assert_tight, cloth, coordinates, is_good, lit, marked, only_box, stained, weave


def test_unseen_good_cloth_passes(detector):
    findings = [detector.inspect(image) for image in cloth(400, first=1000)]
    assert sum(map(is_good, findings)) >= 398
    assert all(finding.score <= 1 for finding in findings if is_good(finding))


@given(st.sampled_from([0, 634]) | st.integers(0, 634), st.sampled_from([0, 474]) | st.integers(0, 474))
def test_a_six_pixel_spot_is_found_anywhere(detector, fresh, x, y):
    assert_tight(only_box(detector.inspect(marked(fresh[0], x, y, 6, 6))), (x, y, 6, 6), 4)


def test_a_six_pixel_spot_is_found_in_twenty_megapixels(detector):
    image = cloth(1, width=5001, height=4003, seed=5)[0]
    assert_tight(only_box(detector.inspect(marked(image, 4995, 2222, 6, 6))), (4995, 2222, 6, 6), 4)


@given(st.integers(1, 200), st.integers(1, 200))
def test_any_size_gets_an_answer_whose_boxes_lie_in_the_frame(detector, fresh, rows, columns):
    finding = detector.inspect(marked(fresh[1][:rows, :columns], columns // 2, rows // 2, 8, 8, 0.1), heat=True)
    assert not is_good(finding)
    assert all(x >= 0 and y >= 0 and x + w <= columns and y + h <= rows for x, y, w, h, *_ in finding.regions)


@pytest.mark.parametrize("degrees", range(0, 180, 15))
def test_a_thin_line_at_any_angle_gets_one_box_and_its_angle(detector, fresh, degrees):
    dx, dy = round(100 * np.cos(np.radians(degrees))), round(100 * np.sin(np.radians(degrees)))
    line = cv2.line(np.zeros((480, 640), np.uint8), (320 - dx, 240 - dy), (320 + dx, 240 + dy), 1, 2)
    finding = detector.inspect(lit(fresh[2], 1 - 0.3 * line))
    assert_tight(only_box(finding), cv2.boundingRect(line), 14)
    _, _, width, height, angle = finding.regions[0].rotated
    assert min(width, height) < max(width, height) / 8
    assert abs((angle + 90 * (height > width) - degrees + 90) % 180 - 90) < 4


def test_a_missing_thread_is_found_in_every_frame(detector, fresh):
    for image in fresh:
        assert_tight(only_box(detector.inspect(marked(image, 301, 0, 3, 480, 0.7))), (301, 0, 3, 480), 16)


def test_a_faint_wide_stain_is_found(detector, fresh):
    assert_tight(only_box(detector.inspect(stained(fresh[3], 250, 200, 70, 0.12))), (180, 130, 140, 140), 35)


def test_each_of_several_defects_gets_its_own_box(detector, fresh):
    truth = [(60, 50, 40, 30), (170, 70, 8, 8), (500, 400, 100, 4)]
    image = fresh[4]
    for box in truth:
        image = marked(image, *box, 0.3)
    boxes = sorted(region[:4] for region in detector.inspect(image).regions)
    for box, true_box in zip(boxes, truth, strict=True):
        assert_tight(box, true_box, 4)


def test_a_colour_only_defect_is_found():
    images = cloth(21, colour=True, width=320, height=240)
    detector = TextureDetector().fit(images[:20])
    tinted = marked(images[20], 100, 90, 24, 24, (1, 0.92, 1.16))
    assert is_good(detector.inspect(images[20]))
    assert abs(np.diff([cv2.cvtColor(i[90:114, 100:124], cv2.COLOR_BGR2GRAY).mean() for i in (images[20], tinted)])) < 2
    assert_tight(only_box(detector.inspect(tinted)), (100, 90, 24, 24), 5)


def test_a_defect_scores_alike_across_the_width_under_uneven_light(detector, fresh):
    light = 0.85 + 0.3 * coordinates(fresh[5])[0]
    scores = [detector.inspect(lit(marked(fresh[5], x, 200, 12, 12), light)).score for x in (40, 320, 590)]
    assert min(scores) > 0.7 * max(scores) > 1


@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize(
    "light", [lambda x, y: 0.8, lambda x, y: 1.2, lambda x, y: 0.9 + 0.25 * x, lambda x, y: 1 - 0.2 * (x * x + y * y)]
)
def test_gain_and_uneven_light_leave_good_material_good(detector, fresh, regular, light):
    if regular:
        rng = np.random.default_rng(0)
        detector, fresh = TextureDetector().fit([weave(rng) for _ in range(20)]), [weave(rng) for _ in range(12)]
    assert all(is_good(detector.inspect(lit(image, light(*coordinates(image))))) for image in fresh)


def test_sixteen_bit_copies_get_the_same_answer(detector, fresh):
    image = marked(fresh[6], 99, 77, 9, 9)
    expected = detector.inspect(image)
    for depth, factor in ((16, 257), (12, 16)):
        finding = detector.inspect(image.astype(np.uint16) * factor, depth)
        assert only_box(finding) == only_box(expected)
        assert finding.score == pytest.approx(expected.score, 1e-2)


def test_sensitivity_and_size_need_no_retraining(detector, fresh):
    image = marked(fresh[7], 300, 300, 6, 6)
    score = detector.inspect(image).score
    assert is_good(detector.inspect(image, tuning=Tuning(sensitivity=0.95 / score)))
    assert only_box(detector.inspect(image, tuning=Tuning(sensitivity=1.05 / score)))
    assert is_good(detector.inspect(image, tuning=Tuning(min_size=20)))


def test_a_frame_full_of_defects_gives_a_bounded_number_of_boxes_that_cover_them(detector):
    image = cloth(1, width=2000, height=1500)[0]
    spots = [(x, y) for x in range(40, 2000, 110) for y in range(40, 1500, 110)]
    for x, y in spots:
        image[y : y + 8, x : x + 8] = 20
    regions = detector.inspect(image).regions
    assert 0 < len(regions) <= MAX_REGIONS < len(spots)
    assert all(any(x <= u + 4 <= x + w and y <= v + 4 <= y + h for x, y, w, h, *_ in regions) for u, v in spots)


def test_the_heat_map_shares_the_scores_scale(detector, fresh):
    finding = detector.inspect(marked(fresh[8], 404, 100, 8, 8), heat=True)
    assert finding.heat.max() == pytest.approx(finding.score)
    assert np.unravel_index(finding.heat.argmax(), finding.heat.shape) == (6, 25)
    assert detector.inspect(fresh[8], heat=True).heat.max() < 1


@pytest.mark.parametrize("patch", [(100, 100, 200, 200), (200, 0, 150, 480), (0, 200, 640, 100)])
@pytest.mark.parametrize("gain", [0.2, 0.8, 1.4])
def test_a_large_patch_gets_one_box_and_does_not_pass_for_shading(detector, fresh, patch, gain):
    assert_tight(only_box(detector.inspect(marked(fresh[9], *patch, gain))), patch, 8)


@pytest.mark.parametrize(("radius", "depth"), [(160, 0.1), (220, 0.2), (220, 0.4)])
def test_a_soft_stain_over_half_the_frame_does_not_pass_for_shading(detector, fresh, radius, depth):
    x, y, width, height = only_box(detector.inspect(stained(fresh[0], 320, 240, radius, depth)))
    assert (x + width / 2, y + height / 2) == pytest.approx((320, 240), abs=60)


def test_a_spot_under_the_minimum_size_neither_counts_as_a_stain_nor_hides_one(detector, fresh):
    tuning = Tuning(min_size=60)
    assert is_good(detector.inspect(marked(fresh[0], 100, 70, 24, 24, 0.2), tuning=tuning))
    both = marked(stained(fresh[0], 320, 240, 160, 0.1), 100, 70, 24, 24, 0.2)
    x, y, width, height = only_box(detector.inspect(both, tuning=tuning))
    assert (x + width / 2, y + height / 2) == pytest.approx((320, 240), abs=60)


@pytest.mark.parametrize(("radius", "depth"), [(25, -0.2), (130, 0.12)])
def test_a_hole_does_not_hide_a_faint_stain_near_it(detector, fresh, radius, depth):
    hole, stain = sorted(
        detector.inspect(marked(stained(fresh[0], 320, 240, radius, depth), 100, 220, 40, 40, 0.1)).regions
    )
    assert_tight(hole[:4], (100, 220, 40, 40), 4)
    assert (stain.x + stain.width / 2, stain.y + stain.height / 2) == pytest.approx((320, 240), abs=radius / 2)


def test_a_stain_in_the_dim_side_of_a_smooth_material_gets_its_own_box():
    rng, light = np.random.default_rng(0), 1 - 0.18 * np.linspace(-1, 1, 640) ** 4
    frames = [lit(rng.normal(150, 8, (480, 640)), light) for _ in range(13)]
    finding = TextureDetector().fit(frames[:12]).inspect(marked(frames[12], 40, 200, 60, 60, 0.7))
    assert_tight(only_box(finding), (40, 200, 60, 60), 4)


def test_a_spot_beside_a_stain_lies_in_a_box(detector, fresh):
    regions = detector.inspect(marked(marked(fresh[0], 200, 200, 62, 70, 0.6), 264, 230, 14, 14)).regions
    assert any(x <= 266 and x + width >= 276 and y <= 232 <= y + height for x, y, width, height, *_ in regions)


@pytest.mark.parametrize(
    "box", [(150, 0, 18, 18), (150, 4, 18, 18), (0, 100, 18, 18), (280, 0, 5, 150), (280, 0, 5, 240)]
)
def test_a_defect_near_a_border_leaves_no_ghost_along_it(box):
    rng = np.random.default_rng(8)
    detector = TextureDetector().fit([weave(rng, pitch=8) for _ in range(20)])
    for _ in range(5):
        assert_tight(only_box(detector.inspect(marked(weave(rng, pitch=8), *box, 0.15))), box, 4)
