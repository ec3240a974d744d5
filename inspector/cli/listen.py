"""The `listen` and `keys` commands."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inspector.cli.options import DEFAULT_FEED, Json
from inspector.errors import InspectorError

if TYPE_CHECKING:
    from inspector.feed.subscriber import Subscriber

app = typer.Typer()

FeedEndpoint = Annotated[
    str | None,
    typer.Argument(metavar="[ENDPOINT]", help=f"The feed's address; by default that of --state, or {DEFAULT_FEED}."),
]
ServiceState = Annotated[
    Path | None, typer.Option("--state", help="The service's state folder, which holds its address and keys.")
]
ClientKey = Annotated[
    Path | None, typer.Option("--client-key", help="For an encrypted feed: this client's NAME.secret, from `keys`.")
]
ServerKey = Annotated[
    Path | None, typer.Option("--server-key", help="For an encrypted feed: a copy of the service's server.public.")
]
Position = Annotated[
    Path | None, typer.Option("--position", help="A file that keeps the place, so that the next run resumes there.")
]
UntilEnd = Annotated[bool, typer.Option("--until-end", help="Stop once the service has ended and all has arrived.")]

_QUIET_SECONDS = 3.0  # three missed statuses


@app.command()
def listen(
    endpoint: FeedEndpoint = None,
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin with the journal's oldest event.")] = False,
    until_end: UntilEnd = False,
    as_json: Json = False,
    events_only: Annotated[bool, typer.Option("--events-only", help="Leave out `frame` and `status`.")] = False,
    position: Position = None,
    state: ServiceState = None,
    client_key: ClientKey = None,
    server_key: ServerKey = None,
) -> None:
    """Print what a service publishes. Waits for it, and outlives its restarts."""
    from inspector.feed.subscriber import ClientKeys, Subscriber

    try:
        with Subscriber(
            endpoint,
            from_start=from_start,
            until_end=until_end,
            position=position,
            state=state,
            keys=ClientKeys.load(client_key, server_key),
            frames=as_json and not events_only,
            unknown=as_json,
        ) as subscriber:
            _print_feed(subscriber, as_json, events_only, until_end)
    except KeyboardInterrupt:
        pass
    except BrokenPipeError:  # the reader has gone, as `head` does; the flush at exit must not complain either
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _print_feed(subscriber: "Subscriber", as_json: bool, events_only: bool, until_end: bool) -> None:
    from inspector.feed.messages import Status
    from inspector.feed.subscriber import Expired, NewJournal
    from inspector.feed.text import describe, details

    waiting, health = False, "healthy"
    while not (until_end and subscriber.ended):
        delivery = subscriber.receive(_QUIET_SECONDS)
        if delivery is None:
            if not waiting and subscriber.silence >= _QUIET_SECONDS:
                waiting = True
                print(f"waiting for a service at {subscriber.endpoint}", file=sys.stderr)
            continue
        waiting, message = False, delivery.message
        if isinstance(message, Expired | NewJournal):
            print(details(message), file=sys.stderr)
        elif isinstance(message, Status) and (events_only or not as_json):
            if health != (health := details(message)):
                print(f"service: {health}", file=sys.stderr)
        else:
            line = delivery.json if as_json else describe(message).encode(sys.stdout.encoding, "backslashreplace")
            sys.stdout.buffer.write(line + b"\n")  # one write, so that a killed listener leaves whole lines
            sys.stdout.buffer.flush()


@app.command()
def keys(name: Annotated[Path, typer.Argument(metavar="NAME", help="Writes NAME.public and NAME.secret.")]) -> None:
    """Make a client's key pair for an encrypted feed."""
    from inspector.feed.keys import key_files, make_key_pair

    for path in key_files(name):
        if path.exists():
            raise InspectorError(f"{path} exists already; choose another name")
    public, secret = make_key_pair(name)
    print(f"{public}: add it to allowed_clients in the service's settings")
    print(f"{secret}: keep it with the client, and give it as --client-key")
