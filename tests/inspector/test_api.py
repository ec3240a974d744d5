import subprocess
import sys

import numpy as np
import pytest

import inspector
from inspector_drivers.simulator import Defect, Scene, Simulator
from tests.support.media import cut, write_images, write_video

SIZE = {"width": 320, "height": 240, "defects": 0}
GOOD = [frame.pixels for frame in Simulator(Scene(frames=16, seed=1, **SIZE))]
ROLL = [frame.pixels for frame in Simulator(Scene(frames=3, seed=2, placed=[Defect("spot", 50, 115, 10, 10)], **SIZE))]
VERDICTS = ["defective", "defective", "good"]


@pytest.fixture(scope="module")
def model():
    return inspector.train(GOOD)


def judged(frames):
    return [(frame.verdict, frame.score, frame.boxes) for frame in frames]


def test_paths_and_arrays_give_the_same_model_and_verdicts(model, tmp_path):
    inspector.train(write_images(tmp_path / "good", GOOD)).save(tmp_path / "cloth.model")
    folder = write_images(tmp_path / "today", ROLL)
    expected = judged(inspector.inspect(folder, tmp_path / "cloth.model"))
    assert [verdict for verdict, *_ in expected] == VERDICTS
    for images in (ROLL, iter(ROLL), np.array(ROLL), sorted(folder.iterdir())):
        assert judged(inspector.inspect(images, model)) == expected
    rgba = np.dstack([ROLL[0]] * 3 + [np.full_like(ROLL[0], 255)])
    for image in (ROLL[0], folder / "f0.png", rgba, np.asfortranarray(ROLL[0]), ROLL[0].astype(np.uint16)):
        assert judged([inspector.inspect_image(image, model)]) == expected[:1]


def test_a_buffer_that_is_filled_again_is_judged_as_it_was(model):
    def camera(buffer):
        for pixels in ROLL:
            buffer[...] = pixels
            yield buffer

    assert [frame.verdict for frame in inspector.inspect(camera(np.empty_like(ROLL[0])), model)] == VERDICTS


@pytest.mark.parametrize(("share", "verdicts"), [(0.4, ["good"] * 2 + ["uninspected"] * 4), (0.001, ["uninspected"])])
def test_a_cut_video_does_not_pass_for_a_short_good_one(model, tmp_path, share, verdicts):
    write_video(tmp_path / "clip.mkv", GOOD[:6])
    frames = inspector.inspect(cut(tmp_path / "clip.mkv", share), model)
    assert [(frame.frame, frame.verdict) for frame in frames] == list(enumerate(verdicts))


def test_messages_follow_a_defect_along_the_roll(model):
    geometry = inspector.Geometry(motion="line-scan", mm_per_pixel=0.5)
    (defect,) = (m for m in inspector.messages(ROLL, model, geometry=geometry) if m.type == "defect" and m.final)
    assert (defect.position.along_mm, defect.position.length_mm) == pytest.approx((115, 10), abs=4)


@pytest.mark.parametrize(
    ("image", "cause"),
    [(ROLL[0] / 255, "uint8 or uint16"), (ROLL[0][0], "shape"), (ROLL[0][:0], "shape"), (None, "numpy array")],
)
def test_a_wrong_array_is_refused(model, image, cause):
    with pytest.raises(inspector.InspectorError, match=cause):
        inspector.inspect_image(image, model)


def test_a_wrong_call_fails_at_once(model):
    with pytest.raises(inspector.SourceError, match="missing"):
        inspector.inspect("missing", model)
    with pytest.raises(TypeError, match="sensitivty"):
        inspector.inspect(ROLL, model, sensitivty=2)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [({"frames": 0}, "at least 1"), ({"bit_depth": 99}, "8 to 16"), ({"mask": np.ones(5)}, "a picture")],
)
def test_a_wrong_setting_is_refused_for_arrays_as_for_files(model, setting, cause):
    for call in (lambda: inspector.inspect(ROLL, model, **setting), lambda: inspector.train(GOOD, **setting)):
        with pytest.raises((inspector.InspectorError, inspector.SourceError), match=cause):
            call()


@pytest.mark.parametrize("rate", [0, 2])
def test_a_false_alarm_rate_is_a_share(rate):
    with pytest.raises(inspector.InspectorError, match="share of frames"):
        inspector.train(GOOD, false_alarm_rate=rate)


def test_importing_the_package_loads_no_numerics():
    code = "import inspector, sys; inspector.Subscriber; print(*{'numpy', 'cv2', 'numba'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
