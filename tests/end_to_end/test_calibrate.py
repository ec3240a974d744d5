"""The `calibrate` command, and its file in `inspect`."""

import json
import shutil
import subprocess

import cv2
import pytest

from inspector_drivers.simulator import open_simulator

LENS = "sim://?distortion=0.1&pan=8"
CLOTH = f"{LENS}&defects=1&kinds=spot&seed=2"


def test_a_recording_of_the_target_corrects_inspect_by_flag_and_by_settings(cli, cloth_model, tmp_path):
    cli("record", f"{LENS}&target", "--frames", 4, "-o", tmp_path / "target.mkv")
    said = json.loads(cli("calibrate", tmp_path / "target.mkv", "-o", tmp_path / "top.json", "--json").stdout)
    assert said["mm_per_pixel"] == pytest.approx([0.5, 0.5], rel=1e-3)
    config = tmp_path / "line.toml"
    config.write_text(f'[cameras.top]\nsource = "{CLOTH}"\nmm_per_pixel = 2\ncalibration = "top.json"')
    true = [defect.across_mm + defect.width_mm / 2 for defect in open_simulator(CLOTH).defects(6)]

    def middles(*flags):
        lines = cli("inspect", *flags, "-m", cloth_model, "--frames", 6, "--json").stdout.splitlines()
        places = [event["position"] for event in map(json.loads, lines) if event.get("final")]
        return [place["across_mm"] + place["width_mm"] / 2 for place in places]

    assert middles("top", "--config", config) == pytest.approx(true, abs=1.6)
    assert middles("top", "--config", config, "--mm-per-pixel", 0.5) != pytest.approx(true, abs=5)
    flags = "--frames", 2, "-m", cloth_model, "--calibration", tmp_path / "top.json"
    refusal = cli("inspect", "sim://?width=512", *flags, status=2).stderr
    assert "the frame is 512x480, and the calibration is for frames 640 pixels wide" in refusal


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs pdftoppm")
@pytest.mark.parametrize("paper, square_mm, page_mm", [("a4", 20, (297, 210)), ("letter", 10, (279.4, 215.9))])
def test_the_printed_target_is_true_to_scale(cli, tmp_path, paper, square_mm, page_mm):
    cli("calibrate", "--target", tmp_path / "t.pdf", "--paper", paper, "--square-mm", square_mm)
    subprocess.run(["pdftoppm", "-r", "127", "-gray", "-singlefile", tmp_path / "t.pdf", tmp_path / "t"], check=True)
    page = cv2.imread(str(tmp_path / "t.pgm"), cv2.IMREAD_GRAYSCALE)
    assert page.shape[::-1] == pytest.approx([5 * side for side in page_mm], abs=1.5)
    rule = (page[910:920] < 128).any(axis=0).nonzero()[0]
    assert rule[-1] - rule[0] == pytest.approx(1000, abs=1.5)
    cv2.imwrite(str(tmp_path / "t.png"), page)
    said = json.loads(cli("calibrate", tmp_path / "t.png", "--region", "150,120,1100,700", "--json").stdout)
    assert said["mm_per_pixel"] == pytest.approx([0.2, 0.2], rel=2e-3)  # pdftoppm moves edges to whole pixels


def test_no_target_is_one_error_and_no_file(cli, tmp_path):
    cv2.imwrite(str(tmp_path / "cloth.png"), open_simulator("sim://").frame(0).pixels)
    result = cli("calibrate", tmp_path / "cloth.png", "-o", tmp_path / "top.json", status=2)
    assert "cloth.png: no target was found" in result.stderr and not (tmp_path / "top.json").exists()
