"""Names and labels as people type them."""

import unicodedata
from collections.abc import Iterable


def plain(text: str | None) -> str:
    """Text as it is compared: in one letter case and Unicode form, with single spaces and none around it."""
    return " ".join(unicodedata.normalize("NFKC", text or "").casefold().split())


class Spellings:
    """Gives all the labels that are the same by `plain` one spelling: the first that it met."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self._first: dict[str, str] = {}
        for label in labels:
            self.of(label)

    def of(self, label: str) -> str:
        return self._first.setdefault(plain(label), " ".join(label.split()))

    def copy(self) -> "Spellings":
        return Spellings(self._first.values())
