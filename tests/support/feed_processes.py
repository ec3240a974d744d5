"""A feed in the test's own process, and commands that run beside it."""

import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from inspector.feed.server import FeedServer
from inspector.feed.settings import FeedSettings
from tests.support.feed import PATIENCE, wait_until


@contextmanager
def serving(state, endpoint="tcp://127.0.0.1:*", handlers=None, limits=None, **settings):
    """A feed server that sends a status five times a second."""
    with FeedServer(state, FeedSettings(endpoint=endpoint, **settings), limits) as feed:
        stopping = threading.Event()

        def beat():
            while not stopping.wait(0.2):
                feed.publish_status()

        heart = threading.Thread(target=beat)
        feed.start(handlers, join_seconds=0)
        heart.start()
        try:
            yield feed
        finally:
            stopping.set()
            heart.join()


class Background:
    """A command whose output goes to files. It is killed at the end of the `with` block."""

    def __init__(self, folder, *arguments, **options):
        self._folder = Path(tempfile.mkdtemp(dir=folder))
        with (self._folder / "out").open("w") as out, (self._folder / "log").open("w") as log:
            self.process = subprocess.Popen(list(map(str, arguments)), stdout=out, stderr=log, cwd=folder, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()

    @property
    def lines(self):
        return (self._folder / "out").read_text(encoding="utf-8").split("\n")[:-1]

    @property
    def log(self):
        return (self._folder / "log").read_text(encoding="utf-8")

    def expect(self, text):
        """Wait until it has written `text`, to either stream."""

        def written():
            alive = self.process.poll() is None
            found = text in self.log or any(text in line for line in self.lines)
            assert found or alive, self.log
            return found

        wait_until(written)

    def end(self, signal=None, status=0):
        if signal:
            self.process.send_signal(signal)
        assert self.process.wait(PATIENCE) == status, self.log
        assert "Traceback" not in self.log
        return self.lines
