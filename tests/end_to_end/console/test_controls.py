"""The page's buttons, on one running line whose two cameras differ in sensitivity. `line.tell` is a second panel."""

import json
import signal
import time
from itertools import count

import httpx
import pytest
from selenium.webdriver import ActionChains, Keys

from inspector.console.serving import serve_console
from inspector.errors import InspectorError
from inspector.feed.journal import Journal
from tests.support.browser import start_roll
from tests.support.feed import wait_until
from tests.support.service import Line

SETTINGS = """
[cameras.left]
source = "sim://?seed=1&defects=1&height=128"
mm_per_pixel = 1
fps = 3

[cameras.right]
source = "sim://?seed=2&defects=0&height=128"
mm_per_pixel = 1
offset_across_mm = 640
fps = 3

[articles.twill]
model = '{model}'
sensitivity = 0.9
cameras.right.sensitivity = 0.7

[articles.poplin]
model = '{model}'
grading.limit = 20
"""
APART = "left 0.90 · right 0.70"
SIZES = [(1920, 1080), (1024, 768), (768, 1024), (800, 480)]
numbers = count(1)


@pytest.fixture(scope="module")
def line(browser, tmp_path_factory, cloth_model):
    with Line(tmp_path_factory.mktemp("line"), listen=False) as line:
        line.configure(SETTINGS.format(model=cloth_model))
        wait_until(lambda: line.client.status().healthy)
        yield line


@pytest.fixture(scope="module")
def url(line):
    with serve_console(line.endpoint, line.state, port=0) as url:
        yield url


@pytest.fixture
def roll(page, line, url):
    """A new roll of twill, as the page shows it."""
    name = f"R-{next(numbers)}"
    line.tell("resume")
    line.tell("article", article="twill")
    line.tell("start-roll", roll=name)
    page.get(url)
    page.until(lambda: page.text("#line-roll") == name and page.usable("#pause"))
    return name


def summary(url):
    key = httpx.get(f"{url}api/state").json()["roll"]
    return httpx.get(f"{url}api/rolls/{key}").json()["summary"]


def test_each_camera_keeps_its_own_sensitivity_and_no_quick_tap_is_lost(page, line, roll):
    page.until_text("#sensitivity", APART)
    page.click("#sensitivity-down")
    page.until_text("#sensitivity", "left 0.85 · right 0.65")
    page.execute_script("for (const _ of [1, 2, 3]) document.getElementById('sensitivity-up').click()")
    page.until_text("#sensitivity", "left 1.00 · right 0.80")
    with pytest.raises(InspectorError, match="must stay above 0"):
        line.tell("step-sensitivity", by=-0.8)
    assert line.tell("describe")["sensitivities"] == {"left": 1.0, "right": 0.8}


def test_a_dialog_cannot_undo_what_another_panel_did(page, line, roll):
    page.click("#end-roll")
    line.tell("start-roll", roll="other")
    page.until_text("#line-roll", "other")
    page.click("#end-submit")
    page.until_text("#end-dialog .error", "the roll is 'other'")
    page.click("#end-dialog [data-close]")

    page.click("#end-roll")
    line.tell("end-roll")
    line.tell("start-roll", roll="other")
    page.click("#end-submit")
    page.until_text("#end-dialog .error", "another pass of 'other'")
    page.click("#end-dialog [data-close]")

    page.click("#start-roll")
    line.tell("article", article="poplin")
    page.until_text("#line-article", "poplin")
    page.click("#start-submit")
    page.until_text("#start-dialog .error", "the article is 'poplin'")
    assert [line.tell("describe")[name] for name in ("roll", "article")] == ["other", "poplin"]


def test_a_change_of_article_in_an_open_roll_is_asked_about_shown_and_reported(page, line, url, roll):
    page.click("#change-article")
    assert f"Roll {roll} is open" in page.text("#article-warning")
    page.type("#article", Keys.DOWN)
    assert line.tell("describe")["article"] == "twill"
    page.click("#article-submit")
    page.until_text("#grade-reason", "Limit of twill: 40 per 100 yd²")
    page.until_text("#notices", "changed to 'poplin'")
    key = httpx.get(f"{url}api/state").json()["roll"]
    for ending in ("html", "csv", "json"):
        assert "the whole roll is graded by the rules of" in httpx.get(f"{url}api/rolls/{key}/report.{ending}").text


def test_a_pause_takes_two_deliberate_taps_holds_the_grade_and_ends_without_an_alarm(page, line, url, roll):
    wait_until(lambda: summary(url)["grade"]["points"])
    ActionChains(page).double_click(page.usable("#pause")).perform()
    assert page.usable("#pause-submit") and not line.tell("describe")["paused"]
    page.click("#pause-submit")
    wait_until(lambda: summary(url)["gaps"] >= 2)
    lengths, until = [], time.monotonic() + 2
    while time.monotonic() < until:
        lengths.append(summary(url)["grade"]["graded_length_mm"])
        time.sleep(0.1)
    assert max(lengths) - min(lengths) <= 128  # the cameras' frames are out of step by up to one

    page.until_text("#pause", "Resume")
    page.click("#pause")
    seen = []
    wait_until(lambda: seen.append(httpx.get(f"{url}api/state").json()["condition"]) or seen[-1]["tone"] == "good")
    assert "fault" not in {condition["tone"] for condition in seen}


def test_resume_asks_before_it_gives_up_another_panels_teaching(page, line, roll):
    line.tell("teach", article="satin", frames=1000)
    page.until_text("#pause", "Resume")
    page.click("#pause")
    assert page.text("#give-up-question") == "Give up teaching satin?" and line.tell("describe")["teaching"]
    page.click("#give-up-submit")
    page.until_text("#pause", "Pause")


