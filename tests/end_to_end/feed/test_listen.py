import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import zmq

from inspector.feed.journal import Journal
from inspector.feed.messages import Status
from inspector.service.backup import back_up
from tests.support.feed import PATIENCE, defect, free_endpoint, gap, wait_until
from tests.support.feed_processes import Background, serving

DOCS = Path(__file__).parents[3] / "docs"
NODE_MODULES = Path(sys.prefix, "node", "node_modules")


def test_a_very_short_run_reaches_listen_and_a_plain_socket(command, cli, cloth_model, tmp_path):
    endpoint = free_endpoint()
    with (
        zmq.Context() as context,
        context.socket(zmq.SUB) as plain,
        Background(tmp_path, command, "listen", endpoint, "--from-start", "--until-end", "--json") as listen,
        Background(tmp_path, command, "listen", endpoint, "--from-start", "--until-end") as readable,
    ):
        plain.subscribe("")
        plain.connect(endpoint)
        cli("run", "sim://", "--frames", 12, "-m", cloth_model, "--feed", endpoint, "--state", tmp_path / "state")
        heard = [plain.recv_multipart() for _ in iter(lambda: plain.poll(0), 0)]
        lines, text = listen.end(), readable.end()
    with Journal(tmp_path / "state") as journal:
        events = journal.page()[1].decode().splitlines()
    assert any('"type":"defect"' in event for event in events)
    assert [line for line in lines if '"seq"' in line] == events
    assert [body.decode() for _, body in heard if b'"seq"' in body] == events
    assert [json.loads(body)["frame"] for topic, body in heard if topic == b"frame/cam0/"] == list(range(12))
    assert len(text) == len(events)
    assert any("roll-1 graded: ungraded" in line for line in text)
    validator = jsonschema.Draft202012Validator(json.loads((DOCS / "feed.schema.json").read_text()))
    for _, body in heard:
        validator.validate(json.loads(body))


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_listen_resumes_and_ends_quietly(command, tmp_path):
    with serving(tmp_path) as feed:
        arguments = [command, "listen", feed.endpoint, "--from-start", "--json", "--events-only", "--position", "place"]
        for id in "ab":
            feed.submit([defect(id)])
            with Background(tmp_path, *arguments) as listen:
                wait_until(lambda: f'"seq": {feed.last_seq}' in read(tmp_path / "place") and listen.lines)
                assert [json.loads(line)["id"] for line in listen.end(signal.SIGINT)] == [id]
                assert listen.log == ""
        with subprocess.Popen(arguments[:5], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as piped:
            piped.stdout.readline()
            piped.stdout.close()
            feed.submit([defect("c")])  # a closed pipe shows only at the next write
            assert (piped.wait(PATIENCE), piped.stderr.read()) == (0, b"")


def test_listen_waits_for_a_state_folder_to_name_its_feed(command, tmp_path):
    with Background(tmp_path, command, "listen", "--state", "state", "--from-start") as listen:
        listen.expect("waiting for a service at state")
        with serving(tmp_path / "state") as feed:
            feed.submit([defect("first")])
            listen.expect("first")


def read(path):
    return path.read_text() if path.exists() else ""


def test_keys_open_an_encrypted_feed(cli, tmp_path, monkeypatch):
    monkeypatch.delattr("asyncio.new_event_loop")  # on Windows it gives a loop that cannot watch ZeroMQ's sockets
    cli("keys", "office", cwd=tmp_path)
    assert "exists already" in cli("keys", "office", cwd=tmp_path, status=2).stderr
    with serving(tmp_path / "state", allowed_clients=[tmp_path / "office.public"]) as feed:
        feed.submit([defect("secret")])
        feed.end(0)
        keys = ["--client-key", "office.secret", "--server-key", "state/server.public"]
        assert "secret" in cli("listen", feed.endpoint, "--from-start", "--until-end", *keys, cwd=tmp_path).stdout


@pytest.mark.parametrize("language", ["python", "js"])
def test_the_subscribers_in_the_manual_heal_gaps_and_act_once_a_defect(language, tmp_path):
    if language == "js" and not (shutil.which("node") and (NODE_MODULES / "zeromq").is_dir()):
        pytest.skip("needs Node.js, and: npm install --no-save --prefix .venv/node zeromq")
    [code] = re.findall(f"```{language}\n(.*?)```", (DOCS / "subscribers.md").read_text(), re.DOTALL)
    assert language != "python" or len(code.splitlines()) <= 10
    (tmp_path / "subscriber").write_text(code)
    endpoint = free_endpoint()
    arguments = [tmp_path, sys.executable if language == "python" else "node", "subscriber", endpoint]
    environment = os.environ | {"NODE_PATH": str(NODE_MODULES)}

    def lose(feed, events):
        """Journal events that nobody hears."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(feed, "publish_encoded", lambda topic, body: None)
            feed.submit(events)
            assert feed.flush(PATIENCE)

    with Background(*arguments, env=environment) as first:
        with serving(tmp_path / "state", endpoint) as feed:
            lose(feed, map(defect, range(1200)))
            first.expect("defect 1199")
            lose(feed, [defect("long", final=False), defect("twin", final=False)])
            feed.submit([defect("twin", merged_into="long"), defect("long")])
            feed.publish(Status(journal=feed.journal.id, last_seq=3))
        with serving(tmp_path / "state", endpoint) as feed:
            lose(feed, [gap(reason="restart")])
            first.expect("restart")
            wait_until(lambda: "1205" in read(tmp_path / "position.json").rpartition("seq")[2])
    with serving(tmp_path / "state", endpoint) as feed, Background(*arguments, env=environment) as second:
        feed.submit([defect("last")])
        second.expect("last")
        back_up(tmp_path / "state", tmp_path / "backup")
        feed.submit([defect("undone")])
        second.expect("undone")
        wait_until(lambda: "1207" in read(tmp_path / "position.json").rpartition("seq")[2])
    with serving(tmp_path / "backup", endpoint) as feed, Background(*arguments, env=environment) as third:
        feed.submit([defect("restored")])
        third.expect("restored")
    assert third.lines == ["defect restored 10 20"]
    expected = [f"defect {id} 10 20" for id in [*range(1200), "long"]]
    assert first.lines + second.lines == [
        *expected,
        "not inspected: restart",
        "defect last 10 20",
        "defect undone 10 20",
    ]
