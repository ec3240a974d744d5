"""Teaching a model of simulated cloth, from folders as `export` and labelling tools write them."""

import json

import cv2
import numpy as np
import pytest

import inspector
from inspector.errors import InspectorError
from inspector.reviews.export import exported_files, write_files
from inspector.reviews.store import Reviewed, ReviewStore
from inspector.teaching.examples import defect_folders, refuse_marked_defects, refuse_whole_export
from inspector.teaching.retraining import retrain, train_and_teach
from inspector_models.crops import cut_crop
from inspector_models.detector import Detector, Tuning, create_detector
from inspector_models.errors import ModelError
from inspector_models.teaching.alarm_features import COUNT, AlarmFeatures
from inspector_models.teaching.exceptions import NO_SCORE, Alarm, Exceptions
from tests.support.materials import cloth, is_good, marked, only_box
from tests.support.media import write_images
from tests.support.rolls import NOON, defect

SIZE = {"width": 320, "height": 240}
FRAMES = cloth(60, first=100, **SIZE)
BOX = ("x", "y", "width", "height")
FAINT = 0.87  # a gain at which a stain of 20 pixels is missed


def spoilt(number, width, height, gain):
    box = (40 + 23 * number % 200, 30 + 37 * number % 140, width, height)
    return marked(FRAMES[number], *box, gain), box


def slubs(first, count):
    return [spoilt(number, 5 + number % 2, 14 + number % 5, 1.5) for number in range(first, first + count)]


def write_marked(folder, images, label="false alarm"):
    write_images(folder, [image for image, _ in images])
    entries = [{"id": n, "file_name": f"f{n}.png"} for n in range(len(images))]
    marks = [{"image_id": n, "category_id": 1, "bbox": box} for n, (_, box) in enumerate(images)]
    content = {"images": entries, "annotations": marks, "categories": [{"id": 1, "name": label}]}
    (folder / "annotations.json").write_text(json.dumps(content))
    return folder


def write_crops(folder, detector, images, sensitivity=1):
    boxes = [only_box(detector.inspect(image, tuning=Tuning(sensitivity))) for image, _ in images]
    write_images(folder, [cut_crop(image, *box[:4]) for (image, _), box in zip(images, boxes, strict=True)])
    return folder


def passing(detector, images, sensitivity=1):
    return sum(is_good(detector.inspect(image, tuning=Tuning(sensitivity))) for image, _ in images)


@pytest.fixture(scope="module")
def old():
    return create_detector().fit(cloth(20, **SIZE))


@pytest.fixture
def model(old, tmp_path):
    old.save(tmp_path / "old.model")
    return tmp_path / "old.model"


@pytest.mark.parametrize("as_crops", [False, True])
def test_a_dismissed_kind_passes_and_nothing_else_changes(old, model, tmp_path, as_crops):
    folder = write_crops(tmp_path / "d", old, slubs(0, 6)) if as_crops else write_marked(tmp_path / "d", slubs(0, 6))
    write_images(tmp_path / "edge", list(np.random.default_rng(0).integers(5, 20, (20, 48, 64), np.uint8)))
    new = retrain(model, [folder, tmp_path / "edge"]).checked()
    assert (passing(old, slubs(0, 16)), passing(new, slubs(0, 6))) == (0, 6)
    assert passing(new, slubs(6, 10)) >= 8
    for image, _ in (spoilt(20, 6, 16, 0.5), spoilt(21, 6, 16, 2.2), spoilt(22, 6, 60, 1.5), (FRAMES[23], None)):
        assert new.inspect(image) == old.inspect(image)
    assert only_box(new.inspect(marked(slubs(0, 1)[0][0], 250, 180, 10, 10)))[0] > 240


def test_a_crop_dismissed_at_a_raised_sensitivity_passes_there(old, model, tmp_path):
    faint = [spoilt(2, 20, 20, FAINT)]
    new = retrain(model, [write_crops(tmp_path / "d", old, faint, 1.3)]).checked()
    assert (passing(old, faint, 1.3), passing(new, faint, 1.3)) == (0, 1)


