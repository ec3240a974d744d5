"""Recordings replay what was written, and say what they lack."""

import errno
import json
import re
import resource
import shutil
from dataclasses import astuple

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector_drivers.base import span
from inspector_drivers.errors import SourceError
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.listing import side_path
from inspector_drivers.opening import open_source
from inspector_drivers.recording import Recorder, SegmentedRecorder
from tests.support.media import (
    assert_pixels,
    cloth,
    cut,
    frames_in,
    losses_in,
    outline,
    overwrite,
    packet_places,
    read_all,
)

PICTURES = cloth(40)


def frame(number, pixels=None, bit_depth=8):
    pixels = PICTURES[number] if pixels is None else pixels
    return Frame(pixels, bit_depth, number, 1.7e9 + number / 7, "genicam://ä", 9 + number, -5 * number, number / 7)


def record(path, taken, motion=None):
    with Recorder(path, motion) as recorder:
        for each in taken:
            recorder.write(each)
    return path


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([(), (3,)]), st.integers(8, 16))
def test_any_size_and_depth_is_exact(tmp_path_factory, width, height, channels, bit_depth):
    random = np.random.default_rng(width)
    pixels = random.integers(0, 2**bit_depth, (height, width, *channels), np.uint8 if bit_depth == 8 else np.uint16)
    taken = read_all(record(tmp_path_factory.getbasetemp() / "exact.rec", [frame(0, pixels, bit_depth)]))
    assert_pixels(taken, [pixels])
    assert taken[0].bit_depth == bit_depth


def test_replay_has_the_same_fields_losses_and_motion(tmp_path):
    written = [Loss(0, 1, 1.5, 2.5, "incomplete", "cam"), frame(1), Loss(2, None, 3, 4, "restarted"), frame(2)]
    source = open_source(record(tmp_path / "a.mkv", written, "line-scan"))
    assert (source.motion, source.length) == ("line-scan", 3)
    assert [astuple(each)[1:] for each in source] == [astuple(each)[1:] for each in written]


def test_numbers_that_were_never_written_are_a_loss(tmp_path):
    taken = read_all(record(tmp_path / "a.mkv", [frame(0), frame(4)]))
    assert outline(taken) == [0, (1, 3), 4]
    assert (taken[1].since, taken[1].until) == (frame(0).time, frame(4).time)


@pytest.mark.parametrize(("options", "expected"), [({"start": 2}, [(0, 2), 2]), ({"frames": 3}, [0, (1, 2)])])
def test_a_loss_is_cut_where_the_excerpt_is(tmp_path, options, expected):
    assert outline(read_all(record(tmp_path / "a.mkv", [frame(0), frame(4)]), **options)) == expected


def test_short_and_grey_frames_fit_a_colour_recording(tmp_path):
    colour = cloth(1, colour=True)[0]
    pictures = [colour, colour[:20, :50], PICTURES[0], colour]
    assert_pixels(read_all(record(tmp_path / "a.mkv", map(frame, range(4), pictures))), pictures)


def test_frames_that_do_not_fit_go_on_in_further_videos(tmp_path):
    written = [frame(0), frame(1, cloth(1, 200, 20)[0]), frame(2), frame(3, cloth(1, bit_depth=12, colour=True)[0], 12)]
    record(tmp_path / "a.mkv", written)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mkv", "a.mkv.2", "a.mkv.3", "a.mkv.frames.jsonl"]
    assert_pixels(read_all(tmp_path), [each.pixels for each in written])
    (tmp_path / "a.mkv.2").unlink()
    assert outline(read_all(tmp_path)) == [0, (1, 2), 3]


def test_a_recording_whose_source_failed_says_that_it_ends_early(tmp_path):
    with pytest.raises(SourceError), Recorder(tmp_path / "a.mkv") as recorder:
        recorder.write(frame(0))
        raise SourceError("the camera has gone")
    assert outline(read_all(tmp_path / "a.mkv")) == [0, (1, None)]


