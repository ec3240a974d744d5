"""The addresses of the feed and of its request socket."""

import re
from dataclasses import dataclass, replace

import zmq

from inspector.addresses import LAST_PORT, Address, is_loopback
from inspector.errors import InspectorError

DEFAULT_FEED = "tcp://127.0.0.1:5555"
_LOOPBACK_OF_WILDCARD = {"*": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
# Finds a peer that vanished without a word in about 20 s. ZeroMQ's own heartbeats can abort a slow subscriber.
_KEEPALIVE = {zmq.TCP_KEEPALIVE: 1, zmq.TCP_KEEPALIVE_IDLE: 5, zmq.TCP_KEEPALIVE_INTVL: 5, zmq.TCP_KEEPALIVE_CNT: 3}

Socket = zmq.Socket[bytes]
Context = zmq.Context[Socket]


@dataclass(frozen=True)
class Endpoint:
    """`tcp://HOST:PORT`, where port 0 stands for any free one, or `ipc://PATH`, which has no port."""

    place: str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "Endpoint":
        text = text.strip()
        if text.startswith("ipc://") and text != "ipc://":
            return cls(text.removeprefix("ipc://"), None)
        try:
            address = Address.parse(re.sub(r"(?i)^tcp://|/$", "", text).replace(":*", ":0"))
        except InspectorError:
            raise InspectorError(f"{text!r} is not an endpoint; write it as tcp://HOST:PORT or ipc://PATH") from None
        return cls("127.0.0.1" if address.host.lower() == "localhost" else address.url_host, address.port)

    def __str__(self) -> str:
        return f"ipc://{self.place}" if self.port is None else f"tcp://{self.place}:{self.port}"

    @property
    def is_local(self) -> bool:
        """Whether only this computer can reach a socket bound here."""
        return self.port is None or is_loopback(self.place.strip("[]"))

    def for_requests(self) -> "Endpoint":
        """Where the request socket of this feed is."""
        if self.port is None:
            return replace(self, place=f"{self.place}.requests")
        if self.port == LAST_PORT:
            raise InspectorError(f"{self} leaves no next port for the request socket; choose a lower one")
        return replace(self, port=self.port + 1)

    def for_clients(self) -> "Endpoint":
        """Where a client on this computer finds a socket that is bound here."""
        if self.port == 0:
            raise InspectorError("a client needs the feed's real port, which the service logs when it starts")
        return replace(self, place=_LOOPBACK_OF_WILDCARD.get(self.place, self.place))


def open_socket(context: Context, kind: int, endpoint: Endpoint) -> Socket:
    """A socket that suits `endpoint`, not yet bound or connected."""
    socket = context.socket(kind)
    socket.linger = 0
    socket.ipv6 = endpoint.place.startswith("[")
    for option, value in _KEEPALIVE.items():
        socket.set(option, value)
    return socket
