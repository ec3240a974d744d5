"""From one command with no model to a graded roll's report, by the page alone."""

import signal
from urllib.request import urlopen

import psutil
import pytest
from selenium.webdriver import Keys

from tests.support.browser import start_roll
from tests.support.feed import free_port, wait_until
from tests.support.service import Line, is_gone

WIDTH, HEIGHT = 400, 240
CLOTH = f"sim://?width={WIDTH}&height={HEIGHT}&margin=30&gain=0.3&defects=0.1"  # too dark as it comes


def run(line, source, *flags, port=0):
    """Give the one command, and return the address that it prints."""
    line.start(source, *flags, "--console", "--port", port)
    return wait_until(lambda: line.output.endswith("\n") and line.output).split()[-1]


def at_step(page, name):
    page.until(lambda: page.usable(f'#steps [href="#setup/{name}"][aria-current]'))


def open_step(page, name):
    page.click(f'#steps [href="#setup/{name}"]')
    at_step(page, name)


def until_done(page, steps):
    script = 'return [...document.querySelectorAll("#steps [data-done=true]")].map((link) => link.hash.slice(7))'
    page.until(lambda: page.execute_script(script) == steps.split())


def replace_text(page, selector, text):
    page.type(selector, Keys.CONTROL + "a" + Keys.NULL + text)


def drag_by_finger(page, *corners):
    """From one of the frame's pixels to another."""
    canvas = page.box("#setup-picture canvas")
    scale = min(canvas["width"] / WIDTH, canvas["height"] / HEIGHT)
    middle = canvas["x"] + canvas["width"] / 2, canvas["y"] + canvas["height"] / 2
    start, end = (
        [{"x": middle[0] + (x - WIDTH / 2) * scale, "y": middle[1] + (y - HEIGHT / 2) * scale}] for x, y in corners
    )
    for kind, points in (("touchStart", start), ("touchMove", end), ("touchEnd", [])):
        page.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def teach(page, article, frames):
    replace_text(page, "#teach-name", article)
    replace_text(page, "#teach-frames", f"{frames}\n")
    page.until_text("#teaching", f"Teaching {article}")
    page.until(lambda: not page.text("#teaching"))


def end_roll(page):
    page.click("#guide-end")
    page.click("#end-submit")
    with urlopen(page.until(lambda: page.usable("#first-roll-reports a")).get_attribute("href")) as report:
        return report.read().decode()


def test_a_web_goes_from_no_model_to_a_graded_rolls_report(page, tmp_path):
    with Line(tmp_path, listen=False) as line:
        page.get(run(line, CLOTH, "--fps", 10, port=(port := free_port())))
        at_step(page, "aim")
        page.click("#aim-done")

        page.until_text("#brightness small", "Dark")
        page.click("#exposure-suggest")
        page.until(lambda: 45 <= int(page.text("#brightness b")) <= 55)
        page.click("#exposure-done")

        at_step(page, "motion")
        page.click("#motion-done")

        at_step(page, "region")
        drag_by_finger(page, (360, 50), (40, 150))
        page.click("#region-done")

        at_step(page, "scale")
        with urlopen(page.all("#scale-sheet")[0].get_attribute("action") + "?paper=a4&square_mm=20") as sheet:
            assert sheet.read().startswith(b"%PDF")
        page.click("#scale-measure")
        page.click("#scale-forget")
        page.click("#forget-submit")
        page.until(lambda: not page.text("#scale-facts"))
        page.click("#scale-measure")
        page.until_text("#scale-facts", "of the target")
        page.click("#setup-next")

        page.click("#position-done")
        at_step(page, "teach")
        camera = line.tell("describe")["setup"]["cam0"]
        assert camera["geometry"]["mm_per_pixel"] == pytest.approx([0.5, 0.5], rel=0.005)
        assert camera["region"] == pytest.approx([40, 0, 320, HEIGHT], abs=1)

        teach(page, "<b>twill", 20)
        assert all(words in page.text("#learnt") for words in ("<b>twill", "texture", " mm (", "frames a second"))
        page.click("#setup-next")

        page.click("#trial-alarms .crop")
        page.click("#review-dismiss")
        page.until_text("#trial-facts", "1 dismissed")
        page.click("#trial-less")
        page.until(lambda: page.text("#trial-sensitivity") == "0.95" and "0 dismissed" in page.text("#trial-facts"))
        page.click("#trial-accept")

        at_step(page, "roll")
        start_roll(page, "R-1", "#guide-start")
        page.until_text("#roll-task", " m. End it")
        report = end_roll(page)
        assert page.text("#first-roll-grade") in ("PASS", "FAIL")
        assert "R-1" in report and "&lt;b&gt;twill" in report
        everything = "aim exposure motion region scale position teach trial roll"
        until_done(page, everything)

        children = psutil.Process(line.process.pid).children()
        line.process.kill()
        wait_until(lambda: all(map(is_gone, children)))
        page.get(run(line, CLOTH, "--fps", 10, port=port) + "#setup")
        at_step(page, "roll")
        until_done(page, everything)
        page.until_text("#condition-title", "RUNNING")
        assert page.text("#sensitivity") == "0.95"

        open_step(page, "exposure")
        replace_text(page, "#gain-value", "3\n")
        page.until_text("#unfit", "<b>twill was taught with another gain")
        page.until_text("#condition-title", "SET-UP")
        until_done(page, "aim exposure motion region scale position")
        page.click("#unfit-undo")
        page.until_text("#condition-title", "RUNNING")
        until_done(page, everything)
        assert page.all("#gain-value")[0].get_attribute("value") == "0"
        line.end(signal.SIGTERM)


def test_each_camera_has_its_steps_and_a_failed_teaching_says_why(page, tmp_path, viky):
    (config := tmp_path / "line.toml").write_text(f"""
        [cameras.left]
        source = "sim://?width=256&height=128&gain=0"
        fps = 10
        mm_per_pixel = 1
        [cameras.right]
        source = "genicam://0?PixelFormat=Mono8&AcquisitionFrameRate=1"
        producers = ['{viky}']
    """)
    with Line(tmp_path, listen=False) as line:
        page.get(run(line, "--config", config))
        for button in ("#aim-done", "#exposure-done", "#motion-done", "#region-whole"):
            page.click(button)
        page.type("[name=offset_across_mm]", "-250\n")
        at_step(page, "aim")
        page.until_text('#setup-view [aria-pressed="true"]', "right")
        until_done(page, "")
        page.click("#aim-done")
        page.until_text("#no-controls", "no exposure or gain")
        page.click("#exposure-done")
        page.type("[name=motion]", "Separate")
        page.click("#motion-done")
        page.click("#region-whole")
        page.type("#scale-across", "0.25\n")
        at_step(page, "teach")
        left, right = (camera["geometry"] for camera in line.tell("describe")["setup"].values())
        assert (left["offset_across_mm"], right["motion"], right["mm_per_pixel"]) == (-250, "parts", [0.25, 0.25])

        teach(page, "black", 10)
        assert "left: " in page.text("#teach-failure") and "black" in page.text("#teach-failure")
        assert page.text("#line-article") == "\N{EN DASH}"
