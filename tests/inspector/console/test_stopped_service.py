"""The console, while other commands change the journal of a stopped service."""

import httpx

from inspector.console import watch
from inspector.console.serving import serve_console
from inspector.feed.commands import ReviewDefect
from inspector.feed.server import FeedServer
from inspector.feed.settings import FeedSettings
from inspector.reviews.deciding import review_without_service
from inspector.service.backup import back_up, restore
from tests.support.feed import free_endpoint, wait_until
from tests.support.rolls import defect, ended, started


def test_the_rolls_follow_a_restore_and_a_review(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "SILENCE_SECONDS", 0.1)
    state, backup = tmp_path / "state", tmp_path / "backup"
    with FeedServer(state, FeedSettings(endpoint=free_endpoint())) as feed:
        for roll in ("R1", "R2"):
            feed.submit([started(roll), defect(f"in {roll}", 100, roll=roll), ended(roll=roll)])
            assert feed.flush(60)
            if roll == "R1":
                back_up(state, backup)

    def until_listed(**defects):
        def listed():
            rolls = httpx.get(f"{url}api/rolls").json()["rolls"]
            return {roll["summary"]["roll"]: roll["summary"]["defects"] for roll in rolls}

        wait_until(lambda: listed() == defects)

    with serve_console(None, state, port=0) as url:
        until_listed(R1=1, R2=1)
        restore(backup, state)
        until_listed(R1=1)
        review_without_service(state, ReviewDefect(id="in R1", decision="dismissed"))
        until_listed(R1=0)
