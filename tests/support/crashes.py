"""Kills the service, its camera's process and a subscriber at random moments, and compares what subscribers hold."""

import json
import signal
import subprocess
import time
from collections import Counter
from itertools import islice

from tests.support.feed import wait_until
from tests.support.service import COMMAND, SMALL_CLOTH, Line, check_journal, is_gone, select


def listen(line, *arguments, **options):
    return subprocess.Popen([COMMAND, "listen", line.endpoint, "--from-start", "--json", *arguments], **options)


def events_in(text):
    return [message for message in map(json.loads, text.splitlines()) if message.get("seq")]


def survive_kills(folder, model, victims, pause):
    """`pause()` gives the seconds before each kill. Returns counts of what happened."""
    arguments = (f"{SMALL_CLOTH}&defects=0.5", "-m", model, "--fps", 100, "--mm-per-pixel", 0.5)
    position = ("--position", folder / "position")
    with Line(folder) as line, (folder / "resumed").open("a") as output:
        line.start(*arguments)
        resuming = listen(line, *position, stdout=output)
        try:
            line.expect("frame")
            line.tell("start-roll", roll="R")
            for turn, victim in enumerate(victims):
                if turn % 4 != 3:  # the fourth comes whatever is going on, often a start
                    line.expect_next("frame")
                time.sleep(pause())
                if victim == "subscriber":
                    resuming.kill()
                    resuming.wait()
                    resuming = listen(line, *position, stdout=output)
                elif victim == "worker":
                    assert line.process.poll() is None, line.log
                    wait_until(line.workers)["cam0"].kill()
                else:
                    workers = line.workers().values()
                    line.process.kill()
                    line.process.wait()
                    wait_until(lambda workers=workers: all(map(is_gone, workers)))
                    line.start(*arguments)
            line.tell("describe")
            line.expect_next("defect", 3)
            line.tell("end-roll")
            line.tell("pause")
            last = line.expect("roll", state="graded").seq
            late = listen(line, "--until-end", stdout=subprocess.PIPE, text=True)
            late_events = list(islice((event for text in late.stdout for event in events_in(text)), last))
            wait_until(lambda: f'"seq":{last}}}' in (folder / "resumed").read_text())
            journal = line.end(signal.SIGTERM)
            late.kill()
            late.communicate()
        finally:
            resuming.kill()
            resuming.wait()

    check_journal(journal)
    truth = [event.model_dump(mode="json") for event in journal[:last]]
    live = [message.model_dump(mode="json") for message in line.messages if getattr(message, "seq", None)]
    assert live[:last] == late_events[:last] == truth
    # A subscriber that is killed between printing an event and saving its place prints that one again.
    resumed = [event for event in events_in((folder / "resumed").read_text()) if event["seq"] <= last]
    assert list({event["seq"]: event for event in resumed}.values()) == truth
    repeated = len(resumed) - last
    assert repeated <= victims.count("subscriber")
    assert len(select(journal, "roll", state="ended")) == 1
    downtimes = select(journal, "gap", count=None)
    return Counter(victims) + Counter(events=last, repeated=repeated, gaps=len(downtimes)), journal