def scoring(detector, score, number, side, sign=-1):
    """The faintest square stain that has this score."""
    marks = (spoilt(number, side, side, 1 + sign * step / 200) for step in range(10, 150))
    return next(each for each in marks if detector.inspect(each[0]).score >= score)


@pytest.mark.parametrize("as_crops", [False, True])
def test_a_faint_dismissal_passes_alarms_of_its_cause_up_to_the_trained_threshold(old, model, tmp_path, as_crops):
    stain = [scoring(old, 0.85, 6, 16)]
    folder = write_crops(tmp_path / "d", old, stain, 1.3) if as_crops else write_marked(tmp_path / "d", stain)
    retrain(model, [folder]).checked().save(model)
    wider = [scoring(old, 0.8, number, 40) for number in (2, 11, 13)]
    bright, stronger, new = scoring(old, 0.8, 4, 40, 1), scoring(old, 1.02, 2, 40), Detector.load(model)
    assert (passing(old, wider, 1.3), passing(new, wider, 1.3), passing(new, [bright, stronger], 1.3)) == (0, 3, 0)


def test_over_the_threshold_a_cause_needs_two_dismissals_and_no_defect_that_shares_it():
    def alarm(looks, cause=(1, 0), score=1.1, dismissal=0):
        features = AlarmFeatures(np.full(COUNT, looks, np.float32), 0.2)
        return Alarm(features, score, np.array(cause, np.float32), dismissal)

    def passes(later, dismissals, defects=()):
        return Exceptions.fit(dismissals, defects).passed_by(later) is not None

    two = [alarm(1), alarm(2, dismissal=1)]
    assert passes(alarm(3), two)
    assert not passes(alarm(3), [alarm(1), alarm(2)])  # two outlines of one dismissal
    assert not passes(alarm(3), [each._replace(score=NO_SCORE) for each in two])
    assert not passes(alarm(3), two, [alarm(4)])
    assert not passes(alarm(3, score=1.45), two) and not passes(alarm(3, cause=(0.8, 0.6)), two)


def test_a_crop_passes_a_stronger_faint_alarm_only_if_their_causes_are_close():
    def alarm(looks, contrast, score, cause):
        return Alarm(AlarmFeatures(np.full(COUNT, looks, np.float32), contrast), score, np.array(cause, np.float32))

    exceptions = Exceptions.fit([alarm(0, 0.2, NO_SCORE, (1, 0))])
    later = [alarm(5, contrast, 0.8, cause) for cause in ((1, 0), (0.62, 0.78)) for contrast in (0.2, 0.25)]
    assert [exceptions.passed_by(each) is not None for each in later] == [True, True, True, False]


def test_a_lone_dismissal_that_is_the_strongest_passes_only_what_is_nearly_the_same():
    def alarm(looks, score, cause, dismissal=0):
        vector = np.zeros(COUNT, np.float32)
        vector[0] = looks
        return Alarm(AlarmFeatures(vector, 0.2), score, np.array(cause, np.float32), dismissal)

    def passes(score):
        exceptions = Exceptions.fit([alarm(0, score, (1, 0)), alarm(10, 0.7, (0, 1), 1), alarm(20, 0.7, (0, 1), 2)])
        return [exceptions.passed_by(alarm(looks, 0.8, (1, 0))) is not None for looks in (0.3, 0.9, 5)]

    assert (passes(0.72), passes(0.82)) == ([True, True, True], [True, False, False])


