"""Starts and stops the console."""

import re
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from inspector.addresses import is_loopback
from inspector.console.retraining import Retrainer
from inspector.console.watch import LineWatch
from inspector.errors import InspectorError
from inspector.extras import require_extra
from inspector.feed.client import FeedClient
from inspector.feed.keys import ClientKeys
from inspector.feed.subscriber import Subscriber

DEFAULT_PORT = 8080
REQUEST_SECONDS = 2.0  # short, so that a dead service does not tie up the browser's few connections
_TOKEN = re.compile(r"[\w.~-]{8,200}", re.ASCII)  # fits an address and a cookie as it is


@contextmanager
def serve_console(
    endpoint: str | None,
    state: Path,
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    token: str | None = None,
    keys: ClientKeys | None = None,
    read_journal: bool = True,
) -> Iterator[str]:
    """Serve the page from threads until the block ends, and give its address. Port 0 is any free one.

    Off loopback a token is needed; if none is given, one is made and the address carries it.
    `read_journal` says that `state` is this service's folder, whose rolls may be shown while the service is away.
    """
    require_extra("console", "fastapi", "uvicorn")
    import uvicorn

    from inspector.console.app import create_app

    if token is not None and not _TOKEN.fullmatch(token):
        raise InspectorError("a token must have 8 to 200 letters, digits and the marks - _ . ~")
    with ExitStack() as running:
        listener = running.enter_context(_listen(host, port))
        bound, port = listener.getsockname()[:2]
        made = None if token or is_loopback(bound) else secrets.token_urlsafe(24)

        client = FeedClient(endpoint, state=state, keys=keys, timeout=REQUEST_SECONDS)
        feed = Subscriber(endpoint, from_start=True, whole_journals=True, frames=False, state=state, keys=keys)
        watch = LineWatch(feed, client, state if read_journal else None)
        watch.start()
        running.callback(watch.stop)

        retrainer = Retrainer(state)
        running.callback(retrainer.discard)
        app = create_app(watch, retrainer, token or made, port)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="warning", timeout_graceful_shutdown=2))
        thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
        thread.start()
        running.callback(thread.join)
        running.callback(setattr, server, "should_exit", True)
        running.callback(app.state.closing.set)

        name = socket.gethostname() if bound in ("0.0.0.0", "::") else f"[{bound}]" if ":" in bound else bound
        yield f"http://{name}:{port}/" + (f"?token={made}" if made else "")


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InspectorError(f"the console cannot listen on {host}:{port}: {cause}; try another --port") from error
