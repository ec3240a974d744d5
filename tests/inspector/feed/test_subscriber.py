import json
import subprocess
import sys

import pytest

from inspector.errors import InspectorError
from inspector.feed import subscriber as module
from inspector.feed.bookmark import BookmarkFile
from inspector.feed.client import FeedClient, NoAnswerError
from inspector.feed.journal import Entry, JournalWriter
from inspector.feed.messages import Event, FrameMessage
from inspector.feed.settings import JournalLimits
from inspector.feed.subscriber import Subscriber
from tests.support.feed import PATIENCE, defect, free_endpoint, receive_events, wait_until
from tests.support.feed_processes import serving


def ids(subscriber, count):
    return [getattr(each.message, "id", each.message.type) for each in receive_events(subscriber, count)]


def await_status(subscriber):
    while subscriber.receive(PATIENCE).message.type != "status":
        pass


def test_importing_it_loads_no_numerics():
    code = "import sys, inspector.feed.subscriber; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"cv2", "numba", "numpy", "sklearn"} & set(loaded)


def test_a_late_subscriber_gets_the_bytes_that_a_live_one_got(tmp_path):
    with serving(tmp_path) as feed, Subscriber(feed.endpoint) as live:
        await_status(live)
        feed.submit(map(defect, range(2500)))
        first = receive_events(live, 2500)
        with Subscriber(feed.endpoint, from_start=True) as late:
            second = receive_events(late, 2500)
            assert late.caught_up
    assert [each.json for each in first] == [each.json for each in second]
    assert [each.message.seq for each in first] == list(range(1, 2501))
    assert not first[0].late and all(each.late for each in second)


def test_a_lost_last_event_is_healed(tmp_path):
    with serving(tmp_path) as feed, Subscriber(feed.endpoint) as subscriber:
        await_status(subscriber)
        [(feed.last_seq, _)] = feed.journal.append([Entry.of(defect("never published"))])
        assert ids(subscriber, 1) == ["never published"]


def test_it_waits_for_the_service_outlives_restarts_and_notices_a_new_journal(tmp_path):
    endpoint = free_endpoint()
    with Subscriber(endpoint) as subscriber:
        for folder, id, expected in [("a", "1", ["1"]), ("a", "2", ["2"]), ("b", "3", ["new_journal", "3"])]:
            with serving(tmp_path / folder, endpoint) as feed:
                feed.submit([defect(id)])
                assert ids(subscriber, len(expected)) == expected


def test_it_follows_a_state_folder_from_port_to_port(tmp_path):
    with serving(tmp_path):
        pass
    with Subscriber(state=tmp_path) as subscriber, serving(tmp_path) as feed:
        feed.submit([defect("a")])
        assert ids(subscriber, 1) == ["a"]


def test_it_resumes_after_the_last_event_that_was_dealt_with(tmp_path):
    with serving(tmp_path) as feed:
        feed.submit(map(defect, "abcde"))
        options = {"from_start": True, "position": tmp_path / "place"}
        with Subscriber(feed.endpoint, **options) as subscriber:
            assert ids(subscriber, 2) == ["a", "b"]
        with pytest.raises(ZeroDivisionError), Subscriber(feed.endpoint, **options) as subscriber:
            assert ids(subscriber, 2) == ["c", "d"]
            raise ZeroDivisionError
        with Subscriber(feed.endpoint, **options) as subscriber:
            assert ids(subscriber, 2) == ["d", "e"]


@pytest.mark.parametrize("content", ["my notes", "[1]", '{"version": 2}', '{"version": 1, "journal": "j", "seq": -1}'])
def test_another_file_is_not_taken_for_a_position(tmp_path, content):
    (tmp_path / "place").write_text(content)
    with pytest.raises(InspectorError, match=r"no saved position|newer format"):
        BookmarkFile(tmp_path / "place")
    assert (tmp_path / "place").read_text() == content


def test_it_is_told_what_has_expired(tmp_path):
    with JournalWriter(tmp_path, JournalLimits(events_mb=0.002)) as journal:
        journal.append([Entry.of(defect(n)) for n in range(20)])
        journal.expire()
    with serving(tmp_path) as feed, Subscriber(feed.endpoint, from_start=True) as subscriber:
        expired, oldest = (each.message for each in receive_events(subscriber, 2))
    assert (expired.type, expired.first_seq) == ("expired", 1)
    assert 10 < oldest.seq == expired.last_seq + 1


class Hologram(Event):
    type: str = "hologram"
    depth: int = 3


@pytest.mark.parametrize("frames", [True, False])
def test_unknown_types_and_rubbish_leave_no_hole(tmp_path, frames):
    with serving(tmp_path) as feed, Subscriber(feed.endpoint, frames=frames) as subscriber:
        await_status(subscriber)
        feed.publish_encoded(b"defect/cam0/", b"\xff not json")
        feed.publish(FrameMessage(frame=0, source="a.png", verdict="good"))
        feed.submit([Hologram(), defect("a")])
        types = []
        while "defect" not in types:
            types.append(subscriber.receive(PATIENCE).message.type)
        assert set(types) - {"status"} == ({"frame", "defect"} if frames else {"defect"})
        with Subscriber(feed.endpoint, from_start=True, unknown=True) as curious:
            assert json.loads(receive_events(curious, 1)[0].json)["depth"] == 3


def test_until_end_stops_only_when_all_has_arrived(tmp_path):
    with serving(tmp_path) as feed:
        feed.submit(map(defect, range(3000)))
        feed.end(0)
        with Subscriber(feed.endpoint, from_start=True, until_end=True) as subscriber:
            assert sum(each.message.type == "defect" for each in subscriber) == 3000


def test_until_end_says_what_it_could_not_fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_GIVE_UP_SECONDS", 0.3)
    with serving(tmp_path) as feed:
        feed.submit(map(defect, range(3000)))
        feed.end(0)
        subscriber = Subscriber(feed.endpoint, from_start=True, until_end=True)
        wait_until(lambda: subscriber.receive(0) and subscriber.healing)
    with pytest.raises(InspectorError, match=r"ended before events \d+ to 3000"), subscriber:
        list(subscriber)


def test_clients_of_an_unused_state_folder_wait_for_its_own_feed(tmp_path):
    with pytest.raises(NoAnswerError, match="no service has used the state folder"):
        FeedClient(state=tmp_path / "own").status()
    with Subscriber(state=tmp_path / "own") as subscriber:
        assert (subscriber.receive(0.1), subscriber.endpoint) == (None, str(tmp_path / "own"))
        with serving(tmp_path / "own") as feed:
            feed.submit([defect("before it looked again")])
            feed.flush()
            assert ids(subscriber, 1) == ["before it looked again"]
