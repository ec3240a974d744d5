"""The page and its reports, from a state folder whose service has stopped."""

import base64
import io
import shutil
import subprocess
import zipfile
from datetime import timedelta
from itertools import combinations

import cv2
import httpx
import numpy as np
import pytest

from inspector.console.serving import serve_console
from inspector.feed.server import FeedServer
from inspector.feed.settings import FeedSettings
from tests.support.feed import free_endpoint, wait_until
from tests.support.rolls import NOON, batch_of_parts, defect, ended, gap, review, started

ROLL = "R-7"


@pytest.fixture(scope="module")
def url(browser, tmp_path_factory):
    """R-7 has 50 defects, close together, and 53 s of downtime. Its id is part of 101 newer ones."""
    state = tmp_path_factory.mktemp("state")
    events = [started(ROLL, article="Denim 14 oz, indigo")]
    events += [defect(n, 200 * n, across=500 + 40 * (n % 3), roll=ROLL) for n in range(50)]
    events += [gap(20_000, count=None, until=NOON + timedelta(seconds=53), roll=ROLL)]
    events += [review(0, roll=ROLL), ended(40_000, roll=ROLL)]
    for name in (f"{ROLL}{n:03}" for n in range(101)):
        events += [started(name, grading={"unit": "metres"}), ended(roll=name)]
    events += batch_of_parts("Batch 9")
    png = cv2.imencode(".png", np.full((32, 32), 128, np.uint8))[1].tobytes()
    with FeedServer(state, FeedSettings(endpoint=free_endpoint())) as feed:
        feed.submit(events, crops={str(n): png for n in range(50)})
        feed.flush()
    with serve_console(None, state, port=0) as url:
        wait_until(lambda: (listed := httpx.get(f"{url}api/rolls").json())["complete"] and listed["more"])
        yield url


def test_a_roll_opens_with_its_pictures_export_and_downtime(page, url):
    page.get(f"{url}#roll/1")
    page.until(lambda: page.text("#roll-name") == ROLL and page.all(".crop img")[0].get_property("naturalWidth"))
    assert page.text("#uninspected p").split() == ["53", "s"]
    assert page.text("#grade-reason").startswith("Limit: 40 per 100 yd² · 44 points in all")
    with zipfile.ZipFile(io.BytesIO(httpx.get(f"{url}api/reviewed.zip").content)) as archive:
        assert "Denim 14 oz, indigo/cam0/good/0.png" in archive.namelist()


def test_a_date_names_the_panels_zone(page, url):
    page.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    try:
        page.get(f"{url}#roll/1")
        page.until_text("#roll-name", ROLL)
        assert "2026-03-02 17:30:00 UTC+5:30" in page.text("#roll-facts")
    finally:
        page.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})


def test_parts_show_counts_and_yield(page, url):
    page.get(f"{url}#rolls")
    page.type("#rolls-search", "Batch")
    page.until(lambda: page.text("#rolls-length").lower() == "parts")
    assert "10 parts" in page.text("#rolls tr") and "60% yield" in page.text("#rolls tr").lower()
    page.click("#rolls a")
    page.until_text("#grade-figure", "60%")
    assert page.text("#grade-reason") == "6 good · 2 defective"
    assert page.text("#length p") == "10" and page.text("#uninspected p").split() == ["2", "parts"]
    assert "points" not in page.text("body").lower()


def test_a_command_is_refused_without_the_wait_for_a_slow_one(url):
    assert httpx.post(f"{url}api/command", json={"action": "pause"}, timeout=20).status_code == 503


def test_a_defect_is_reviewed_without_the_service(page, url):
    page.get(f"{url}#roll/1")
    page.click(".crop")
    page.click("#review-confirm")
    page.until(lambda: page.all(".crop.confirmed"))


def test_search_finds_a_pasted_id_among_newer_ones_and_the_list_fits_a_tablet(page, url):
    page.resize(768, 1024)
    page.get(f"{url}#rolls")
    page.type("#rolls-search", " r-7\N{NO-BREAK SPACE}")
    page.until(lambda: page.text("#rolls a") == ROLL)
    assert "per 100 yd²" in page.text("#rolls tr") and "per 100 m²" in page.text("#rolls tr:nth-child(2)")
    assert page.box("#rolls tr")["height"] < 60
    assert page.box("#rolls tr")["right"] <= page.box("#rolls-view .scroll")["right"] <= 768


def test_no_number_on_the_reports_map_covers_another(page, url):
    page.get(f"{url}api/rolls/1/report.html")
    assert "53.0 s" in page.text(".figures")
    boxes = page.execute_script("return [...document.querySelectorAll('.map .number')].map((text) => text.getBBox())")
    assert len(boxes) > 10
    for a, b in combinations(boxes, 2):
        assert abs(a["y"] - b["y"]) >= 11 or a["x"] + a["width"] <= b["x"] or b["x"] + b["width"] <= a["x"]


def test_a_reports_tables_fit_a_tablet_and_an_a4_sheet(page, url):
    page.resize(768, 1024)
    page.get(f"{url}api/rolls/1/report.html")
    page.execute_script("document.querySelector('td.review').textContent = 'marked, relabelled, logged only'")
    assert page.execute_script("return document.documentElement.scrollWidth") <= 768
    page.execute_script("document.querySelector('article').style = 'width: 182mm; padding: 0'")
    assert all(table.rect["width"] <= 688 for table in page.all("table"))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler-utils is not installed")
def test_every_printed_sheet_names_the_roll(page, url):
    page.get(f"{url}api/rolls/1/report.html")
    pdf = base64.b64decode(page.print_page())
    sheets = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.split(b"\f")[
        :-1
    ]
    assert len(sheets) > 2 and all(ROLL.encode() in sheet for sheet in sheets)
