"""Folders, globs and names as users have them."""

import os
import subprocess
import sys

import pytest
from PIL import Image

from inspector_drivers.errors import SourceError
from inspector_drivers.marks import Mark, parse_mark
from inspector_drivers.opening import open_source, split_recordings
from tests.support.media import cloth, read_all, write_images, write_video


def save(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (8, 8), 100).save(path, "PNG")
    return path


def names(*specs):
    return [os.path.split(frame.source)[1] for frame in read_all(*specs)]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "roll [7]"
    for name in ("f10.png", "f2.PNG", "F3.png", "ткань 1.png", "old.png/f1.png"):
        save(folder / name)
    for name in ("Thumbs.db", "._f2.PNG", ".DS_Store", "notes.txt", "png"):
        (folder / name).write_text("not a picture")
    return folder


def test_a_folder_gives_its_images_in_natural_order(folder):
    assert names(folder) == ["f2.PNG", "F3.png", "f10.png", "ткань 1.png"]


def test_paths_stay_as_given(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert read_all("./")[0].source == "./f2.PNG"
    assert read_all(".//f10.png")[0].source == ".//f10.png"


def test_globs(folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert names("f*") == ["f2.PNG", "f10.png"]
    assert names("**/f1*") == ["f10.png", "f1.png"]
    assert names("o*") == ["f1.png"]


def test_a_glob_that_the_shell_expanded_leaves_out_what_is_no_picture(folder, caplog):
    assert names(folder / "Thumbs.db", folder / "f10.png", folder / "notes.txt", folder / "f2.PNG") == [
        "f10.png",
        "f2.PNG",
    ]
    assert "Thumbs.db" in caplog.text


def test_a_named_image_needs_no_ending(tmp_path):
    assert names(save(tmp_path / "frame")) == ["frame"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_a_name_that_is_not_utf8_becomes_text(tmp_path):
    save(tmp_path / os.fsdecode(b"caf\xe9.png"))
    assert names(tmp_path) == ["caf\\xe9.png"]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("missing.png", "missing.png: no such file"),
        ("", "no such file"),
        ("*.bmp", "no image or video matches"),
        ("empty", "empty: the folder holds no images$"),
        (".", "sub-folders"),
        ("notes.txt", "notes.txt: neither an image nor a video"),
        ("ftp://x", "unknown kind of source"),
    ],
)
def test_a_source_with_nothing_in_it_says_why(tmp_path, monkeypatch, spec, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("roll 7")
    with pytest.raises(SourceError, match=cause):
        open_source(spec)


def test_each_video_and_each_run_of_images_is_a_source(tmp_path):
    images = write_images(tmp_path / "images", cloth(2))
    files = [str(images / name) for name in ("f0.png", "f1.png")]
    videos = [str(write_video(tmp_path / name, cloth(2))) for name in ("v2.mkv", "v10.mkv")]
    assert split_recordings([*files, tmp_path, images, "sim://"]) == [
        files,
        videos[:1],
        videos[1:],
        [str(images)],
        ["sim://"],
    ]


@pytest.mark.parametrize(
    ("text", "mark"),
    [
        ("120", Mark(120)),
        ("12s", Mark(0, 12)),
        ("1.5", Mark(0, 1.5)),
        ("1:30", Mark(0, 90)),
        ("1:02:03.5", Mark(0, 3723.5)),
    ],
)
def test_marks(text, mark):
    assert parse_mark(text) == mark


def test_one_image_loads_no_video_or_camera_library(tmp_path):
    program = (
        "import sys; from inspector_drivers.opening import open_source; list(open_source(sys.argv[1]));"
        "print({'av', 'harvesters', 'genicam', 'pydantic', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, save(tmp_path / "a.png")], text=True) == "set()\n"
