"""The `train` command."""

import json
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli import options
from inspector.cli.outputs import check_output, tell_unread
from inspector.cli.terminal import progress, tell
from inspector.errors import InspectorError
from inspector_drivers.options import SourceOptions

app = typer.Typer()


@app.command()
@options.groups(source_options=options.source_options)
def train(
    sources: options.Sources,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    source_options: SourceOptions,
    defects: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Also learn these defective images, with masks or label files if any."),
    ] = None,
    false_alarm_rate: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Set it on a long good run: 0.001 is one good frame in 1,000."),
    ] = None,
    detector: options.DetectorName = None,
    force: Annotated[
        bool, typer.Option("--force", help="Write the model even if it is blind, or worse than the old.")
    ] = False,
    weights: options.Weights = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML page of what the model sees and misses.")
    ] = None,
    region: options.Region = None,
    mask: options.Mask = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Learn good material from about 20 images, a recording or a camera.

    It chooses the detector by a test on painted defects, and writes no model that misses gross ones.
    An earlier model among the sources stands for the images and the examples that it keeps. Crops, and a folder
    of dismissed alarms from `export`, become exceptions. A model that is worse than the earlier one is not written.
    """
    from inspector.pipeline.tuning import make_tuning
    from inspector.teaching.retraining import train_and_teach
    from inspector.training.choosing import TrainingOptions
    from inspector.training.sources import is_model
    from inspector_drivers.targets import files_of

    area, training = make_tuning(region=region, mask=mask), TrainingOptions(detector, force, weights)
    if config is not None:
        from inspector.settings.sources import resolve_source

        for index, spec in enumerate(sources):
            sources[index], source_options, camera = resolve_source(spec, config, source_options)
            if camera is not None and region is None and mask is None:
                area = make_tuning(region=camera.region, mask=camera.mask)
    # An earlier model may be replaced, since the new one keeps its images.
    marked = [path for folder in defects or () for path in folder.rglob("*")]
    check_output(output, chain([mask, config], marked, files_of([spec for spec in sources if not is_model(spec)])))
    if report is not None:
        if report.resolve() == output.resolve():
            raise InspectorError(f"the report and the model cannot both be written to {output}")
        check_output(report, chain([mask, config], marked, files_of(sources)))
    result = train_and_teach(sources, defects or (), source_options, area, false_alarm_rate, training, progress, tell)
    if report is not None and result.trained is None:
        tell("No report is written, since good material was not learnt again")
    elif report is not None and result.trained is not None:
        from inspector.training.report import write_report

        write_report(report, result.trained)
    result.checked(force).save(output)
    print(json.dumps(result.facts()) if as_json else "\n".join([*result.sentences(), f"Wrote {output}."]))
    raise typer.Exit(tell_unread(result.losses))