@pytest.mark.parametrize("as_crops", [False, True])
def test_a_dismissal_that_scores_far_over_the_others_is_left_out_and_named(old, model, tmp_path, as_crops):
    faint, real = [scoring(old, 0.85, number, side) for number, side in ((6, 16), (2, 40))], spoilt(4, 12, 12, 0.6)
    images = [*faint, real]
    folder = write_crops(tmp_path / "d", old, images, 1.3) if as_crops else write_marked(tmp_path / "d", images)
    result = retrain(model, [folder])
    [(source, reason)] = result.left_out
    assert source.endswith("f2.png") and "scores far higher" in reason
    assert (passing(result.detector, faint, 1.3), passing(result.detector, [real])) == (2, 0)


def test_a_faint_defect_that_was_confirmed_keeps_its_cause_from_passing(old, model, tmp_path):
    dismissed = write_marked(tmp_path / "d", [scoring(old, 0.85, 6, 16)])
    confirmed = write_marked(tmp_path / "defects", [scoring(old, 0.7, 2, 40)], "stain")
    assert retrain(model, [dismissed]).detector.taught_.exceptions.causes.any()
    assert not retrain(model, [dismissed], [confirmed]).detector.taught_.exceptions.causes.any()


def test_a_large_crop_is_not_taken_for_a_frame(old, model, tmp_path):
    stain = [(marked(FRAMES[0], 60, 50, 150, 120, 0.7), None)]
    result = retrain(model, [write_crops(tmp_path / "d", old, stain)], force=True)
    assert result.trained is None and passing(result.detector, stain) == 1


def test_a_dismissed_crack_is_left_out_and_named_unless_forced(model, tmp_path):
    crack = [spoilt(9, 70, 2, 0.4)]
    folders = [write_marked(tmp_path / "slubs", slubs(0, 3)), write_marked(tmp_path / "crack", crack)]
    result = retrain(model, folders)
    [(source, reason)] = result.left_out
    assert "crack" in source and "looks like a crack" in reason and passing(result.detector, crack) == 0
    retrain(model, folders, force=True).detector.save(model)
    assert passing(retrain(model, folders).detector, crack) == 1


def test_a_dismissal_that_contradicts_a_confirmed_defect_is_refused(cli, model, tmp_path):
    dismissed = write_marked(tmp_path / "dismissed", slubs(0, 4))
    [(image, box)] = slubs(0, 1)
    defects = write_marked(tmp_path / "defects", [(marked(image, 0, 0, 320, 240, 0.98), box)], "slub")
    arguments = ("train", model, dismissed, "--defects", defects, "-o", tmp_path / "new.model")
    error = cli(*arguments, status=2).stderr
    assert f"would miss {defects}" in error and f"dismissed alarm {dismissed}" in error
    assert not (tmp_path / "new.model").exists()
    assert retrain(model, [dismissed], [defects]).checked(force=True)
    with pytest.raises(InspectorError, match="give it with --defects"):
        retrain(model, [defects])


def test_dismissals_that_cost_many_painted_defects_are_refused(old, model, tmp_path):
    sizes = [(size, gain) for size in (4, 6, 9, 12, 18, 26, 36) for gain in (0.5, 0.55, 0.65)]
    spots = [spoilt(number, size, size, gain) for number, (size, gain) in enumerate(sizes)]
    result = retrain(model, [write_marked(tmp_path / "d", spots)])
    assert any("painted spot" in note.source for note in result.comparison.missed)
    with pytest.raises(ModelError, match="painted defects"):
        result.checked()


@pytest.mark.parametrize("with_marks", [True, False])
def test_taught_defects_are_found_and_so_are_other_kinds(old, model, tmp_path, with_marks):
    faint = [spoilt(number, 20, 20, FAINT) for number in range(30)]
    write_marked(tmp_path / "defects", faint[:10], "stain")
    if not with_marks:
        (tmp_path / "defects" / "annotations.json").unlink()
    new = retrain(model, defects=[tmp_path / "defects"]).checked()
    assert passing(old, faint[10:]) >= 18 and passing(new, faint[10:]) <= (5 if with_marks else 15)
    assert passing(new, [(image, None) for image in FRAMES[30:]]) >= 27
    assert passing(new, slubs(0, 5)) == 0


