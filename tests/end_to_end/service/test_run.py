"""`run` on finite sources, its refusals, and the demo."""

import json
import os
import re
import socket

import cv2
import pytest
import zmq

from inspector.feed.client import FeedClient
from inspector.feed.journal import Journal
from inspector.service.service import Service
from inspector.settings.loading import check_table
from inspector_drivers.opening import open_source
from inspector_drivers.simulator import PartScene, PartSimulator
from tests.support.service import SMALL_CLOTH, account_for_frames, check_journal, select

UNLIKE = {"time", "since", "until", "id", "merged_into", "journal", "seq"}


def comparable(messages):
    kept = (message for message in messages if message["type"] in ("defect", "item", "gap"))
    return [{name: value for name, value in message.items() if name not in UNLIKE} for message in kept]


def offline(cli, *arguments, status=0):
    return comparable(map(json.loads, cli("inspect", *arguments, "--json", status=status).stdout.splitlines()))


def test_run_gives_the_events_of_inspect_and_its_recording_gives_them_again(line, cli, model):
    source, options = f"{SMALL_CLOTH}&defects=0.5&frames=60", ("-m", model, "--mm-per-pixel", 0.5)
    with zmq.Context() as context, context.socket(zmq.SUB) as plain:
        plain.subscribe(b"defect/cam0/")
        plain.connect(line.endpoint)
        events = line.start(source, *options, "--record").end()
        assert plain.poll(0)
        assert json.loads(plain.recv_multipart()[1])["id"] == select(events, "defect")[0].id

    live = comparable(event.model_dump(mode="json") for event in events)
    assert len(live) > 20
    assert live == offline(cli, source, *options) == offline(cli, line.state / "recordings" / "cam0", *options)
    check_journal(events)
    assert account_for_frames(line.messages) == 60
    assert [roll.state for roll in select(events, "roll", roll="roll-1")] == ["started", "ended", "graded"]
    assert "cam0: 60 frames" in line.output
    assert len(list(line.state.glob("samples/cam0/default/*.png"))) == 1
    with Journal(line.state) as journal:
        assert all(journal.crop(defect.id).startswith(b"\x89PNG") for defect in select(events, "defect"))


def test_a_damaged_image_is_a_gap_and_status_1_and_each_run_is_a_roll(line, model, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for frame in open_source(f"{SMALL_CLOTH}&defects=0&frames=3"):
        cv2.imwrite(str(folder / f"f{frame.number}.png"), frame.pixels)
    (folder / "f1.png").write_bytes(b"\x89PNG not really")

    [gap] = select(line.start(folder, "-m", model).end(status=1), "gap")
    assert (gap.first_frame, gap.count, gap.source) == (1, 1, str(folder / "f1.png"))
    assert [frame.verdict for frame in line.heard("frame")] == ["good", "uninspected", "good"]

    events = line.start(folder, "-m", model, "--frames", 1).end()
    assert select(events, "gap") == [gap]
    assert [roll.roll for roll in select(events, "roll", state="ended")] == ["roll-1", "roll-2"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere.mkv", "-m", "MODEL"], "nowhere.mkv"),
        (["sim://", "-m", "none.model"], "--model: none.model: no such file"),
        (["sim://", "-m", __file__], "test_run.py"),
        (["sim://?frames=3"], "give a model"),
        (["sim://", "-m", "MODEL", "--region", "600,0,100,100"], "does not lie inside the frame"),
        (["sim://", "-m", "MODEL", "--metrics", "TAKEN"], "the metrics cannot be served"),
    ],
)
def test_a_wrong_start_ends_in_one_clear_line(cli, model, tmp_path, arguments, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        arguments = [{"MODEL": model, "TAKEN": taken.getsockname()[1]}.get(word, word) for word in arguments]
        result = cli("run", *arguments, "--feed", "tcp://127.0.0.1:0", cwd=tmp_path, status=2)
    [complaint] = result.stderr.splitlines()
    assert cause in complaint


def test_a_service_that_is_stopped_while_it_starts_marks_its_end(model, tmp_path):
    table = {"state": tmp_path, "feed": {"endpoint": "tcp://127.0.0.1:0"}, "articles": {"cloth": {"model": model}}}
    with Service(check_table(table | {"cameras": {"cam0": {"source": SMALL_CLOTH}}}, None, {})) as service:
        service.stop()
        assert service.run()
        assert FeedClient(state=tmp_path).status().ended


def test_health_asks_no_other_feed_for_an_unused_state_folder(cli, tmp_path):
    assert "no service has used" in cli("health", "--state", tmp_path, status=1).stderr


def test_the_demo_shows_defects_and_leaves_nothing_behind(cli, tmp_path):
    result = cli("demo", cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert result.stdout.count("defect in frame") >= 5
    assert not list(tmp_path.iterdir())


def test_the_demo_of_parts_gives_each_label_a_verdict_and_boxes_each_defective_one(cli, tmp_path):
    lines = cli("demo", "--parts", cwd=tmp_path).stdout
    verdicts = {int(frame): verdict for frame, verdict in re.findall(r"part +(\d+): (\w+)", lines)}
    labels = PartSimulator(PartScene("label", frames=20, seed=1))
    defective = {frame for frame in range(20) if labels.truth(frame)}
    assert 0 < len(defective) < 20
    assert verdicts == {frame: "defective" if frame in defective else "good" for frame in range(20)}
    assert set(map(int, re.findall(r"defect in frame +(\d+)", lines))) == defective
