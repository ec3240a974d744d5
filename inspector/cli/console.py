"""The `console` command."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli import options
from inspector.cli.listen import ClientKey, FeedEndpoint, ServerKey, ServiceState
from inspector.errors import InspectorError

TOKEN_VARIABLE = "INSPECTOR_CONSOLE_TOKEN"

app = typer.Typer()


@app.command()
def console(
    endpoint: FeedEndpoint = None,
    state: ServiceState = None,
    host: Annotated[str, typer.Option(help="The address to serve on. Any but loopback needs the token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The page's port; 0 is any free one.")] = 8080,
    token: Annotated[
        str | None,
        typer.Option(envvar=TOKEN_VARIABLE, help="What browsers must give; off loopback one is made if not."),
    ] = None,
    client_key: ClientKey = None,
    server_key: ServerKey = None,
    until_input_ends: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Serve the operator's page, until Ctrl-C."""
    from inspector.console.serving import serve_console
    from inspector.feed.keys import COMMAND_KEY, ClientKeys
    from inspector.feed.location import default_feed

    if token is None and os.environ.get(TOKEN_VARIABLE) == "":  # as from a secret that failed to load
        raise InspectorError(f"{TOKEN_VARIABLE} is empty; put a token in it, or unset it")
    read_journal = state is not None or endpoint is None  # the default folder may be another line's
    if state is None:
        state = options.DEFAULT_STATE
        endpoint = endpoint or default_feed(state)
    keys = ClientKeys.load(client_key, server_key)
    with (
        suppress(KeyboardInterrupt),
        serve_console(endpoint, state, host=host, port=port, token=token, keys=keys, read_journal=read_journal) as url,
    ):
        print(f"The operator's page is at {url}", flush=True)
        if not (state / COMMAND_KEY).exists():
            print(
                f"The page can only watch until {state} holds the service's {COMMAND_KEY}; see --state.",
                file=sys.stderr,
            )
        if until_input_ends:
            sys.stdin.read()
        while not until_input_ends:
            time.sleep(1)


@contextmanager
def console_process(state: Path, port: int | None) -> Iterator[None]:
    """Serve the page from a process of its own, so that a long report holds up no verdict.

    It ends when its input does, which is also when this process is killed.
    """
    command = [sys.executable, "-P", "-m", "inspector", "console", "--until-input-ends", f"--state={state}"]
    command += [] if port is None else [f"--port={port}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        if not (address := process.stdout.readline()):  # it has given its reason on standard error
            raise typer.Exit(2)
        print(address, end="", flush=True)
        yield
