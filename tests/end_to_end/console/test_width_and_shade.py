"""The charts of width and shade, from a state folder whose service has stopped."""

import httpx
import pytest

from inspector.console.serving import serve_console
from inspector.feed.messages import Limits, Reading, Shade
from inspector.feed.server import FeedServer
from inspector.feed.settings import FeedSettings
from tests.support.feed import free_endpoint, wait_until
from tests.support.rolls import ended, started

LIMITS = Limits(nominal_width_mm=1500, width_mm=(1495, 1510), shade=2, side_to_centre=1.5, failing=("width",))
# The heights at which a canvas has a CSS colour, as shares from its top.
HEIGHTS = """
const [canvas, wanted] = [document.querySelector(arguments[0]), arguments[1]];
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
const heights = new Set();
for (let at = 0; at < data.length; at += 4) {
  const matches = wanted.every((value, channel) => Math.abs(data[at + channel] - value) < 20);
  if (matches) heights.add(Math.floor(at / 4 / canvas.width) / canvas.height);
}
return [...heights];
"""
LEFT_BLUE = (0x58, 0xB0, 0xFF)


def reading(metre):
    """From 30 m on, the web is too narrow and its left side darker."""
    even, is_off = Shade(dl=0, da=0, db=0), metre >= 30
    return Reading(
        roll="R",
        frame=metre,
        last_frame=metre,
        along_mm=1000 * metre,
        length_mm=1000,
        width_mm=1490 if is_off else 1502,
        left=Shade(dl=-3, da=0, db=4) if is_off else Shade(dl=1, da=0, db=0),
        middle=even,
        right=even,
        limits=LIMITS,
        outside=("width", "shade") if is_off else (),
    )


@pytest.fixture(scope="module")
def url(browser, tmp_path_factory):
    state = tmp_path_factory.mktemp("state")
    with FeedServer(state, FeedSettings(endpoint=free_endpoint())) as feed:
        feed.submit(
            [started("R"), *map(reading, range(40)), ended(40_000, roll="R"), started("Old"), ended(roll="Old")]
        )
        feed.flush()
    with serve_console(None, state, port=0) as url:
        wait_until(lambda: httpx.get(f"{url}api/rolls").json()["complete"])
        yield url


def test_the_charts_show_the_roll_and_follow_the_maps_zoom(page, url):
    page.get(f"{url}#roll/1")
    page.until_text("#chart-width", "1,490 to 1,502")
    assert "-3.0 to 1.0" in page.text("#chart-lightness") and "up to 5.0" in page.text("#chart-colour")
    assert page.text("#grade-result").lower() == "fail" and "width on 10.0 m" in page.text("#grade-reason")

    def fall_of_left_side():
        heights = page.execute_script(HEIGHTS, "#chart-lightness canvas", LEFT_BLUE)
        return max(heights) - min(heights) if heights else None

    assert fall_of_left_side() > 0.3
    page.click("#map-in")  # on 15 to 25 m
    page.until(lambda: (fall := fall_of_left_side()) is not None and fall < 0.1)


@pytest.mark.parametrize("size", [(1920, 1080), (1024, 768), (768, 1024), (800, 480)])
def test_the_charts_fit_the_screen(page, url, size):
    page.resize(*size)
    page.get(f"{url}#roll/1")
    page.until(lambda: page.all("#chart-colour"))
    for name in ("width", "lightness", "colour"):
        chart = page.box(f"#chart-{name} canvas")
        assert chart["right"] <= size[0] and chart["width"] > 180 and chart["height"] > 90


def test_a_roll_without_readings_has_no_charts(page, url):
    page.get(f"{url}#roll/43")
    page.until_text("#roll-name", "Old")
    assert not page.all("#charts canvas")


def test_the_report_draws_them_too(page, url):
    page.get(f"{url}api/rolls/1/report.html")
    assert "Least 1,490.0, mean 1,499.0, greatest 1,502.0" in page.text(".charts")
    line, limits = page.box(".charts .line.width"), [limit.rect["y"] for limit in page.all(".charts figure .limit")[:2]]
    assert min(limits) < line["top"] + page.execute_script("return scrollY") < max(limits) < line["bottom"]
