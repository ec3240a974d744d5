"""Warnings about a source."""

import logging
from functools import lru_cache


@lru_cache
def warn_once(text: str) -> None:
    """A command may open a source several times: to check it, to read it, to read it again."""
    logging.getLogger("inspector_drivers").warning("%s", text)
