"""The `run` command."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from inspector.cli import options
from inspector.errors import InspectorError
from inspector.recipe.building import Recipe
from inspector_drivers.options import SourceOptions

app = typer.Typer()


@app.command()
@options.groups(recipe=options.recipe, geometry=options.geometry, source_options=options.source_options)
def run(
    recipe: Recipe,
    geometry: dict[str, Any],
    source_options: SourceOptions,
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="Images, a video, genicam://SERIAL, sim:// or a camera of --config."),
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A line.toml with cameras and articles; flags win.")] = None,
    feed: Annotated[
        str | None, typer.Option(metavar="ENDPOINT", help=f"Where to publish.  [default: {options.DEFAULT_FEED}]")
    ] = None,
    state: Annotated[
        Path | None, typer.Option(help=f"The folder of the journal.  [default: {options.DEFAULT_STATE}]")
    ] = None,
    fps: Annotated[float | None, typer.Option(help="Play a file or the simulator at this pace, as a camera.")] = None,
    article: Annotated[str | None, typer.Option(help="The article of --config to start with.")] = None,
    record: Annotated[bool, typer.Option("--record", help="Record losslessly into the state folder.")] = False,
    threads: Annotated[int | None, typer.Option(help="For each camera; by default as many as its frames need.")] = None,
    metrics: Annotated[str | None, typer.Option(metavar="[HOST:]PORT", help="Serve Prometheus metrics here.")] = None,
    log_format: Annotated[Literal["text", "json"] | None, typer.Option(help="Of the log on standard error.")] = None,
    console: Annotated[
        bool, typer.Option("--console", help="Also serve the operator's page, on this computer.")
    ] = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The page's port; 0 is any free one.  [default: 8080]")
    ] = None,
) -> None:
    """Inspect cameras or a recording, and publish the results.

    With no model, add --console: the page leads through setting the camera up and teaching it.
    """
    from inspector.cli.console import console_process
    from inspector.cli.terminal import progress
    from inspector.recipe.merging import MergedSettings
    from inspector.service.foreground import run_in_foreground
    from inspector.settings.line import LineSettings

    if port is not None and not console:
        raise InspectorError("--port has no effect without --console")
    line_flags = {
        ("feed", "endpoint"): feed,
        ("state",): state,
        ("article",): article,
        ("metrics",): metrics,
        ("log", "format"): log_format,
    }
    source_flags = {
        name: getattr(source_options, name) for name in ("frames", "start", "end", "bit_depth", "producers")
    }
    flags = {"fps": fps, **source_flags, "record": record or None, "threads": threads, **geometry}

    def read_settings() -> LineSettings:
        merged = MergedSettings(config, line_flags)
        return merged.with_flags(merged.choose_cameras(source), flags, replace(recipe, region=recipe.region or None))

    if not run_in_foreground(read_settings, progress, partial(console_process, port=port) if console else nullcontext):
        raise typer.Exit(1)
