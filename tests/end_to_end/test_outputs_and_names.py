"""What the offline commands share: care for the files at `-o`, and for names that are not UTF-8."""

import json
import os
import sys
import zipfile

import pytest

from tests.support.materials import cloth
from tests.support.media import cut, read_all, write_images

UNDECODABLE = os.fsdecode(b"caf\xe9") if sys.platform == "linux" else "café"


@pytest.fixture
def good(tmp_path):
    return write_images(tmp_path / "good", cloth(8, width=128, height=96))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["train", "record"])
def test_an_output_that_cannot_be_written_or_is_an_input_is_refused(cli, good, tmp_path, name):
    causes = {".": "is a folder", "good/f1.png": "part of the source", "good/f1.png/out": "not a folder"}
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        causes["pipe"] = "a device or a pipe"
    before = contents(tmp_path)
    for output, cause in causes.items():
        (line,) = cli(name, "good", "-o", output, status=2, cwd=tmp_path).stderr.splitlines()
        assert cause in line
    assert contents(tmp_path) == before


def test_a_record_that_is_refused_leaves_the_earlier_recording(cli, good, tmp_path):
    path = tmp_path / "new folder" / "a.mkv"
    cli("record", good, "-o", path)
    cli("record", good, "--start", 99, "-o", path, status=2)
    assert len(read_all(path)) == 8
    assert "taken for an image" in cli("record", good, "-o", tmp_path / "a.png", status=2).stderr


def test_train_tells_a_damaged_model_from_a_spreadsheet(cli, good, tmp_path):
    with zipfile.ZipFile(good / "notes.xlsx", "w") as notes:
        notes.writestr("[Content_Types].xml", "")
    (line,) = cli("train", *good.iterdir(), "-o", tmp_path / "model").stderr.splitlines()
    assert "notes.xlsx" in line
    assert "damaged" in cli("train", good, cut(tmp_path / "model", 0.5), "-o", tmp_path / "next", status=2).stderr


def test_too_few_images_names_those_that_could_not_be_read(cli, good, tmp_path):
    cut(good / "f3.png", 0.5)
    (line,) = cli("train", good, "-o", tmp_path / "model", status=2).stderr.splitlines()
    assert "too few" in line and "f3.png" in line


def test_a_folder_whose_name_is_not_utf8_is_inspected(cli, cloth_model, tmp_path):
    folder = write_images(tmp_path / "images", cloth(1)).rename(tmp_path / UNDECODABLE)
    result = cli("inspect", folder, "-m", cloth_model, "--json")
    assert [json.loads(line)["type"] for line in result.stdout.splitlines()] == [
        "roll",
        "frame",
        "part",
        "reading",
        "roll",
    ]


def test_evaluate_takes_a_set_as_users_have_it(cli, good, tmp_path):
    folder = tmp_path / "set"
    for kind in ("test/good", "test/defect", "ground_truth/defect"):
        write_images(folder / kind, cloth(1, width=128, height=96))
    (folder / "ground_truth/defect/f0.png").rename(folder / "ground_truth/defect/f0_mask.png")
    (folder / "test/__MACOSX").mkdir()
    (folder / "train").mkdir()
    (good.rename(folder / "train/good") / "empty.png").touch()
    result = cli("evaluate", folder.rename(tmp_path / UNDECODABLE), "--report", tmp_path / "page.html", status=1)
    assert "empty.png" in result.stderr
    assert (tmp_path / "page.html").read_text("utf-8").count("<img") == 1


def test_cluster_copies_a_file_whose_name_is_not_utf8(cli, good, tmp_path):
    (good / "f0.png").rename(good / f"{UNDECODABLE}.png")
    cli("cluster", good, "-k", 2, "--copy-to", tmp_path / "sorted")
    assert sorted(path.name for path in tmp_path.glob("sorted/*/*")) == sorted(path.name for path in good.iterdir())


def test_neither_a_classifier_nor_a_plot_replaces_an_input(cli, good, tmp_path):
    write_images(tmp_path / "bad", cloth(8, width=64, height=64))
    before = contents(tmp_path)
    assert "part of the source" in cli("learn", tmp_path, "-o", good / "f1.png", status=2).stderr
    assert "part of the source" in cli("cluster", good, "-k", 2, "--plot", good / "f1.png", status=2).stderr
    assert contents(tmp_path) == before
