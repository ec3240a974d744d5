"""The operator's page in Chromium, with the installed console and service behind it."""

import io
import re
import signal
import zipfile

import httpx
import pytest

from tests.support.browser import console_process, start_roll
from tests.support.feed import free_port
from tests.support.rolls import AWKWARD
from tests.support.service import Line

SETTINGS = """
[cameras.top]
source = "sim://?seed=1&defects=0.5"
mm_per_pixel = 1
fps = 4

[articles.twill]
model = '{model}'

[articles.poplin]
model = '{model}'
sensitivity = 0.9
"""


@pytest.fixture
def line(tmp_path):
    with Line(tmp_path, listen=False) as line:
        yield line


def points(page):
    return int(re.search(r"(\d+) points? in all", page.text("#grade-reason"))[1])


def test_a_shift_at_the_line(page, line, cloth_model):
    settings = SETTINGS.format(model=cloth_model)
    with console_process(line.endpoint, "--state", line.state, "--port", 0) as (_, url):
        page.get(url)
        page.until_text("#condition-title", "NO SERVICE")
        line.configure(settings)
        page.until(lambda: not page.text("#banner") and page.text("#line-article") == "twill")

        # Defects arrive, with their pictures.
        start_roll(page, AWKWARD)
        page.until(lambda: len(page.all(".crop")) >= 3 and page.text("#live-verdict"))
        page.until(lambda: page.all(".crop img")[0].get_property("naturalWidth"))

        # The page says that the service is dead, and goes on with the same roll once it is back.
        line.end(signal.SIGKILL, -signal.SIGKILL)
        page.until_text("#banner", "No word from the inspection service")
        assert not page.usable("#start-roll")
        before = int(page.text("#defects b"))
        line.configure(settings)
        page.until(lambda: not page.text("#banner") and int(page.text("#defects b")) > before)
        page.until_text("#notices", "Gap")
        page.until_text("#uninspected small", "un")  # of unknown length, or unmeasured
        assert float(page.text("#uninspected b").lstrip(">")) > 0
        assert page.text("#line-roll") == AWKWARD

        # The article and the sensitivity change.
        page.click("#change-article")
        page.type("#article", "poplin")
        page.click("#article-submit")
        page.until(lambda: (page.text("#line-article"), page.text("#sensitivity")) == ("poplin", "0.90"))
        page.click("#sensitivity-up")
        page.until_text("#sensitivity", "0.95")
        assert line.tell("describe")["sensitivity"] == 0.95

        # An ended roll stands still, so only the dismissal can change its grade.
        page.click("#end-roll")
        page.click("#end-submit")
        page.until_text("#line-roll", "\N{EN DASH}")
        page.click('a[href="#rolls"]')
        page.until(lambda: AWKWARD in page.text("#rolls"))
        page.until(lambda: page.find_element("link text", AWKWARD).click() is None)
        page.until(lambda: page.text("#roll-name") == AWKWARD and page.text("#map-roll") == f"{AWKWARD}, ended")
        assert page.text("#grade-result") in ("INCOMPLETE", "FAIL")
        points_before, figure_before = points(page), float(page.text("#grade-figure"))
        page.click(".crop")
        page.click("#review-dismiss")
        page.until(lambda: page.all(".crop.dismissed"))
        assert points(page) < points_before and float(page.text("#grade-figure")) < figure_before

        page.click("#map-in")
        page.until_text("#crops-title", "IN VIEW")
        page.click("#map-whole")
        page.until_text("#crops-title", "LATEST")
        page.click(".crop:not(.dismissed)")
        page.type("#review-label", AWKWARD)
        page.click("#review-relabel")
        page.until_text("#roll-facts", AWKWARD)
        assert len(page.all("script")) == 1
        with zipfile.ZipFile(io.BytesIO(httpx.get(f"{url}api/reviewed.zip").content)) as archive:
            folders = {name.rpartition("/")[0] for name in archive.namelist()}
            # The two reviewed defects may be of one article or of two, which are kept apart.
            kinds = {re.sub("^(twill|poplin)/top/", "", folder) for folder in folders}
            assert kinds == {"good", "classes/=1+1_script_", "dismissed", "defects"}

        page.get(page.all("#roll-reports a")[0].get_property("href"))
        assert (page.text("h1"), page.all("script")) == (AWKWARD, [])
        assert page.all("figure img")[0].get_property("naturalWidth")


def test_setting_up_with_no_model_behind_a_token_and_losing_the_console(page, line):
    line.start("sim://?width=640&margin=70&defects=0", "--fps", 4)
    arguments = (line.endpoint, "--state", line.state, "--port", free_port(), "--token", "a-long-token")
    with console_process(*arguments) as (_, url):
        page.get(url)
        page.type("input[name=token]", "a-wrong-token\n")
        page.until_text(".error", "not the token")
        assert "a-wrong-token" not in page.current_url
        page.type("input[name=token]", "a-long-token \n")
        page.click('a[href="#setup"]')
        page.until_text("#condition-title", "SET-UP")
        page.until_text("#edges small", "Edges at")
        assert int(page.text("#edges b")) == pytest.approx(500, abs=30)
        assert int(page.text("#focus b")) > 90
        page.click('#steps [href="#setup/exposure"]')
        page.until_text("#saturation b", "0.0")
    page.until_text("#banner", "lost its connection to the console")
    with console_process(*arguments):
        page.until(lambda: page.text("#condition-title") == "SET-UP" and not page.text("#banner"))


# For each fifth of the picture's width: the share of its pixels that have a colour. The cloth itself is grey.
COLOURED = """
const canvas = document.querySelector("#live-picture canvas");
const { data, width } = canvas.getContext("2d").getImageData(0, canvas.height / 2 - 10, canvas.width, 20);
const drawn = [...Array(width).keys()].filter((x) => data[4 * x + 3]);
const shares = [0, 0, 0, 0, 0];
for (let y = 0; y < 20; y++)
  drawn.forEach((x, n) => {
    const at = 4 * (y * width + x);
    if (Math.abs(data[at] - data[at + 2]) > 20) shares[Math.floor((5 * n) / drawn.length)] += 5 / 20 / drawn.length;
  });
return shares;
"""


def test_the_live_picture_hatches_what_was_left_out(page, line, cloth_model):
    line.start("sim://?defects=0", "-m", cloth_model, "--region", "200,0,440,480", "--fps", 4)
    with console_process(line.endpoint, "--state", line.state, "--port", free_port()) as (_, url):
        page.get(url)
        page.until(lambda: page.text("#live-verdict").lower() == "good")
        shares = page.execute_script(COLOURED)
    assert shares[0] > 0.05
    assert shares[2:] == [0, 0, 0]
