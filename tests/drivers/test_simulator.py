"""The simulator's pictures agree with its truth."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector_drivers.errors import SourceError
from inspector_drivers.opening import open_source
from inspector_drivers.options import SourceOptions
from inspector_drivers.simulator import Defect, Scene, Simulator, parse_scene

SMALL = Scene(160, 120, defects=0)
PROFILE = [(4, 1), (2, 0), (2, -1), (3, 2)]
KINDS = ("spot", "hole", "stain", "line", "thread", "tint")


def simulate(**changes):
    return Simulator(replace(SMALL, **changes))


def test_equal_scenes_give_equal_frames_in_any_order():
    streamed = list(simulate(frames=4, defects=1))
    assert np.array_equal(streamed[3].pixels, simulate(defects=1).frame(3).pixels)


def test_every_frame_and_seed_is_fresh_material_of_one_article():
    pictures = [simulate(noise=0, seed=seed).frame(0).pixels for seed in range(1, 20)]
    simulator = simulate(noise=0)
    pictures += [simulator.frame(number).pixels for number in range(300)]
    flat = np.array(pictures, float).reshape(len(pictures), -1)
    assert flat.mean(axis=1) == pytest.approx(127.5, abs=2) and flat.std(axis=1) == pytest.approx(15, abs=1.5)
    likeness = np.corrcoef(flat - flat.mean(axis=0))
    assert np.triu(likeness, 1).max() < 0.8


def test_noise_has_its_stated_deviation_and_is_new_in_each_frame():
    stopped = simulate(motion="area-scan", profile=[(2, 0)], noise=3)
    difference = stopped.frame(0).pixels.astype(float) - stopped.frame(1).pixels
    assert difference.std() == pytest.approx(3 * 2**0.5, rel=0.05)


@given(
    st.sampled_from(KINDS),
    st.sampled_from(["line-scan", "area-scan"]),
    st.integers(0, 11),
    st.integers(0, 99),
    st.booleans(),
)
def test_pixels_change_where_the_truth_says_and_nowhere_else(kind, motion, number, seed, colour):
    scene = {"motion": motion, "profile": PROFILE, "seed": seed, "colour": colour or kind == "tint"}
    marked = simulate(defects=0.7, kinds=[kind], **scene)
    changed = np.atleast_3d(marked.frame(number).pixels != simulate(**scene).frame(number).pixels).any(axis=2)
    inside = np.zeros_like(changed)
    for seen in marked.truth(number):
        box = np.s_[seen.y : seen.y + seen.height, seen.x : seen.x + seen.width]
        inside[box] = True
        assert changed[box].any() or seen.height < 3
    assert not changed[~inside].any()


@pytest.mark.parametrize("kind", KINDS)
def test_a_placed_defect_fills_its_box_in_millimetres(kind):
    defect = Defect(kind, across_mm=10, along_mm=70, width_mm=15, length_mm=20)
    marked = simulate(colour=True, placed=[defect])
    changed = (marked.frame(1).pixels != simulate(colour=True).frame(1).pixels).any(axis=2)
    (seen,) = marked.truth(1)
    assert cv2.boundingRect(changed.astype(np.uint8)) == (seen.x, seen.y, seen.width, seen.height) == (20, 20, 30, 40)
    assert (marked.defects(1), marked.defects(2)) == ([], [defect])


def test_a_tint_leaves_the_brightness_alone():
    pictures = [simulate(colour=True, placed=placed).frame(0).pixels for placed in ([], [Defect("tint", 5, 5, 40, 40)])]
    assert cv2.absdiff(*pictures).max() > 30
    assert cv2.absdiff(*(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) for pixels in pictures)).max() <= 1


def test_area_scan_frames_overlap_as_the_encoder_says():
    frames = list(simulate(motion="area-scan", profile=PROFILE, noise=0, encoder=4, frames=13))
    rows = [frame.encoder // 2 for frame in frames]
    assert list(np.diff(rows)) == [30] * 4 + [0] * 2 + [-30] * 2 + [60] * 3 + [30]
    roll = simulate(height=600, noise=0).frame(0).pixels
    assert all(np.array_equal(frame.pixels, roll[row : row + 120]) for frame, row in zip(frames, rows, strict=True))


def test_a_line_scan_camera_pauses_in_a_stop_and_sees_a_reversal_upside_down():
    simulator = simulate(profile=PROFILE, noise=0, encoder=2, frames=9, rate=1)
    frames = list(simulator)
    assert [frame.encoder // 120 for frame in frames] == [0, 1, 2, 3, 4, 3, 2, 3, 4]
    assert [frame.media_time for frame in frames] == [0, 1, 2, 3, 6, 7, 8, 8.5, 9]
    assert np.array_equal(frames[4].pixels[::-1], frames[3].pixels)
    assert (simulator.position_mm(4), simulator.length_mm(9)) == (240, 300)


def test_a_roller_marks_one_place_at_its_pitch():
    marks = simulate(repeat_mm=100).defects(10)
    assert list(np.diff([mark.along_mm for mark in marks])) == [100] * 5
    assert len({mark.across_mm for mark in marks}) == 1


@pytest.mark.parametrize("number", [0, 20, 50])
def test_the_web_s_edges_wander_where_the_truth_says(number):
    simulator = simulate(margin=20, wander=10)
    columns = np.flatnonzero(simulator.frame(number).pixels[60] > 60)
    assert (columns[0], columns[-1] + 1) == pytest.approx(simulator.edges(number), abs=1)


def test_gain_shading_and_bit_depth():
    plain, lit = (
        simulate(noise=0).frame(0).pixels,
        simulate(noise=0, gain=1.2, shading=0.5, bit_depth=12).frame(0).pixels,
    )
    assert (lit / 4095 / (plain / 255)).mean(axis=0)[[0, 80, -1]] == pytest.approx([0.6, 1.2, 0.6], abs=0.01)
    assert simulate(gain=4, bit_depth=12).frame(0).pixels.max() == 4095


def test_the_plain_address_has_a_defect_every_five_frames_except_in_training():
    assert open_source("sim://").endless
    assert len(Simulator(parse_scene("sim://")).defects(100)) == 20
    assert open_source("sim://", SourceOptions(training=True)).defects(100) == []


def test_an_address_sets_the_scene():
    scene = parse_scene("sim://?width=100&colour&profile=4:1,2:-0.5&kinds=spot,tint&mm_per_pixel=0.1&motion=parts")
    assert scene == Scene(
        100, colour=True, profile=((4, 1), (2, -0.5)), kinds=("spot", "tint"), mm_per_pixel=0.1, motion="parts"
    )


@pytest.mark.parametrize(
    "query",
    ["widht=9", "width=wide", "width=1", "noise=nan", "kinds=moth", "profile=3", "motion=x", "wander=5", "seed=-1"],
)
def test_a_wrong_setting_is_named(query):
    with pytest.raises(SourceError, match=f": .*{query.partition('=')[0]}"):
        open_source(f"sim://?{query}")
