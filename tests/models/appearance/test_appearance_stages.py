import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector_models.appearance.alignment import Aligner
from inspector_models.appearance.background import LEAST_WEIGHT, Background
from inspector_models.appearance.comparison import Example
from inspector_models.appearance.completeness import Completeness
from inspector_models.appearance.envelope import Contents, Envelope, Look, unusable
from inspector_models.appearance.features import FEATURES, tones
from inspector_models.appearance.hairlines import line_strength
from inspector_models.appearance.images import DETAIL_PIXELS, MIN_SIDE, PATCHES, for_detail, for_network
from inspector_models.appearance.measures import Moments, damage, fit_damage, fit_novelty, novelty
from inspector_models.appearance.neighbours import PatchBank
from inspector_models.appearance.patch_model import PatchModel, Points
from inspector_models.appearance.reference import Reference
from inspector_models.appearance.score_map import merged, score_map
from inspector_models.appearance.thresholds import patch_threshold, pixel_threshold
from inspector_models.appearance.weights import PATCH
from tests.support.parts import defective_parts, good_parts

quick = settings(max_examples=15, deadline=None, derandomize=True)
LABEL = np.float32(good_parts("label", 1, shift=0, turn=0)[0])
ALIGNER = Aligner(LABEL)
NO_AXES = np.zeros((8, 1), np.float32)  # the features of `_scene` do not tell where a patch lies


@quick
@given(st.floats(-180, 180), st.floats(0.92, 1.08), st.floats(-40, 40), st.floats(-20, 20))
def test_any_pose_of_a_label_is_found_within_half_a_pixel(turn, scale, across, down):
    matrix = cv2.getRotationMatrix2D((320, 240), turn, scale) + np.array([[0, 0, across], [0, 0, down]])
    pose = ALIGNER.locate(cv2.warpAffine(LABEL, matrix, (640, 480), borderValue=60))
    corners = np.array([(120, 110, 1), (520, 370, 1)]).T
    assert np.abs((pose.matrix[:2] - matrix) @ corners).max() < 0.5


def test_rings_at_any_turn_align_and_show_their_defects():
    scene = {"turn": 180, "scale": 0.05, "colour": True, "width": 480, "height": 360, "shift": 30}
    reference, held_out = Reference.fit(good_parts("ring", 14, **scene))
    threshold = pixel_threshold([each.spots.max() for each in held_out], reference.always_aligns)
    assert all(reference.compare(image).max() < threshold for image in good_parts("ring", 5, seed=1, **scene))
    for image, (x, y, width, height) in defective_parts("ring", 4, kinds=["nick", "missing-hole", "blot"], **scene):
        assert reference.compare(image)[y : y + height, x : x + width].max() > threshold


def test_unlike_images_give_no_reference():
    noise = np.random.default_rng(0).integers(0, 256, (10, 64, 64, 3), np.uint8)
    assert Reference.fit(list(noise)) is None


@quick
@given(st.integers(MIN_SIDE, 3000), st.integers(MIN_SIDE, 3000))
def test_any_frame_becomes_about_the_same_number_of_whole_patches(rows, columns):
    detail = for_detail(np.zeros((rows, columns, 3), np.uint8))
    down, across = np.divide(for_network(detail).shape[:2], PATCH)
    assert detail.size <= 3.1 * DETAIL_PIXELS
    assert down.is_integer() and across.is_integer() and 0.75 < down * across / PATCHES < 1.3


def test_one_flawed_training_image_does_not_excuse_its_flaw():
    features = np.random.default_rng(0).normal(0, 0.01, (8, 4, 4, 384)).astype(np.float32)
    features[0, 1, 2] += 1
    lengths = np.linalg.norm(
        PatchBank.fit(list(features), np.eye(384, dtype=np.float32), 8).residuals(features[0]), axis=2
    )
    assert lengths[1, 2] > 20 * np.median(lengths)


def _through_camera(scene, blur, noise, seed):
    """The look of `scene`. The lens blurs first, and the sensor adds its noise afterwards."""
    soft = cv2.GaussianBlur(np.float32(scene), (0, 0), blur)
    image = np.uint8((soft + np.random.default_rng(seed).normal(0, noise, soft.shape)).clip(0, 255))
    return Look.of(for_detail(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)))


@quick
@given(st.floats(3, 8), st.floats(0, 8), st.floats(0.3, 0.6), st.sampled_from([0, 400]))
def test_noise_neither_hides_defocus_nor_passes_for_it(blur, noise, contrast, glare):
    scene = LABEL * contrast + 20
    scene[:, :100] += glare
    envelope = Envelope.fit([_through_camera(scene, 0.7, 1.5, seed) for seed in range(2)])
    assert envelope.fault(_through_camera(scene, 0.7, noise / 2, 2)) is None
    assert "defocused" in envelope.fault(_through_camera(scene, blur, noise, 2))


