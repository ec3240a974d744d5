"""The one parser of HOST:PORT, for the feed, the metrics and the bridges."""

import ipaddress
import re
from typing import NamedTuple, Self

from inspector.errors import InspectorError

LAST_PORT = 65535
_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[\w:.%-]+)\]|(?P<name>[\w.*-]+))(?::(?P<port>[0-9]{1,5})?)?")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Address(NamedTuple):
    host: str  # an IPv6 address has no brackets here
    port: int

    @classmethod
    def parse(cls, text: str, default_port: int | None = None) -> Self:
        """Read HOST:PORT or [IPV6]:PORT. Port 0 stands for any free one, and is refused where there is a default."""
        if match := _ADDRESS.fullmatch(text.strip()):
            port = int(match["port"]) if match["port"] else default_port
            if port is not None and port <= LAST_PORT and (port or default_port is None):
                return cls(match["ipv6"] or match["name"], port)
        raise InspectorError(f"{text!r} is not an address; write it as HOST:PORT")

    @property
    def url_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    def __str__(self) -> str:
        return f"{self.url_host}:{self.port}"