def test_a_crash_costs_at_most_one_frame_and_is_a_loss(tmp_path):
    (tmp_path / "live").mkdir()
    with Recorder(tmp_path / "live" / "a.mkv") as recorder:
        for number in range(10):
            recorder.write(frame(number))
        shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    taken = read_all(tmp_path / "crashed")
    assert_pixels(taken[:9], PICTURES[:9])
    assert outline(taken)[-1] == (10, None) and "cut short" in taken[-1].reason


@pytest.mark.parametrize("share", [0, 0.3, 0.8])
def test_a_cut_video_loses_its_last_frames_in_one_gap(tmp_path, share):
    *frames, loss = read_all(cut(record(tmp_path / "a.mkv", map(frame, range(10))), share))
    assert_pixels(frames, PICTURES[: len(frames)])
    assert span(loss) == (len(frames), 10) and "cut short" in loss.reason


def test_a_cut_side_file_ends_in_a_loss(tmp_path):
    path = record(tmp_path / "a.mkv", map(frame, range(10)))
    cut(side_path(path), 0.5)
    assert outline(read_all(path)) == [0, 1, 2, 3, (4, None)]


def test_damage_costs_one_frame(tmp_path):
    path = record(tmp_path / "a.mkv", map(frame, range(6)))
    overwrite(path, packet_places(path)[1] + 500, b"\x55" * 4)
    side_path(path).write_bytes(side_path(path).read_bytes().replace(b'"number":4', b"\0\xff"))
    assert outline(read_all(path)) == [0, (1, 1), 2, 3, (4, 1), 5]


def test_a_changed_digit_in_the_side_file_is_a_gap_and_changes_no_frame(tmp_path):
    path = record(tmp_path / "a.mkv", map(frame, range(2)))
    text = side_path(path).read_bytes()
    for place in (digit.start() for digit in re.finditer(rb"(?<!crc)(?<!crc3)\d", text)):
        side_path(path).write_bytes(text[:place] + bytes([text[place] ^ 1]) + text[place + 1 :])
        if place < text.index(b"\n"):
            with pytest.raises(SourceError, match="damaged"):
                read_all(path)
            continue
        taken = read_all(path)
        assert len(losses_in(taken)) == 1 and span(taken[-1])[1] == 2
        for each in frames_in(taken):
            np.testing.assert_equal(astuple(each), astuple(frame(each.number)))


@pytest.mark.parametrize(("old", "new"), [(rb',"line_crc32":\d+', b""), (b"\n", b"\r\n")])
def test_a_side_file_without_checksums_or_with_other_line_ends_is_whole(tmp_path, old, new):
    path = record(tmp_path / "a.mkv", map(frame, range(3)))
    side_path(path).write_bytes(re.sub(old, new, side_path(path).read_bytes()))
    assert_pixels(read_all(path), PICTURES[:3])


def test_the_last_frame_is_a_loss_when_its_line_is_damaged(tmp_path):
    path = record(tmp_path / "a.mkv", map(frame, range(3)))
    side_path(path).write_bytes(side_path(path).read_bytes().replace(b'"number":2', b"\0"))
    assert outline(read_all(path)) == [0, 1, (2, 1)]


def test_a_damaged_time_stamp_in_the_video_costs_one_frame(tmp_path):
    path = record(tmp_path / "a.mkv", map(frame, range(6)))
    overwrite(path, path.read_bytes().index(round(2000 / 7).to_bytes(8, "big") + b"\xa3") + 5, b"\x01")
    assert outline(read_all(path)) == [0, 1, (2, 1), 3, 4, 5]


def test_a_damaged_first_line_does_not_shift_the_numbers(tmp_path):
    path = record(tmp_path / "a.mkv", map(frame, range(3)))
    side_path(path).write_bytes(side_path(path).read_bytes().replace(b'"number":0', b"\0"))
    assert outline(read_all(path)) == [(0, 1), 1, 2]


@pytest.mark.parametrize(("header", "cause"), [({"type": "recording", "version": 2}, "version 2"), ("", "damaged")])
def test_a_newer_or_foreign_side_file_is_refused(tmp_path, header, cause):
    path = record(tmp_path / "a.mkv", [frame(0)])
    side_path(path).write_text(json.dumps(header))
    with pytest.raises(SourceError, match=cause):
        open_source(path)


