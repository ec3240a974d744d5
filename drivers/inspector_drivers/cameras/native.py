"""The ways in which producers and cameras refuse."""

from typing import Any

from genicam import genapi, gentl

# Two unrelated families, neither of which derives from a built-in error.
NATIVE_ERRORS = (gentl.GenericException, genapi.GenericException)


def optional(module: Any, name: str, default: Any = None) -> Any:
    """A property that GenTL lets a producer leave out."""
    try:
        return getattr(module, name)
    except (
        gentl.NotImplementedException,
        gentl.NotAvailableException,
        gentl.NoDataException,
        gentl.InvalidParameterException,
    ):
        return default


def brief(error: Exception) -> str:
    """A native message on one line, without the C++ source location."""
    return " ".join(str(error).partition(" : ")[0].split()) or type(error).__name__