@pytest.mark.parametrize("blur", [(15, 1), (1, 15), (9, 9)], ids=["motion across", "motion down", "defocus"])
def test_a_few_sharp_pixels_do_not_hide_blur(blur):
    random = np.random.default_rng(0)

    def look(blur):
        grain = cv2.GaussianBlur(random.normal(100, 40, (300, 300)), (0, 0), 1.2)
        image = np.where(random.random(grain.shape) < 5e-4, 255, cv2.blur(grain, blur))
        return Look.of(cv2.cvtColor(np.uint8(image), cv2.COLOR_GRAY2BGR))

    envelope = Envelope.fit([look((1, 1)) for _ in range(4)])
    assert envelope.fault(look((1, 1))) is None and "defocused" in envelope.fault(look(blur))


def test_tones_tell_colours_of_one_brightness_apart_at_any_exposure():
    orange, dim, green = (np.full((28, 28, 3), bgr, np.uint8) for bgr in ((60, 120, 180), (30, 60, 90), (60, 160, 101)))
    assert np.abs(tones(orange) - tones(dim)).max() < 0.05 and np.abs(tones(orange) - tones(green)).max() > 0.5


def test_tones_show_a_spot_on_a_dark_piece_as_on_a_bright_one_at_any_exposure():
    image = np.full((4 * PATCH, 8 * PATCH, 3), 200, np.uint8)
    image[:, 4 * PATCH :] = 70
    for column, level in ((1, 60), (6, 20)):
        cv2.circle(image, (column * PATCH + 7, 21), 4, (level,) * 3, -1)
    dark_spots = tones(image)[1, :, 6]
    assert dark_spots[6] > 0.8 * dark_spots[1] > 0.3
    np.testing.assert_allclose(tones(image // 2), tones(image), atol=0.05)


@quick
@given(st.floats(0, np.pi), st.sampled_from([-3, 3]))
def test_a_faint_line_in_any_direction_stands_out_and_a_glint_does_not(angle, depth):
    noise = np.random.default_rng(0).standard_normal((64, 64), np.float32)
    step = np.rint(20 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    line = cv2.line(np.zeros_like(noise), (32 - step).tolist(), (32 + step).tolist(), depth)
    glint = noise.copy()
    glint[32, 32] = 100
    assert line_strength(noise + line).max() > 2 > line_strength(glint).max()


def test_a_weave_as_fine_as_noise_is_in_focus():
    weaves = 128 + np.random.default_rng(0).normal(0, 25, (30, 96, 192))
    looks = [_through_camera(weave, 0.1, 1, 0) for weave in weaves]
    assert not any(map(Envelope.fit(looks[:8], trim=2).fault, looks))


def test_a_soft_stain_on_a_plain_surface_is_not_defocus():
    plain = np.full((200, 200), 200, np.float32)
    stained = cv2.circle(plain.copy(), (100, 100), 30, 60, -1)
    envelope = Envelope.fit([_through_camera(plain, 1, 2, seed) for seed in range(3)])
    assert envelope.fault(_through_camera(stained, 3, 2, 3)) is None


def test_a_grey_frame_is_a_fault_only_where_the_good_images_have_colour():
    coloured = good_parts("label", 2, colour=True)
    greys = [cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) for image in coloured]
    assert "grey, but the model was trained in colour" in Envelope.fit([*map(Look.of, coloured)]).fault(
        Look.of(greys[0])
    )
    assert Envelope.fit([*map(Look.of, [coloured[0], greys[1]])]).fault(Look.of(greys[0])) is None


@pytest.mark.parametrize(("black", "blank", "soft"), [(2, 0, 3), (9, 0, 0), (0, 6, 0), (3, 3, 2)])
def test_many_black_or_blank_training_images_are_all_left_out(black, blank, soft):
    scenes = [(LABEL / 100, 0.7), (LABEL * 0 + 150, 0.7), (LABEL, 4), (LABEL, 0.7)]
    looks = [_through_camera(scene, blur, 1, 0) for scene, blur in scenes]
    kinds = np.repeat(range(4), (black, blank, soft, 20 - black - blank - soft))
    assert sorted(unusable([looks[kind] for kind in kinds], 3)) == list(range(black + blank + soft))


def _scene(random, part, difference=1.0):
    """Features of 16x16 patches, which differ from the background's where `part` is true."""
    return np.float32(random.normal(0, 0.05, (16, 16, 8)) + difference * np.asarray(part)[..., None])


@quick
@given(st.integers(5, 8), st.integers(5, 8))
def test_a_part_and_its_notch_are_outlined_wherever_it_lies_and_a_crumb_is_not(row, column):
    random, part = np.random.default_rng(0), np.zeros((16, 16), bool)
    part[5:11, 5:11] = True
    background = Background.fit([_scene(random, part) for _ in range(4)], NO_AXES)
    broken = np.zeros_like(part)
    broken[row : row + 7, column : column + 7] = broken[1, 1] = True
    broken[row : row + 5, column + 1 : column + 6] = False
    away = background.away(_scene(random, broken))
    assert not away[row - 1 : row + 8, column : column + 7].any() and away[1, 1] == 1
    assert not background.away(_scene(random, np.zeros_like(part))).any()


def test_a_small_part_is_told_from_a_belt_that_has_two_shades():
    random, part = np.random.default_rng(0), np.zeros((16, 16), bool)
    part[7:9, 7:9] = True
    shades = np.float32(np.indices((16, 16, 8))[0] % 2 * np.eye(8)[0])
    scenes = [_scene(random, part, 0.6) + shades for _ in range(4)]
    assert (Background.fit(scenes, NO_AXES).on_part(scenes[0]) == part).all()


def _housing(screw=(2, 2), length=8):
    """0 on the belt, 1 on a housing, and 2 on a screw beside it."""
    kinds = np.zeros((16, 16), int)
    kinds[7:14, 6 : 6 + length] = 1
    if screw:
        kinds[screw] = 2
    return kinds


def test_a_small_piece_that_every_good_image_shows_belongs_to_the_part():
    random = np.random.default_rng(0)
    background = Background.fit([_scene(random, _housing() > 0) for _ in range(4)], NO_AXES)
    assert background.away(_scene(random, _housing((1, 14)) > 0))[1, 14] == 0


@pytest.mark.parametrize(("mark", "weight"), [(0, 1), (0.9, 1), (2, 0.5), (9, LEAST_WEIGHT)])
def test_what_surrounds_a_part_counts_less_only_as_far_as_good_images_show_marks_there(mark, weight):
    features = [_scene(np.random.default_rng(seed), _housing(None) > 0) for seed in range(4)]
    scores = np.float32(_housing(None))
    scores[1, 1] = mark
    weights = Background.fit(features, NO_AXES).weighted_for(features, [scores] * 4).weights(features[0])
    assert weights[1, 1] == pytest.approx(weight) and weights[10, 10] == 1


def _points(kinds, random):
    unplaced = np.float32(np.eye(32)[kinds.ravel()] + random.normal(0, 0.05, (kinds.size, 32)))
    return Points(np.hstack([unplaced, np.float32(np.indices(kinds.shape).reshape(2, -1).T / 4)]), unplaced)


def _raised(good, kinds, scores=0, over=1):
    """The rows and columns at which a frame of `kinds` is incomplete."""
    random = np.random.default_rng(0)
    completeness = Completeness.fit([_points(each, random) for each in good], [each > 0 for each in good])
    assert completeness.is_absent(kinds < 0) and not completeness.is_absent(kinds > 0)
    scores = completeness.with_missing(np.full(kinds.shape, scores, np.float32), _points(kinds, random), kinds > 0)
    return np.argwhere(scores > over).tolist()


def _with(kinds, place, kind):
    changed = kinds.copy()
    changed[place] = kind
    return changed


def test_a_missing_piece_is_marked_where_it_belongs_even_among_like_ones():
    good = [_with(_housing(), (2, 12), 2)] * 8
    assert _raised(good, good[0]) == []
    assert _raised(good, _housing()) == [[2, 12]]
    lost = _with(np.zeros((16, 16), bool), np.s_[7:12, 6:14], True)
    assert _raised(good, _with(good[0], lost, 0)) == np.argwhere(lost).tolist()


@pytest.mark.parametrize("turns", range(4))
def test_a_missing_piece_turns_with_the_part(turns):
    whole = _with(_housing((4, 8)), np.s_[7:9, 6:8], 3)
    good = [np.rot90(whole, turn) for turn in range(12)]
    assert _raised(good, good[turns]) == []
    [place] = np.argwhere(good[turns] == 2)
    raised = _raised(good, _with(good[turns], tuple(place), 0))
    assert raised and np.abs(raised - place).max() <= 1


@pytest.mark.parametrize(
    "kinds",
    [_with(_housing(), np.s_[7:14, 7:13:3], 0), np.maximum(_housing(), np.roll(_housing(None), 9, axis=0))],
    ids=["too little", "two housings"],
)
def test_a_part_of_the_wrong_area_is_marked_as_a_whole(kinds):
    assert _raised([_housing()] * 8, kinds) == np.argwhere(kinds).tolist()
    faint_mark = _with(np.zeros(kinds.shape), (8, 8), 1.01)
    assert _raised([_housing()] * 8, kinds, faint_mark, over=1.1) == [[8, 8]]


def test_a_far_too_small_part_is_marked_where_parts_arrive_anywhere():
    belt = np.zeros((8, 64), int)
    good = [_with(belt, np.s_[1:7, left : left + 6], 1) for left in range(0, 64, 8)]
    small = _with(belt, np.s_[2:5, 20:23], 1)
    assert _raised(good, small) == np.argwhere(small).tolist()


@pytest.mark.parametrize(
    "pattern",
    [np.zeros((16, 16)), np.indices((16, 16))[1] % 4 < 2, 1 - np.hypot(*np.indices((16, 16)) - 7.5) / 10],
    ids=["plain", "striped", "darker towards the corners"],
)
def test_a_surface_has_no_background(pattern):
    random = np.random.default_rng(0)
    background = Background.fit([_scene(random, pattern) for _ in range(4)], NO_AXES)
    assert not background.exists and not background.away(_scene(random, pattern)).any()


def test_novelty_counts_most_what_defects_change_and_good_patches_do_not():
    random = np.random.default_rng(0)
    good = np.float32(random.normal(0, (10, 1, 1), (2000, 3)))
    painted = np.float32(random.normal((0, 0, 5), (10, 1, 4), (2000, 3)))
    moments = [Moments.mean([Moments.of([each], [each])]) for each in (good, painted)]
    steps = np.eye(3, dtype=np.float32)[None]
    [(usual, unseen, as_painted)] = novelty(steps, fit_novelty(*moments))
    assert 5 * usual < unseen < as_painted / 1.5
    scores = damage(np.stack([good, painted]), fit_damage(*moments)).mean(axis=1)
    assert scores[0] == pytest.approx(0, abs=1e-3) and scores[1] > 2


@pytest.mark.parametrize("any_turn", [False, True])
def test_a_turned_part_is_good_only_where_good_parts_come_at_any_turn(any_turn):
    random = np.random.default_rng(0)
    looks = random.normal(0, 1, (4, 8, 8, FEATURES))  # the network sees a part differently at each turn
    flaw = np.float32(_with(np.zeros((8, 8, 1)), (3, 3), 1))

    def seen(turn):
        return np.float32(looks[turn % 4] + random.normal(0, 0.1, looks[0].shape))

    turns = random.permutation(16) if any_turn else [0] * 16
    good, turned = list(map(seen, turns)), [[seen(turn + more) for more in (1, 2, 3)] for turn in turns]
    examples = [Example(index, each + flaw, flaw[..., 0] > 0) for index, each in enumerate(good)]
    model, held_out, _ = PatchModel.fit(good, turned, examples, Background.none(FEATURES), np.zeros((FEATURES, 1), "f"))
    assert model.areas.bank.codes.shape[1] == (64 if any_turn else 16)
    assert (model.score(seen(1)).max() < 2 * np.max(held_out)) == any_turn


def test_a_frame_of_background_alone_lacks_what_every_good_image_shows():
    random = np.random.default_rng(0)

    def points(on_part):
        return np.float32(random.normal(0, 1, (400, 8)) + 20 * (np.arange(400) < on_part)[:, None])

    contents = Contents.fit([points(100) for _ in range(10)])
    assert contents.fault(points(80)) is None
    assert "absent" in contents.fault(points(0))


@quick
@given(st.floats(0.5, 20), st.integers(0, 23), st.integers(0, 23))
def test_the_score_map_keeps_a_peak_and_its_place(peak, row, column):
    patches = np.zeros((24, 24), np.float32)
    patches[row, column] = peak
    scores = score_map(patches, None, (240, 240))
    assert scores.max() == pytest.approx(peak) == scores[10 * row + 5, 10 * column + 5]
    assert (scores > peak / 2).sum() < 200


@quick
@given(st.floats(0, 5), st.floats(0, 5), st.integers(0, 15), st.integers(20, 27))
def test_the_higher_of_a_frame_and_its_close_up_counts(of_whole, of_near, place, near_place):
    whole, near = np.zeros((16, 16), np.float32), np.zeros((48, 48), np.float32)
    whole[place, place], near[near_place, near_place] = of_whole, of_near
    scores = merged(whole, near)
    assert scores.max() == pytest.approx(max(of_whole, of_near), abs=1e-3)
    assert scores[near_place, near_place] >= near.max()


def test_noise_near_a_defect_gets_no_box_of_its_own():
    deviations = np.zeros((240, 240), np.float32)
    deviations[100, 100], deviations[100, 101], deviations[110, 110] = 1.5, 0.7, 0.7
    scores = score_map(np.zeros((24, 24), np.float32), deviations, deviations.shape)
    assert np.argwhere(scores > 1).tolist() == [[100, 100], [100, 101]]


def test_one_defective_training_image_hardly_moves_the_threshold():
    peaks = np.linspace(0.7, 1.3, 20)
    clean = patch_threshold(peaks, [])
    assert peaks.max() < clean == pytest.approx(patch_threshold([*peaks[:-1], 50], []))
