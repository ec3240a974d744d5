"""The `calibrate` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from inspector.cli import options
from inspector.cli.outputs import check_output
from inspector.errors import InspectorError
from inspector_drivers.options import SourceOptions

if TYPE_CHECKING:
    from inspector.calibration.mapping import Calibration

app = typer.Typer()

SquareMm = Annotated[
    float | None,
    typer.Option(help="The measured side of a square. Needed for a plain chessboard, or a print that is not to scale."),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it here, for --calibration.")
]


@app.command()
@options.groups(source_options=options.source_options)
def calibrate(
    source_options: SourceOptions,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE]...", help="Images or a recording of the target, or a camera that sees it."),
    ] = None,
    output: Output = None,
    square_mm: SquareMm = None,
    motion: options.Motion = None,
    region: Annotated[
        str | None, typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="Calibrate only this part of the frame.")
    ] = None,
    config: options.Config = None,
    as_json: options.Json = False,
    target: Annotated[
        Path | None,
        typer.Option(metavar="FILE.pdf", help="Write the target to print, with squares of 5, 10, 20 or 40 mm."),
    ] = None,
    paper: Annotated[Literal["a4", "letter"] | None, typer.Option(help="Of --target.  [default: a4]")] = None,
) -> None:
    """Measure millimetres a pixel, the lens and the tilt from a printed target."""
    if target is not None:
        if sources or output:
            raise InspectorError("--target only writes the sheet to print; calibrate from a SOURCE without it")
        _write_target(target, paper or "a4", square_mm, as_json)
        return
    if not sources or paper:
        raise InspectorError("give a SOURCE that shows the target, or --target FILE.pdf for the sheet to print")

    from inspector.calibration.watching import calibrate_from
    from inspector.pipeline.tuning import make_tuning, rectangle_of
    from inspector.settings.sources import resolve_source
    from inspector_drivers.opening import open_sources

    if output:
        check_output(output, [*sources, config])
    area = make_tuning(region=region)
    if config and len(sources) == 1:
        sources[0], source_options, camera = resolve_source(sources[0], config, source_options)
        if camera:
            motion = motion or camera.motion
            area = area if region else make_tuning(region=camera.region, mask=camera.mask)
    with open_sources(sources, source_options) as source:
        calibration = calibrate_from(
            source,
            line_scan=motion == "line-scan" if motion else None,
            square_mm=square_mm,
            region=rectangle_of(area),
            tell=lambda advice: typer.echo(advice, err=True),
            on_loss=lambda loss: (
                None if source.live else typer.echo(f"not read: {loss.source}: {loss.reason}", err=True)
            ),
        )
    show_calibration(calibration, output, as_json)
    if not (output or as_json):
        print("To correct the lens and tilt, write the calibration with -o FILE, and give --calibration FILE.")


def show_calibration(calibration: "Calibration", output: Path | None, as_json: bool) -> None:
    """Print it, and write it to `output` if there is one."""
    if output:
        calibration.save(output)
    if as_json:
        print(calibration.model_dump_json())
        return
    across, along = calibration.mm_per_pixel
    views = f"{calibration.views} view{'s' * (calibration.views > 1)}"
    print(f"{across:.5g} mm a pixel" + ("" if calibration.height else f" across, and {along:.5g} along"))
    print(
        f"From {views} of squares of {calibration.square_mm:g} mm, which covered {calibration.covered:.0%} of the "
        f"{'region' if calibration.region else 'frame'}.\n"
        f"Expect positions within {calibration.error_mm:.2g} mm, which is {calibration.error_percent:.2g}% of the view."
        f"\nWith that scale alone, they are off by up to {calibration.largest_correction_mm:.1f} mm."
    )
    if output:
        print(f"Wrote {output}")


def _write_target(path: Path, paper: str, square_mm: float | None, as_json: bool) -> None:
    import json

    from inspector.calibration.sheet import RULE_MM, target_pdf
    from inspector_drivers.boards import DEFAULT_SQUARE_MM
    from inspector_models.store.atomic import write_atomically

    if path.suffix.lower() != ".pdf":
        raise InspectorError(f"the target is a PDF: name it {path.stem or 'target'}.pdf")
    check_output(path)
    square_mm = DEFAULT_SQUARE_MM if square_mm is None else square_mm
    page = target_pdf(paper, square_mm)
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as file:
        file.write(page)
    advice = f"Wrote {path}. Print it at 100%, and check that its ruler measures {RULE_MM} mm."
    print(json.dumps({"target": str(path), "paper": paper, "square_mm": square_mm}) if as_json else advice)
