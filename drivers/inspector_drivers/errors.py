"""Errors of frame sources."""


class SourceError(Exception):
    """A source cannot be opened or has failed. The message names the source and the cause."""
