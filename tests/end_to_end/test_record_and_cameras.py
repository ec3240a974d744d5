"""The `cameras` and `record` commands."""

import json
import signal
import subprocess
import sys
import time

import pytest

from inspector_drivers.listing import side_path
from tests.support.media import assert_pixels, cloth, cut, frames_in, losses_in, outline, read_all, write_images


def test_cameras_shows_serial_and_model(cli, viky):
    listed = [json.loads(line) for line in cli("cameras", "--cti", viky, "--json").stdout.splitlines()]
    assert [(camera["serial"], camera["model"]) for camera in listed] == [(serial, "Viky") for serial in "012"]
    assert "genicam://2" in cli("cameras", "--cti", viky).stdout


def test_cameras_without_a_producer_says_what_to_install(cli):
    (line,) = cli("cameras", status=2).stderr.splitlines()
    assert "Install the camera maker's SDK" in line and "GENICAM_GENTL64_PATH" in line


def test_a_camera_of_the_settings_is_listed_and_recorded(cli, viky, tmp_path):
    config = tmp_path / "line.toml"
    config.write_text(
        f"[cameras.top]\nsource = 'genicam://1'\nproducers = ['{viky}']\n"
        "features = { PixelFormat = 'Mono8', Width = 120, Height = 100 }\n"
    )
    assert "genicam://1" in cli("cameras", "--config", config).stdout
    summary = cli("record", "top", "--config", config, "--frames", 3, "-o", tmp_path / "top", "--json").stdout
    assert json.loads(summary)["frames"] == 3
    assert [frame.pixels.shape for frame in read_all(tmp_path / "top")] == [(100, 120)] * 3


def test_a_replay_gives_the_events_of_its_source(cli, cloth_model, tmp_path):
    def events(source):
        messages = map(json.loads, cli("inspect", source, "-m", cloth_model, "--json").stdout.splitlines())
        fields = ("frame", "source", "box", "position", "score", "encoder", "final")
        return [[message.get(field) for field in fields] for message in messages if message["type"] == "defect"]

    source = "sim://?frames=8&defects=1&encoder=10"
    cli("record", source, "-o", tmp_path / "roll.mkv")
    assert events(tmp_path / "roll.mkv") == events(source) != []


def test_a_damaged_image_is_recorded_as_a_gap(cli, tmp_path):
    folder = write_images(tmp_path / "images", cloth(3))
    cut(folder / "f1.png", 0.5)
    assert "f1.png" in cli("record", folder, "-o", tmp_path / "a.mkv", status=1).stderr
    assert outline(read_all(tmp_path / "a.mkv")) == [0, (1, 1), 2]
    assert "part of the source" in cli("record", tmp_path / "a.mkv", "-o", tmp_path / "a.mkv", status=2).stderr
    assert len(frames_in(read_all(tmp_path / "a.mkv"))) == 2


def test_images_of_mixed_sizes_are_recorded_exactly(cli, tmp_path):
    pictures = [*cloth(1, 50, 90), *cloth(1, 120, 40), *cloth(1, 60, 100)]
    cli("record", write_images(tmp_path / "images", pictures), "-o", tmp_path / "a.mkv")
    assert_pixels(read_all(tmp_path / "a.mkv"), pictures)


def test_when_no_more_can_be_written_the_earlier_frames_are_kept(cli, tmp_path):
    resource, path = pytest.importorskip("resource"), tmp_path / "a.mkv"
    source = write_images(tmp_path / "images", pictures := cloth(20, 320, 240))
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))}
    assert f"cannot write {path}: File too large" in cli("record", source, "-o", path, status=2, **limited).stderr
    *frames, loss = read_all(path)
    assert_pixels(frames, pictures[: max(len(frames), 5)])
    assert "cut short" in loss.reason


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_an_interrupted_recording_is_whole_and_a_killed_one_says_so(command, viky, tmp_path, ending):
    path = tmp_path / "a.mkv"
    with subprocess.Popen(
        [command, "record", "genicam://0?Width=100&Height=100", "--cti", viky, "-o", path]
    ) as process:
        while process.poll() is None and not (side_path(path).exists() and side_path(path).read_text().count("\n") > 5):
            time.sleep(0.02)
        process.send_signal(getattr(signal, ending))
    taken = read_all(path)
    assert len(frames_in(taken)) >= 4
    assert any("cut short" in loss.reason for loss in losses_in(taken)) == (ending == "SIGKILL")
