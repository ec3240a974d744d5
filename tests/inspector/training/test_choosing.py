"""Training tests its models on painted defects, takes the quickest that sees well, and makes no blind one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import inspector
from inspector.pipeline.arrays import as_frames
from inspector.training import choosing
from inspector.training.choosing import Choice, TrainingOptions
from inspector.training.learning import learn
from inspector.training.painted import PIECES, PLANS, paint_defects
from inspector.training.summary import facts
from inspector.training.trial import Outcome, Trial
from inspector_models.area import select_area
from inspector_models.detector import DETECTORS, Finding
from tests.support.materials import cloth
from tests.support.parts import good_parts
from tests.support.prints import RandomPrint

SMALL = {"width": 320, "height": 240}
LABELS = good_parts("label", 10, **SMALL)


def learnt(images, **options):
    return learn(as_frames(images, None), options=TrainingOptions(**options))


def whole(images):
    return [select_area(image.shape).outlines for image in images]


def test_every_detector_is_a_candidate():
    assert choosing.CANDIDATES.keys() == DETECTORS.keys()


@given(st.integers(16, 200), st.integers(16, 200), st.booleans(), st.sampled_from([8, 12, 16]), st.integers(0, 99))
def test_a_painted_defect_changes_only_its_own_box(rows, columns, colour, depth, seed):
    white = 2**depth - 1
    shape = (rows, columns, 3) if colour else (rows, columns)
    images = [np.random.default_rng(seed).integers(white // 4, white, shape, np.uint8 if depth == 8 else np.uint16)]
    before = images[0].copy()
    defects = paint_defects(images, depth, whole(images))
    assert {defect.kind for defect in defects} >= {plan.kind for plan in PLANS} - set(PIECES)
    for defect in defects:
        painted, (x, y, width, height) = defect.on(images), defect.box
        changed = painted != before
        assert changed.sum() == changed[y : y + height, x : x + width].sum() > 0
        assert (painted.dtype, painted.max() <= white) == (before.dtype, True)
    assert np.array_equal(images[0], before)


def test_images_of_different_sizes_get_defects_of_the_same_sizes():
    images = [*cloth(1, width=400, height=400), *cloth(1, width=640, height=480)]
    assert len({defect.size for defect in paint_defects(images, 8, whole(images)) if defect.kind == "spot"}) == 2


def test_pieces_are_moved_only_where_that_shows():
    def pieces(images):
        return sum(defect.kind in PIECES for defect in paint_defects(images, 8, whole(images)))

    assert pieces(cloth(2, **SMALL)) == 0
    assert pieces(LABELS[:2]) >= 8


def test_defects_cover_the_whole_part_though_a_detector_inspects_only_its_middle():
    middle = select_area(LABELS[0].shape, (140, 100, 40, 40)).outlines

    def spread(**options):
        return np.ptp([defect.box[0] for defect in paint_defects(LABELS[:1], 8, [middle], **options)])

    assert spread() > 100 > 50 > spread(chosen_by_user=True)


@pytest.mark.parametrize("scene", [{}, {"margin": 40}, {"colour": True, "bit_depth": 12}])
def test_plain_cloth_gets_the_texture_detector_and_no_other_is_tried(scene):
    said = facts(learnt(cloth(12, **SMALL, **scene)))
    assert (said["detector"], list(said["trials"]), said["blind"]) == ("texture", ["texture"], False)
    assert said["smallest_defect"]["size"] <= 6
    assert (said["held_out"], said["fitted_on"]) == (2, 12)


def test_a_print_gets_the_print_detector_even_where_the_texture_detector_sees_spots():
    polka = RandomPrint("polka", 1)
    result = learnt([polka.frame(number)[0] for number in range(12)])
    assert result.choice.trials["texture"].sees_well
    assert result.detector.name == "prints"


def test_the_tested_images_are_held_out(monkeypatch):
    fitted, fit = [], choosing._Fitter.fit
    monkeypatch.delitem(choosing.CANDIDATES, "prints")
    monkeypatch.setattr(choosing._Fitter, "fit", lambda *given: fitted.append(given[2]) or fit(*given))
    choice = learnt(cloth(20, **SMALL)).choice
    assert [len(images) for images in fitted] == [20, 16]
    assert not any(np.array_equal(tested, image) for tested in choice.images for image in fitted[1])


def test_with_no_image_to_spare_it_says_that_none_was_held_out():
    said = facts(learnt(cloth(8, **SMALL)))
    assert said["held_out"] == 0
    assert "its own training images" in said["reason"]


def test_a_black_frame_among_the_good_ones_does_not_change_the_choice():
    images = cloth(10, **SMALL)
    images[2] = images[2] // 40
    result = learnt(images)
    assert list(result.choice.trials) == ["texture"]
    assert 2 not in result.choice.tested


@pytest.mark.parametrize(
    ("texture_misses", "appearance_misses", "best"),
    [
        (("speck", "stain"), ("speck", "scratch"), "texture"),
        (("speck", "stain", "scratch"), ("speck",), "appearance"),
        (PIECES, ("speck", "spot"), "appearance"),
        (("gross defect",), ("speck", "spot", "scratch"), "appearance"),
    ],
)
def test_a_slower_detector_must_see_clearly_more(texture_misses, appearance_misses, best):
    defects = paint_defects(LABELS[:2], 8, whole(LABELS[:2]))
    trials = {
        name: Trial(name, [Finding(0.5)], [Outcome(each, Finding(1), each.kind not in misses) for each in defects], 1)
        for name, misses in (("texture", texture_misses), ("appearance", appearance_misses))
    }
    assert Choice(False, trials=trials).best.detector == best


def test_the_api_makes_a_blind_model_only_by_force_and_warns_when_it_is_loaded(tmp_path):
    with pytest.raises(inspector.ModelError, match=r"texture detector found only .* no detector named"):
        inspector.train(LABELS, detector="texture")
    inspector.train(LABELS, detector="texture", force=True).save(tmp_path / "model")
    with pytest.warns(inspector.BlindModelWarning, match="found only"):
        inspector.load_model(tmp_path / "model")


def test_without_the_extra_the_refusal_names_it(monkeypatch):
    monkeypatch.setattr("inspector_models.appearance.detector.find_spec", lambda _package: None)
    with pytest.raises(inspector.ModelError, match=r'found only .* pip install ".\[appearance\]"'):
        inspector.train(LABELS)


def test_a_calibration_that_blinds_the_model_is_refused():
    images = cloth(140, **SMALL)
    for number, image in enumerate(images[1::4]):  # frames that are not fitted on, with ever larger holes
        image[60 : 70 + number, 60 : 70 + number] = 0
    with pytest.raises(inspector.ModelError, match="raised its threshold"):
        inspector.train(images, false_alarm_rate=0.001)