def test_the_file_keeps_what_was_taught_and_a_later_review_replaces_an_earlier(model, tmp_path):
    folder = write_marked(tmp_path / "d", slubs(0, 1))
    retrain(model, [folder]).detector.save(model)
    assert len(retrain(model, [folder]).detector.examples()) == 1
    assert passing(Detector.load(model), slubs(0, 1)) == passing(inspector.train(model), slubs(0, 1)) == 1
    confirmed = retrain(model, defects=[write_marked(tmp_path / "defects", slubs(0, 1), "slub")]).checked()
    assert passing(confirmed, slubs(0, 1)) == 0


def exported(folder, image, box, decision, *, with_frame=True, marked=False):
    """What `export` writes for one review."""
    found = defect("a")
    found = found.model_copy(update={"box": found.box.model_copy(update=dict(zip(BOX, box, strict=True)))})
    store, crop = ReviewStore(folder / "state"), cv2.imencode(".png", cut_crop(image, *box))[1].tobytes()
    if with_frame:
        store.frame_path(found).parent.mkdir(parents=True)
        np.save(store.frame_path(found), image)
    review = Reviewed(time=NOON, decision=decision, marked=marked, camera="cam0", article="a", defect=found, crop=crop)
    write_files(folder, exported_files(store, [review]))
    return folder


def test_a_mark_that_is_taken_back_is_forgotten(model, tmp_path):
    mark = FRAMES[0], (50, 60, 20, 20)
    retrain(model, defects=[exported(tmp_path / "1", *mark, "confirmed", marked=True) / "defects"]).detector.save(model)
    assert len(Detector.load(model).examples()) == 1
    new = retrain(model, [exported(tmp_path / "2", *mark, "dismissed", marked=True) / "dismissed"]).checked()
    assert (new.examples(), new.taught_.defect_score, new.taught_.exceptions) == ([], None, None)


def test_a_review_counts_once_as_crop_and_as_frame_and_its_correction_replaces_the_crop(model, tmp_path):
    [slub] = slubs(0, 1)
    first = exported(tmp_path / "1", *slub, "dismissed")
    assert len(retrain(model, [first / "good", first / "dismissed"]).detector.examples()) == 1
    retrain(model, [first / "good"]).checked().save(model)
    new = retrain(model, defects=[exported(tmp_path / "2", *slub, "confirmed") / "defects"]).checked()
    assert passing(new, [slub]) == 0


def test_reviews_whose_frames_had_expired_are_never_learnt_as_good_material(model, tmp_path):
    wide = spoilt(0, 280, 200, 0.7)
    result = retrain(model, [exported(tmp_path / "1", *wide, "dismissed", with_frame=False) / "dismissed"])
    assert result.trained is None and len(result.left_out) == 1
    with pytest.raises(InspectorError, match="give it with --defects"):
        retrain(model, [exported(tmp_path / "2", *slubs(0, 1)[0], "confirmed", with_frame=False) / "defects"])


@pytest.mark.parametrize("ending", ["", "/**/*", "/*/*.png"])
def test_a_whole_export_is_not_learnt_as_good_material(model, tmp_path, ending):
    folder = exported(tmp_path / "all", *slubs(0, 1)[0], "confirmed")
    with pytest.raises(InspectorError, match=f"give --defects {folder / 'defects'}"):
        train_and_teach([model, f"{folder}{ending}"])
    write_images(folder, FRAMES[:1])
    for good_images in (folder, f"{folder}/*.png"):
        refuse_whole_export(good_images)


