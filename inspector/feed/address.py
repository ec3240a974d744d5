"""How programs that can read a state folder find its service."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from inspector.feed import keys
from inspector.feed.endpoints import DEFAULT_FEED
from inspector.feed.messages import Record

FILE_NAME = "feed.json"


class Address(Record):
    """Where the service of a state folder last bound its feed."""

    endpoint: str = DEFAULT_FEED
    encrypted: bool = False

    @classmethod
    def load(cls, state: Path) -> "Address":
        """The default address where no service has run yet."""
        try:
            return cls.model_validate_json((state / FILE_NAME).read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()

    def save(self, state: Path) -> None:
        if Address.load(state) == self and (state / FILE_NAME).exists():
            return
        with suppress(OSError):  # on a full disk the service starts all the same
            draft = state / f"{FILE_NAME}.new"
            draft.write_text(self.model_dump_json() + "\n", encoding="utf-8")
            draft.replace(state / FILE_NAME)


def locate(
    endpoint: str | None, state: str | Path | None, client_keys: keys.ClientKeys | None
) -> tuple[str, keys.ClientKeys | None]:
    """The endpoint and keys for a client: those given, or else those of the state folder."""
    address = Address() if state is None else Address.load(Path(state))
    if state is not None and client_keys is None and address.encrypted:
        client_keys = keys.ClientKeys.load(
            keys.key_files(Path(state, keys.LOCAL_CLIENT))[1], keys.key_files(Path(state, keys.SERVER))[0]
        )
    return endpoint or address.endpoint, client_keys
