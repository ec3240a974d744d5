"""The error that the command line shows as one line."""


class InspectorError(Exception):
    """A wrong call, file or setting. The message names the cause, in words for a line engineer."""