@pytest.mark.parametrize("ending", ["", "/*.png", "/f0.png"])
@pytest.mark.parametrize("as_mask", [False, True])
def test_marked_defects_are_not_learnt_as_good_where_the_flag_is_forgotten(model, tmp_path, as_mask, ending):
    folder = write_marked(tmp_path / "week 1", slubs(0, 1), "slub")
    if as_mask:
        (folder / "annotations.json").unlink()
        cv2.imwrite(str(folder / "f0_mask.png"), np.eye(240, 320, dtype=np.uint8))
    with pytest.raises(InspectorError, match=f"f0.png must not be learnt as good.*give --defects {folder}"):
        train_and_teach([model, f"{folder}{ending}"])


@pytest.mark.parametrize(
    ("name", "text"), [("run", ""), ("run", "exposure 300"), ("OK", "0 .5 .5 .1 .1")], ids=["empty", "note", "named"]
)
def test_good_images_may_have_files_beside_them(tmp_path, name, text):
    write_images(tmp_path / name, FRAMES[:1])
    (tmp_path / name / "f0.txt").write_text(text)
    refuse_marked_defects([tmp_path / name, "sim://"])


def test_good_images_may_be_numbered_like_the_defects_whose_masks_lie_beside_them(tmp_path):
    for name in ("normal", "masks"):
        write_images(tmp_path / name, FRAMES[:1])
    with pytest.raises(InspectorError, match="must not be learnt as good"):
        refuse_marked_defects([tmp_path / "normal"])
    write_images(tmp_path / "bad", FRAMES[:1])
    refuse_marked_defects([tmp_path / "normal"])


def test_good_folders_among_the_defects_are_skipped_however_they_are_spelt(tmp_path):
    for name in ("Good", "OK", "NG"):
        write_images(tmp_path / name, FRAMES[:1])
    assert [each.folder.name for each in defect_folders([tmp_path])] == ["NG"]


def test_train_says_when_it_has_found_no_marks(model, tmp_path):
    folder = write_marked(tmp_path / "defects", slubs(0, 1), "slub")
    assert "no marks" not in " ".join(retrain(model, defects=[folder]).sentences())
    (folder / "annotations.json").write_text('[{"image": "f0.png", "label": []}]')  # as Label Studio writes it
    assert "no marks were found: 1, such as" in " ".join(retrain(model, defects=[folder]).sentences())


def test_marked_frames_that_are_shorter_than_those_of_training_are_no_crops(old, model, tmp_path):
    short = [(image[:160], box) for image, box in slubs(0, 3)]
    result = retrain(model, [write_marked(tmp_path / "d", short)])
    assert (passing(old, short), passing(result.checked(), short)) == (0, 3)
    assert not retrain(model, defects=[write_marked(tmp_path / "e", short, "slub")]).left_out


def test_a_new_region_may_leave_a_taught_defect_outside(model, tmp_path):
    defects = write_marked(tmp_path / "defects", [spoilt(0, 12, 12, 0.5)], "hole")
    retrain(model, defects=[defects]).checked().save(model)
    result = train_and_teach([model], area=Tuning(region=(100, 0, 220, 240)))
    assert not result.worse and "outside the inspected area" in result.left_out[0].reason


def test_a_calibrated_rate_outlasts_new_good_frames(tmp_path):
    old = inspector.train(cloth(150, **SIZE), false_alarm_rate=0.1)
    old.save(tmp_path / "old.model")
    write_images(tmp_path / "more", FRAMES[:5])
    new = train_and_teach([tmp_path / "old.model", tmp_path / "more"]).checked()
    later = [(image, None) for image in cloth(200, first=300, **SIZE)]
    assert new.facts()["false_alarm_rate"] == pytest.approx(0.1) and len(new.samples()) > len(old.samples())
    assert 160 <= passing(new, later) <= 195


def test_a_mark_on_plain_cloth_is_named_and_adds_no_false_alarms(model, tmp_path):
    result = retrain(model, defects=[write_marked(tmp_path / "d", [spoilt(0, 20, 20, 1)], "slub")])
    [(_, reason)] = result.comparison.missed
    assert "too like good material" in reason and result.facts()["added_false_alarm_rate"] == 0
