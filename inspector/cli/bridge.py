"""The `bridge` commands."""

import logging
import math
import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from inspector.addresses import Address
from inspector.cli.listen import ClientKey, FeedEndpoint, Position, ServerKey, ServiceState, UntilEnd
from inspector.errors import InspectorError
from inspector.extras import require_extra

app = typer.Typer()
bridges = typer.Typer(help="Pass the feed on to a plant's broker, or to a PLC.", no_args_is_help=True)
app.add_typer(bridges, name="bridge")

_MODBUS_PORT = 5020  # the standard 502 needs privileges


@bridges.command()
def mqtt(
    broker: Annotated[str, typer.Option(metavar="HOST:PORT", help="The plant's broker.")],
    endpoint: FeedEndpoint = None,
    topic: Annotated[str | None, typer.Option(help="Begins every topic; by default inspector/HOSTNAME.")] = None,
    username: Annotated[str | None, typer.Option(help="Its password is in MQTT_PASSWORD or --password-file.")] = None,
    password_file: Annotated[Path | None, typer.Option(help="A file that holds the password.")] = None,
    tls: Annotated[bool, typer.Option("--tls", help="Use TLS, trusting the system's authorities.")] = False,
    ca_file: Annotated[Path | None, typer.Option(help="Use TLS, trusting this authority.")] = None,
    cert_file: Annotated[Path | None, typer.Option(help="Use TLS, with this client certificate.")] = None,
    key_file: Annotated[Path | None, typer.Option(help="The client certificate's key.")] = None,
    version_3: Annotated[bool, typer.Option("--mqtt3", help="Speak MQTT 3.1.1, for a broker without 5.")] = False,
    position: Position = None,
    until_end: UntilEnd = False,
    state: ServiceState = None,
    client_key: ClientKey = None,
    server_key: ServerKey = None,
) -> None:
    """Forward every journalled message to an MQTT broker, at QoS 1."""
    with _running("mqtt", "paho"):
        from inspector.bridges.mqtt import Broker, MqttBridge, tls_context
        from inspector.feed.bookmark import BookmarkFile
        from inspector.feed.endpoints import DEFAULT_FEED, Endpoint
        from inspector.feed.subscriber import ClientKeys, Subscriber

        if (password_file and username is None) or (key_file and not cert_file):
            raise InspectorError("--password-file needs --username, and --key-file needs --cert-file")
        context = tls_context(ca_file, cert_file, key_file) if tls or ca_file or cert_file else None
        password = password_file.read_text("utf-8-sig", "replace").rstrip("\r\n") if password_file else None
        plant = Broker(
            *Address.parse(broker, 8883 if context else 1883),
            topic=(f"inspector/{socket.gethostname()}" if topic is None else topic).rstrip("/"),
            username=username,
            password=password or os.environ.get("MQTT_PASSWORD"),
            tls=context,
            version_3=version_3,
        )
        keys = ClientKeys.load(client_key, server_key)
        name = plant.bridge_name(
            str(state.resolve() if state else Endpoint.parse(endpoint or DEFAULT_FEED).for_clients())
        )
        with closing(BookmarkFile(position or Path(typer.get_app_dir("inspector"), f"{name}.position"))) as file:
            subscriber = Subscriber(
                endpoint,
                from_start=True,
                until_end=until_end,
                after=file.saved,
                state=state,
                keys=keys,
                frames=False,
                unknown=True,
            )
            MqttBridge(plant, name, file).run(subscriber, until_end)


@bridges.command()
def modbus(
    endpoint: FeedEndpoint = None,
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="Serve here.")] = f"127.0.0.1:{_MODBUS_PORT}",
    marker_mm: Annotated[float | None, typer.Option(min=0, help="The marker's distance from the camera.")] = None,
    marker_seconds: Annotated[
        float | None, typer.Option(min=0, help="The time from camera to marker, where positions are unknown.")
    ] = None,
    pulse_seconds: Annotated[float, typer.Option(min=0.02, help="The shortest reject signal.")] = 0.25,
    reject_item: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Also reject such items, though the service accepts them.")
    ] = None,
    allow_commands: Annotated[
        bool, typer.Option("--allow-commands", help="Let the PLC start rolls and choose articles; needs --state.")
    ] = False,
    article: Annotated[list[str] | None, typer.Option(help="Repeat it to number the articles 1, 2, ...")] = None,
    state: ServiceState = None,
    client_key: ClientKey = None,
    server_key: ServerKey = None,
) -> None:
    """Serve a PLC the line's state and reject signals, over Modbus TCP."""
    with _running("modbus", "pymodbus"):
        import asyncio

        from inspector.bridges.modbus.registers import RegisterMap
        from inspector.bridges.modbus.server import ModbusBridge
        from inspector.bridges.plc.coverage_client import CoverageClient
        from inspector.bridges.plc.marker import Marker
        from inspector.bridges.plc.state import PlcState
        from inspector.feed.client import FeedClient
        from inspector.feed.location import locate
        from inspector.feed.subscriber import ClientKeys, Subscriber

        if allow_commands and state is None:
            raise InspectorError("--allow-commands needs --state, the folder that holds the service's command key")
        if not all(math.isfinite(value or 0) for value in (marker_mm, marker_seconds, pulse_seconds)):
            raise InspectorError("the marker's distance and times must be finite numbers")
        if not all(name.strip() and name.isprintable() for name in article or ()):
            raise InspectorError("each --article needs a name")
        address, keys = Address.parse(listen, _MODBUS_PORT), ClientKeys.load(client_key, server_key)
        line = PlcState(Marker(marker_mm, marker_seconds, pulse_seconds), reject_item or ())
        send = FeedClient(endpoint, state=state, keys=keys, timeout=30).command if allow_commands else None
        subscribe = partial(Subscriber, endpoint, state=state, keys=keys, unknown=True)
        coverage = CoverageClient(partial(locate, endpoint, state, keys))
        with closing(ModbusBridge(subscribe, coverage, line, RegisterMap(line, article or (), send))) as bridge:
            asyncio.run(bridge.serve(*address))


@contextmanager
def _running(extra: str, package: str) -> Iterator[None]:
    """Check for the bridge's library, log to standard error, and end quietly on Ctrl-C or SIGTERM."""
    require_extra(extra, package)
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    with suppress(KeyboardInterrupt):
        yield
