"""The `inspect` command."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from inspector.cli import options
from inspector.cli.terminal import progress
from inspector.errors import InspectorError
from inspector.recipe.building import Recipe
from inspector_drivers.options import SourceOptions

if TYPE_CHECKING:
    from inspector.recipe.merging import MergedSettings

app = typer.Typer()


@app.command()
@options.groups(recipe=options.recipe, geometry=options.geometry, source_options=options.source_options)
def inspect(
    sources: options.Sources,
    recipe: Recipe,
    geometry: dict[str, Any],
    source_options: SourceOptions,
    as_json: options.Json = False,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each frame with its boxes and heat map into this folder.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the map, crops, totals and grade: .html, .csv or .json.")
    ] = None,
    config: options.Config = None,
    state: Annotated[
        Path | None, typer.Option(help="A service's state folder: judge with the set-up and the models in use there.")
    ] = None,
    camera: Annotated[str | None, typer.Option(help="The camera of --config or --state whose settings apply.")] = None,
    article: Annotated[str | None, typer.Option(help="The article of --config or --state, likewise.")] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, max=256, help="By default one for each core, or fewer for tiny frames.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Inspect on this Dask cluster, a recording to a task.")
    ] = None,
) -> None:
    """Inspect every frame of images or recordings."""
    from inspector.offline.job import Job

    job = Job(
        sources,
        source_options,
        recipe,
        geometry,
        camera=camera,
        article=article,
        draw=draw,
        report=report,
        scheduler=scheduler,
        threads=threads,
    )
    if origin := config or state:
        from inspector.offline.configuring import configure

        job = configure(job, _line_settings(config, state, article), origin)
    elif camera or article:
        raise InspectorError("--camera and --article choose from the line.toml of --config, or from --state")
    if as_json and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the console's code page
    if not job.run(as_json=as_json, progress=progress):
        raise typer.Exit(1)


def _line_settings(config: Path | None, state: Path | None, article: str | None) -> "MergedSettings":
    """Those of line.toml, and what has been set up on the line, if its state folder is there."""
    from inspector.feed.journal.tables import FILE_NAME
    from inspector.recipe.merging import MergedSettings
    from inspector.settings.loading import state_folder

    merged, folder = MergedSettings(config, {("article",): article}), state or state_folder(config)
    if state or (folder / FILE_NAME).exists():
        from inspector.service.stored_setup import add_stored_setup

        add_stored_setup(merged, folder, as_in_use=state is not None)
    return merged