def test_a_name_that_was_typed_for_teaching_outlasts_another_panels_change(page, line, url, roll):
    page.get(f"{url}#setup/teach")
    page.until_text("#teach-replaces", "twill")
    page.type("#teach-name", "-2")
    line.tell("article", article="poplin")
    page.until_text("#learnt", "poplin")
    assert page.all("#teach-name")[0].get_attribute("value") == "twill-2"


def test_the_set_up_stops_saying_that_a_roll_is_open_once_it_has_ended(page, line, url, roll):
    page.get(f"{url}#setup/scale")
    page.click("#scale-measure")
    page.until_text("#guide-error", "is open")
    line.tell("end-roll")
    page.until(lambda: not page.text("#guide-error"))


def test_a_console_without_the_key_shows_the_true_state_and_no_buttons(page, line, roll, tmp_path):
    line.tell("pause")
    with serve_console(line.endpoint, tmp_path, port=0) as url:
        page.get(url)
        page.until_text("#watching", "can only watch")
        assert (page.text("#sensitivity"), page.text("#condition-title")) == (APART, "PAUSED")
        assert not any(button.is_displayed() for button in page.all("footer button"))


def test_reviews_keep_what_was_typed_and_cards_keep_their_places(page, line, roll):
    def cards():
        return page.execute_script("return [...document.querySelectorAll('.crop')].map((card) => card.dataset.id)")

    def cards_that_stay_while_others_come():
        before = cards()
        after = page.until(lambda: (now := cards()) != before and now)
        return [(before.index(id), after.index(id)) for id in before if id in after]

    assert all(old == new for old, new in page.until(cards_that_stay_while_others_come))

    line.tell("end-roll")
    page.until_text("#last-roll", roll)
    page.click("#last-roll")
    page.until_text("#roll-name", roll)
    id = page.until(cards)[0]
    card = f'.crop[data-id="{id}"]'
    page.click(card)
    with Journal(line.state) as journal:
        score = journal.defect(id).score
    assert f"{0.9 * score:.1f} \N{MULTIPLICATION SIGN} the threshold, at sensitivity 0.90" in page.text("#review-facts")
    page.type("#review-label", "knot")
    page.click("#review-confirm")
    page.until_text(f"{card}.confirmed", "knot")

    line.tell("review", id=id, decision="dismissed")
    page.click(f"{card}.dismissed")
    page.type("#review-label", "lint")
    page.click("#review-relabel")
    page.until_text(f"{card}.dismissed", "lint")


def test_an_ended_rolls_grade_stays_in_sight_and_its_id_is_reused_only_on_purpose(page, line, roll):
    page.until_text("#grade-reason", "in all")
    start_roll(page, "next")
    page.until(lambda: page.text("#last-roll b") == roll and "per 100 yd²" in page.text("#last-roll"))

    page.click("#start-roll")
    page.type("#start-id", f"{roll}\n")
    page.until_text("#start-dialog .error", "Press Start again for its pass 2")
    assert line.tell("describe")["roll"] == "next"
    page.click("#start-submit")
    page.click('a[href="#rolls"]')
    page.until_text("#rolls", f"{roll} (pass 2)")


def test_a_rolls_id_is_shown_whole_at_every_size(page, line, roll):
    line.tell("start-roll", roll="R-2027-0001")
    page.until_text("#line-roll", "R-2027-0001")
    for size in SIZES:
        page.resize(*size)
        assert page.execute_script(
            "return arguments[0].scrollWidth <= arguments[0].clientWidth", *page.all("#line-roll")
        )


def test_a_slow_tap_opens_a_running_roll_from_the_list(page, url, roll):
    page.click("a[href='#rolls']")
    page.until_text("#rolls a", roll)
    at = page.execute_script("return document.querySelector('#rolls a').getBoundingClientRect()")
    press = {"x": at["x"] + 5, "y": at["y"] + at["height"] / 2, "button": "left", "clickCount": 1}
    page.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mousePressed", **press})
    before = summary(url)["length_mm"]
    wait_until(lambda: summary(url)["length_mm"] != before)
    page.execute_async_script("import('./js/rolls.js').then((rolls) => rolls.updateRolls()).finally(arguments[0])")
    page.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseReleased", **press})
    page.until_text("#roll-name", roll)


def test_the_buttons_are_in_sight_and_large_enough_at_every_size(page, roll):
    page.until_text("#sensitivity", APART)
    for width, height in SIZES:
        page.resize(width, height)
        for button in ("#start-roll", "#pause", "#sensitivity-up"):
            box = page.box(button)
            assert box["top"] >= 0 and box["bottom"] <= height and box["right"] <= width
        for button in ("#pause", "#map-in", "#map-back", "#crops-older"):
            assert min(page.box(button)["width"], page.box(button)["height"]) >= 44
        assert page.execute_script("return document.documentElement.scrollWidth") <= width


def test_once_the_service_has_stopped_the_page_and_the_report_agree(page, line, url, roll, cli, tmp_path):
    """It stops the line, so it comes last."""
    page.until(lambda: page.all(".crop") and "in all" in page.text("#grade-reason"))
    line.end(signal.SIGINT)
    cli("report", "--state", line.state, "-o", tmp_path / "roll.json")
    reported = json.loads((tmp_path / "roll.json").read_text())["rolls"][0]["summary"]
    assert reported["length_mm"] > 0
    wait_until(lambda: summary(url) == reported)
    page.until_text("#length b", f"{reported['length_mm'] / 1000:.1f}")
    page.click(".crop")
    assert page.usable("#review-confirm") and not page.text("#review-obstacle")
