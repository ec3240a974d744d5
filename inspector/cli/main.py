"""The `inspector` command: ends in order on a signal, and turns expected errors into one line and status 2.

Libraries are imported only once the signals are caught, so that an early Ctrl-C shows no traceback.
"""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any

# New objects between two garbage collections. At Python's default, they take a third of start-up, and free nothing.
YOUNG_OBJECTS = 100_000
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_caught: list[int] = []  # the signal that is ending the command


def __getattr__(name: str) -> Any:
    """`app`, which is made when it is first used."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("inspector.cli.commands").app


def _end_on_signal(number: int, _frame: object) -> None:
    """Unwind, so that cameras are closed and what was found is printed. A second signal ends the process at once.

    A command that is meant to be stopped so catches the `KeyboardInterrupt`, and ends with status 0.
    """
    _caught.append(number)
    sys.excepthook = lambda *_error: None  # a clean-up that was cut short, as a camera's, fails again at exit
    for each in _ENDING_SIGNALS:
        if signal.getsignal(each) is _end_on_signal:
            signal.signal(each, signal.SIG_DFL)
    raise KeyboardInterrupt


def main() -> None:
    try:
        for number in _ENDING_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as it is in a shell's background job
                signal.signal(number, _end_on_signal)
        _run_command()
    except BaseException as error:  # a library that is interrupted, as in its import, may raise an error of its own
        if not _caught or (isinstance(error, SystemExit) and not error.code):
            raise
        sys.exit(128 + _caught[0])


def _run_command() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    from inspector.cli.commands import app
    from inspector.errors import InspectorError
    from inspector_drivers.errors import SourceError
    from inspector_models.errors import ModelError

    atexit.register(gc.freeze)  # the process is ending, so a last collection frees nothing that matters
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name may not fit the console's encoding. A line is sent, or fails, when it is printed.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    warnings.formatwarning = lambda message, *_place, **_line: f"warning: {message}\n"
    try:
        app()
    except (InspectorError, SourceError, ModelError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # a line that a full disk refused must not fail again at exit
        sys.exit(2)
