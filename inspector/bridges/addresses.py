"""HOST:PORT as users type it."""

from urllib.parse import urlsplit

from inspector.errors import InspectorError


def host_and_port(text: str, default_port: int) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{text.strip()}")
        if parts.hostname and not parts.path and "@" not in text and parts.port != 0:
            return parts.hostname, parts.port or default_port
    except ValueError:
        pass
    raise InspectorError(f"{text!r} is not an address; write it as HOST:PORT")
