"""The `cameras` and `record` commands."""

import json
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli import options
from inspector.cli.outputs import check_output
from inspector.cli.terminal import print_table, progress
from inspector.errors import InspectorError
from inspector_drivers.options import SourceOptions

app = typer.Typer()

_LONGEST_CHECK_SECONDS = 86400


@app.command()
def cameras(
    check: Annotated[
        str | None,
        typer.Option(
            "--check", metavar="SERIAL", help="Grab from this camera, and report its rate, losses and format."
        ),
    ] = None,
    seconds: Annotated[float, typer.Option("--seconds", help="How long --check grabs.")] = 5.0,
    cti: options.Producers = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """List the GenICam cameras that the GenTL producers see, or check one."""
    if check is not None:
        raise typer.Exit(_check(check, seconds, cti, config, as_json))
    from inspector_drivers.cameras import list_cameras

    found = list_cameras(cti or (_producers_in(config) if config else None))
    if not found:
        print("No camera was found. Check its power and cable, and that the producer is its maker's.", file=sys.stderr)
    elif as_json:
        for camera in found:
            print(json.dumps({"source": camera.address, **asdict(camera)}))
    else:
        rows = [(c.address, c.serial, c.model, c.vendor, c.name, "yes" if c.available else "no") for c in found]
        print_table(("source", "serial", "model", "vendor", "name", "available"), rows)


@app.command()
@options.groups(source_options=options.source_options)
def record(
    source: options.OneSource,
    output: Annotated[Path, typer.Option("--output", "-o", help="The video to write; its side file goes beside it.")],
    source_options: SourceOptions,
    fps: Annotated[float | None, typer.Option("--fps", help="Take a file's frames at this rate.")] = None,
    motion: options.Motion = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Record a source losslessly, for replay. Ctrl-C ends the recording and keeps it."""
    from inspector_drivers.frames import Loss
    from inspector_drivers.listing import IMAGE_ENDINGS, ending, printable
    from inspector_drivers.opening import open_source
    from inspector_drivers.recording import Recorder
    from inspector_drivers.targets import files_of

    source_options = replace(source_options, fps=fps)
    if config:
        from inspector.settings.sources import resolve_source

        source, source_options, camera = resolve_source(source, config, source_options)
        motion = motion or (camera.motion if camera else None)
    check_output(output, files_of([source]))
    if output.suffix and ending(output.name) in IMAGE_ENDINGS:
        raise InspectorError(f"{output} would be taken for an image; a recording is a video, such as roll.mkv")
    recorded = gaps = 0
    with open_source(source, source_options) as opened:
        _on_interrupt(opened.close)
        if opened.endless:
            print("Recording; Ctrl-C ends it.", file=sys.stderr)
        stream = iter(opened)
        first = list(islice(stream, 1))  # a source that fails at once must not replace an earlier recording
        output.parent.mkdir(parents=True, exist_ok=True)
        with _explained_failure(output), Recorder(output, motion or opened.motion) as recorder:
            for taken in progress(chain(first, stream), "Recording", opened.length):
                recorder.write(taken)
                if isinstance(taken, Loss):
                    gaps += 1
                    print(f"{taken.source}: gap at frame {taken.first_frame}: {taken.reason}", file=sys.stderr)
                else:
                    recorded += 1
    if recorder.parts > 1:
        print(f"The frames differ in size or format, so there are {recorder.parts} videos: {output}*", file=sys.stderr)
    if as_json:
        print(json.dumps({"output": printable(str(output)), "frames": recorded, "gaps": gaps, "bytes": recorder.size}))
    else:
        print(f"Recorded to {output}: frames {recorded}, gaps {gaps}, {recorder.size / 1e6:.1f} MB.")
    raise typer.Exit(1 if gaps else 0)


@contextmanager
def _explained_failure(output: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename:
            raise
        raise InspectorError(f"cannot write {output}: {error.strerror}; the frames before that are kept") from error


def _check(camera: str, seconds: float, cti: list[Path] | None, config: Path | None, as_json: bool) -> int:
    """Report on a camera, named by serial number, address or its name in `config`. Returns the exit status."""
    from inspector.settings.sources import resolve_source
    from inspector_drivers.cameras.check import check_camera

    if not 0 < seconds <= _LONGEST_CHECK_SECONDS:
        raise InspectorError(f"--seconds must be above 0 and at most {_LONGEST_CHECK_SECONDS}")
    source, source_options, settings = resolve_source(camera, config, SourceOptions(producers=cti))
    if not source.startswith("genicam://"):
        if settings or "://" in source:
            raise InspectorError(f"{source} is not a GenICam camera")
        source = f"genicam://{source}"
    producers = source_options.producers or (_producers_in(config) if config and not settings else None)
    report = check_camera(source, seconds, producers, source_options.features)
    fields = {"passed": report.passed, **asdict(report)}
    print(json.dumps(fields) if as_json else "\n".join(_report_lines(fields)))
    if report.error:
        print(report.error, file=sys.stderr)
    return 2 if report.error else int(not report.passed)


def _report_lines(fields: Mapping[str, object], indent: str = "") -> Iterator[str]:
    """A line for each value, with groups indented. Plain text, so that it can be pasted into a mail."""
    for name, value in fields.items():
        label = f"{indent}{name.replace('_', ' ')}:"
        if value in (None, "", {}, []):
            yield f"{label} none"
        elif isinstance(value, dict):
            yield label
            yield from _report_lines(value, indent + "  ")
        elif isinstance(value, list):
            yield label
            yield from (f"{indent}  - {item}" for item in value)
        else:
            yield f"{label} {('yes' if value else 'no') if isinstance(value, bool) else value}"


def _producers_in(config: Path) -> list[Path]:
    from inspector.settings.loading import load_settings

    line = load_settings(config, models_exist=False)
    return [producer for camera in line.cameras.values() for producer in camera.producers]


def _on_interrupt(stop: Callable[[], None]) -> None:
    """End between two frames, so that the recording is whole. A second signal ends the process at once."""

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stop).start()  # the interrupted code may hold a lock that `stop` needs

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
