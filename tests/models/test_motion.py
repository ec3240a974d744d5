from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector_models.motion import measure_shift
from tests.support.materials import cloth

SIDE = 800
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE]
WEAVE = (
    128 * (1 + 0.2 * np.sin(ROWS * np.pi / 4)) * (1 + 0.2 * np.sin(COLUMNS * np.pi / 4))
)  # repeats exactly every 8 pixels
FIBRES = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 12, WEAVE.shape), (0, 0), 1)
CLOTH = WEAVE + FIBRES


def shot(material, x, y, width=256, height=192, gain=1.0):
    """With fresh sensor noise."""
    corner = np.float32([[1, 0, 272 + x], [0, 1, 304 + y]])
    view = cv2.warpAffine(material, corner, (width, height), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    noise = np.random.default_rng(abs(hash((x, y, np.sum(gain))))).normal(0, 1.5, view.shape)
    return (view * gain + noise).clip(0, 255).astype(np.uint8)


@given(st.floats(-120, 120), st.floats(-10, 10), st.booleans())
def test_a_periodic_weave_is_followed_in_any_direction(along, across, upright):
    shift = (across, along) if upright else (along, across)
    assert measure_shift(shot(CLOTH, 0, 0), shot(CLOTH, *shift, gain=1.1)) == pytest.approx(shift, abs=0.25)


@pytest.mark.parametrize("shift", [(0, 8), (0, 96), (0, 136), (0, -136), (64, 64)])
def test_whole_repeats_and_shifts_past_half_a_frame(shift):
    assert measure_shift(shot(CLOTH, 0, 0), shot(CLOTH, *shift)) == pytest.approx(shift, abs=0.25)


def test_a_line_at_rest_does_not_creep():
    assert measure_shift(shot(CLOTH, 0, 0), shot(CLOTH, 0, 0, gain=1.05)) == (0, 0)


def test_the_sensors_pattern_and_the_light_are_not_taken_for_the_material():
    pattern = np.random.default_rng(1).normal(1, 0.015, (192, 256)) * np.linspace(0.7, 1, 256)
    first = shot(CLOTH, 0, 0, gain=pattern)
    assert measure_shift(first, shot(CLOTH, 0, 43, gain=pattern)) == pytest.approx((0, 43), abs=0.25)
    assert measure_shift(first, shot(CLOTH, 0, 243, gain=pattern)) is None


def test_cloth_in_which_only_whole_yarns_differ():
    warp, weft = np.random.default_rng(2).normal(0, 5, (2, SIDE // 8)).repeat(8, axis=1)
    even = WEAVE + warp + weft[:, None]
    assert measure_shift(shot(even, 0, 0), shot(even, 0, 51)) == pytest.approx((0, 51), abs=0.25)


@pytest.mark.parametrize("material", [WEAVE, np.full(WEAVE.shape, 128.0)], ids=["perfect weave", "plain"])
def test_material_without_irregularities_is_not_guessed_at(material):
    assert measure_shift(shot(material, 0, 0), shot(material, 0, 43)) is None


def test_frames_that_cannot_be_compared():
    frame = shot(CLOTH, 0, 0)
    assert measure_shift(frame, np.zeros_like(frame)) is None
    assert measure_shift(np.zeros_like(frame), np.zeros_like(frame)) is None
    assert measure_shift(frame, frame[:100]) is None
    assert measure_shift(frame[:9], frame[:9]) is None


@given(st.integers(32, 300), st.integers(32, 300))
def test_frames_that_only_touch_do_not_overlap(width, height):
    assert measure_shift(shot(CLOTH, 0, -height, width, height), shot(CLOTH, 0, 0, width, height)) is None


def test_colour_and_sixteen_bits():
    first, second = (np.dstack([shot(CLOTH, 0, y)] * 3).astype(np.uint16) << 4 for y in (0, 30))
    assert measure_shift(first, second) == pytest.approx((0, 30), abs=0.25)


@pytest.mark.parametrize("name", ["aitex-00", "aitex-02", "aitex-04"])
def test_real_cloth(data, name):
    strips = [cv2.imread(str(path), 0) for path in sorted((data / "surfaces" / name / "train" / "good").iterdir())]
    assert [measure_shift(*strips[n : n + 2]) for n in range(5)] == [None] * 5
    for step in (3, 50, 170, -90):
        found = measure_shift(strips[0][:, 2500:2756], strips[0][:, 2500 + step : 2756 + step])
        assert found == pytest.approx((step, 0), abs=0.2)


@pytest.mark.parametrize("material", [CLOTH, 128 + FIBRES / 4, np.full(WEAVE.shape, 128.0)])
def test_like_defects_on_unrelated_frames_are_no_overlap(material):
    first, second = shot(material, -260, -290), shot(material, 250, 290)
    for frame, (x, y) in ((first, (120, 130)), (second, (131, 70))):
        cv2.circle(frame, (x, y), 9, 20, cv2.FILLED)
    assert measure_shift(first, second) is None


@pytest.mark.parametrize("degrees", [-1.5, -0.8, 0.8, 1.5])
@pytest.mark.parametrize("size", [(480, 320), (320, 480)])
def test_a_shaken_camera_that_turns_a_little(degrees, size):
    turn = cv2.getRotationMatrix2D((272 + size[0] / 2, 304 - 100 + size[1] / 2), degrees, 1)
    turned = cv2.warpAffine(CLOTH, turn, CLOTH.shape, flags=cv2.INTER_CUBIC)
    found = measure_shift(shot(CLOTH, -4, -130, *size), shot(turned, 0, -100, *size))
    assert found == pytest.approx((4, 30), abs=1.5)


@pytest.mark.parametrize("name", ["dots", "stripes", "checks", "figured"])
@pytest.mark.parametrize("stretch", [0, 0.02])
def test_printed_cloth_is_followed_and_unrelated_frames_of_it_are_not_joined(name, stretch):
    roll = cloth(1, print=name, stretch=stretch, skew=50 * stretch, height=960)[0]
    found = [measure_shift(roll[:480], roll[top : top + 480]) for top in (0, 56, 139, 328, 480)]
    assert np.abs(np.subtract(found[:4], [(0, 0), (0, 56), (0, 139), (0, 328)])).max() < 0.5
    assert found[4] is None


@settings(max_examples=30)
@given(st.integers(20, 130), st.integers(-290, 290), st.sampled_from([0, 0.1, 1]))
def test_a_print_on_smooth_material_gives_the_right_shift_or_none(repeat, along, grain):
    dots = np.hypot(ROWS % repeat - repeat / 2, COLUMNS % repeat - repeat / 2) < repeat / 4
    material = cv2.GaussianBlur(200 - 130.0 * dots, (0, 0), 0.7) + grain * FIBRES
    found = measure_shift(shot(material, 0, 0), shot(material, 0, along, gain=1.01))
    assert found is None or found == pytest.approx((0, along), abs=1)


@pytest.mark.parametrize(("along", "times"), [(230, 1), (410, 1), (690, 3)])
def test_a_repeat_nearly_as_long_as_the_frame_does_not_slip(along, times):
    blobs = cv2.GaussianBlur(np.random.default_rng(3).normal(0, 1, (400, 500)), (0, 0), 6) > 0
    roll = cv2.GaussianBlur(np.tile(200 - 120.0 * blobs, (3, 2)), (0, 0), 1)
    roll = cv2.resize(roll, None, fx=times, fy=times)
    found = measure_shift(*(shot(roll, -272, top - 304, 640 * times, 480 * times) for top in (0, along)))
    assert found is None or found == pytest.approx((0, along), abs=1)


@pytest.mark.parametrize("along", [90, 230])
def test_a_fine_herringbone_on_smooth_material_is_not_guessed_at(along):
    twill = (ROWS + np.where(COLUMNS % 64 < 32, COLUMNS, 4 - COLUMNS)) % 16 < 8
    material = cv2.GaussianBlur(200 - 130.0 * twill, (0, 0), 0.7)
    assert measure_shift(*(shot(material, -272, top - 304, 640, 480) for top in (0, along))) is None


def test_a_frame_of_two_or_three_repeats_does_not_slip():
    checks = cv2.GaussianBlur(60 + 120.0 * (ROWS % 24 < 12) * (COLUMNS % 26 < 13), (0, 0), 0.7) + 0.3 * FIBRES
    for width, height, along in product((64, 72, 80), (40, 48, 56), range(20, 60, 8)):
        found = measure_shift(*(shot(checks, 0, top, width, height) for top in (0, along)))
        assert found is None or found == pytest.approx((0, along), abs=1)


@pytest.mark.parametrize(("ground", "known"), [(CLOTH, True), (np.full_like(CLOTH, 128), False)], ids=["cloth", "film"])
def test_a_known_repeat_does_not_slip_where_a_frame_shows_no_piece_of_it_twice(ground, known):
    tile = np.ones((176, 400))
    for x, y, radius in np.random.default_rng(2).integers((0, 40, 4), (400, 140, 14), (22, 3)).tolist():
        cv2.circle(tile, (x, y), radius, 0.3, cv2.FILLED)
    roll = ground * cv2.GaussianBlur(np.tile(tile, (5, 2))[:SIDE], (0, 0), 0.8)
    for along in (30.5, 90, 150, 176, 200, 240):
        found = measure_shift(shot(roll, 0, 0), shot(roll, 0, along), (400, 176))
        assert found == pytest.approx((0, along), abs=0.5) or (found is None and not (known and along < 100))
