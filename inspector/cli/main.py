"""The `inspector` command: gathers the sub-commands, and turns expected errors into one line and status 2."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module

import typer

from inspector.errors import InspectorError
from inspector_drivers.errors import SourceError
from inspector_models.errors import ModelError

# New objects between two garbage collections. At Python's default, they take a third of start-up, and free nothing.
YOUNG_OBJECTS = 100_000
_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# In the order in which `--help` lists their commands.
_MODULES = "demo train inspect run listen control evaluate bench cameras calibrate learn report console bridge backup"

app = typer.Typer(
    help="Learn good material, inspect images, video and cameras, and publish the defects.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in _MODULES.split():
    app.add_typer(import_module(f"inspector.cli.{module}").app)


_caught: list[int] = []  # the signal that is ending the command


def _end_on_signal(number: int, _frame: object) -> None:
    """Unwind, so that cameras are closed and what was found is printed. A second signal ends the process at once."""
    _caught.append(number)
    sys.excepthook = lambda *_error: None  # a clean-up that was cut short, as a camera's, fails again at exit
    for each in _ENDING_SIGNALS:
        if signal.getsignal(each) is _end_on_signal:
            signal.signal(each, signal.SIG_DFL)
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def main() -> None:
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as it is in a shell's background job
            signal.signal(number, _end_on_signal)
    gc.set_threshold(YOUNG_OBJECTS)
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
    except Exception:
        if not _caught:
            raise
        sys.exit(128 + _caught[0])  # a library that is interrupted, as in its import, may raise an error of its own