def test_without_its_side_file_a_recording_begins_with_a_gap_of_unknown_length(tmp_path):
    path = record(tmp_path / "a.mkv", map(frame, range(3)))
    side_path(path).unlink()
    gap, *frames = read_all(path)
    assert_pixels(frames, PICTURES[:3])
    assert gap.count is None and "a.mkv.frames.jsonl" in gap.reason
    assert outline(read_all(path, start=1)) == [(0, None), 0, 1]


def record_segments(folder, taken, **limits):
    recorder = SegmentedRecorder(folder, "line-scan", **limits)
    for each in taken:
        recorder.write(each)
    recorder.close()
    return sorted(folder.glob("2*.mkv"))


def test_segments_replay_as_one_and_a_missing_one_is_a_loss(tmp_path):
    segments = record_segments(tmp_path, map(frame, range(20)), segment_bytes=15_000)
    assert_pixels(read_all(tmp_path), PICTURES[:20])
    first, second = (len(read_all(segment)) for segment in segments[:2])
    segments[1].unlink()
    assert outline(read_all(tmp_path)) == [*range(first), (first, second), *range(first + second, 20)]


def test_a_segment_that_a_power_cut_left_empty_is_a_loss_among_the_others(tmp_path):
    last = record_segments(tmp_path, map(frame, range(20)), segment_bytes=15_000)[-1]
    kept = 20 - len(read_all(last))
    for file in last, side_path(last):
        cut(file, 0)
    record_segments(tmp_path, [frame(0)])
    assert outline(read_all(tmp_path)) == [*range(kept), (kept, None), kept]


def test_another_format_starts_a_segment_and_another_run_numbers_on(tmp_path):
    deep = cloth(1, width=200, bit_depth=12)[0]
    record_segments(tmp_path, [frame(0), frame(1, deep, 12)])
    assert len(record_segments(tmp_path, [frame(0)])) == 3
    assert outline(read_all(tmp_path)) == [0, 1, 2]
    assert_pixels(read_all(tmp_path), [PICTURES[0], deep, PICTURES[0]])


def test_the_oldest_segments_expire_and_other_files_stay(tmp_path):
    (tmp_path / "keep.mkv").touch()
    record_segments(tmp_path, map(frame, range(40)), limit_bytes=80_000)
    assert 40_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) < 80_000 + PICTURES[0].nbytes
    kept = read_all(tmp_path / "2*")
    assert_pixels(kept, PICTURES[-len(kept) :])
    assert (tmp_path / "keep.mkv").exists()


def test_after_a_full_disk_recording_goes_on_and_tells_of_the_hole(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    recorder = SegmentedRecorder(tmp_path)
    recorder.write(frame(0))
    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "_write_frame", full)
        for number in (1, 2, 3):
            with pytest.raises(OSError, match="No space"):
                recorder.write(frame(number))
    recorder.write(frame(4))
    recorder.close()
    taken = read_all(tmp_path)
    assert [each.number for each in frames_in(taken)] == [0, 4]
    assert sum(loss.count or 0 for loss in losses_in(taken)) == 3
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize(("bit_depth", "colour"), [(8, False), (8, True), (12, False), (16, True)])
def test_a_player_knows_the_length_and_can_jump(tmp_path, bit_depth, colour):
    pictures = cloth(20, bit_depth=bit_depth, colour=colour)
    path = record(tmp_path / "a.mkv", (frame(number, pixels, bit_depth) for number, pixels in enumerate(pictures)))
    with av.open(str(path)) as player:
        assert player.duration / av.time_base == pytest.approx(19 / 7, abs=0.1)
        player.seek(2 * av.time_base)
        assert len(player.streams.video[0].index_entries) >= 5
        assert 1.4 < next(player.decode()).time <= 2
    side_path(path).unlink()
    assert_pixels(read_all(path)[1:], pictures)


def test_a_disk_that_fills_within_the_last_line_is_reported(tmp_path):
    path, losses = tmp_path / "roll.mkv", [Loss(0, 1, 1.7e9, 1.7e9, "lost", "genicam://0")]
    size, limits = side_path(record(path, losses)).stat().st_size, resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size - 25, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            record(path, losses)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
