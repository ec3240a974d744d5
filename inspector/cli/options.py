"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from inspector.recipe.building import Recipe
from inspector_drivers.options import SourceOptions

DEFAULT_FEED = "tcp://127.0.0.1:5555"
DEFAULT_STATE = Path("inspector-state")

_SOURCE_HELP = "An image, a folder or glob of images, a video, genicam://SERIAL or sim://."
OneSource = Annotated[str, typer.Argument(metavar="SOURCE", help=_SOURCE_HELP)]
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_SOURCE_HELP)]
Frames = Annotated[int | None, typer.Option("--frames", min=1, help="Take at most this many frames.")]
Start = Annotated[
    str | None, typer.Option("--start", help="Begin at this frame number, or at a time in a video: 12.5s, 1:30.")
]
End = Annotated[str | None, typer.Option("--end", help="Stop before this frame number or time.")]
Producers = Annotated[
    list[Path] | None, typer.Option("--cti", help="A GenTL producer; by default those in GENICAM_GENTL64_PATH.")
]
BitDepth = Annotated[
    int | None,
    typer.Option("--bit-depth", min=8, max=16, help="Of the values in 16-bit files; by default found from a sample."),
]
Config = Annotated[Path | None, typer.Option("--config", help="A line.toml, whose camera names can then be sources.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line, and nothing else.")]

Model = Annotated[Path | None, typer.Option("--model", "-m", help="A model from `train`.")]
Sensitivity = Annotated[
    float | None, typer.Option("--sensitivity", help="1 is as trained; higher finds more, and alarms more often.")
]
MinSize = Annotated[
    int | None, typer.Option("--min-size", min=0, help="Ignore defects whose longer side has fewer pixels.")
]
Region = Annotated[
    str | None, typer.Option("--region", metavar="X,Y,WIDTH,HEIGHT", help="Inspect only this part of each frame.")
]
Mask = Annotated[
    Path | None,
    typer.Option("--mask", metavar="IMAGE", help="Inspect only where this image, of the frames' size, is white."),
]
DetectorName = Annotated[
    str | None,
    typer.Option("--detector", metavar="NAME", help="texture, prints or appearance; by default it is chosen."),
]
Weights = Annotated[
    Path | None,
    typer.Option(
        "--weights", metavar="FOLDER", help="Holds DINOv2-small's model.safetensors; by default it is downloaded."
    ),
]
Enters = Annotated[
    Literal["bottom", "top", "left", "right"] | None,
    typer.Option(help="Where new material enters the frame; by default as measured, or else the bottom."),
]
Motion = Annotated[
    Literal["parts", "line-scan", "area-scan"] | None,
    typer.Option("--motion", help="How a frame relates to the next; by default the source decides."),
]

State = Annotated[Path, typer.Option("--state", help="The service's state folder.")]
Command = Callable[..., None]


def groups(**makers: Callable[..., object]) -> Callable[[Command], Command]:
    """Replace each named parameter of a command by its maker's options. The command gets what the maker returns."""
    members = {name: signature(make).parameters for name, make in makers.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def call(**given: Any) -> None:
            for name, make in makers.items():
                given[name] = make(**{key: given.pop(key) for key in members[name] if key in given})
            command(**given)

        own = signature(command).parameters
        expanded = (each for name in own for each in (members[name].values() if name in members else [own[name]]))
        vars(call)["__signature__"] = Signature([each.replace(kind=each.KEYWORD_ONLY) for each in expanded])
        return call

    return decorate


def source_options(
    frames: Frames = None, start: Start = None, end: End = None, bit_depth: BitDepth = None, producers: Producers = None
) -> SourceOptions:
    return SourceOptions(frames=frames, start=start, end=end, producers=producers or None, bit_depth=bit_depth)


def recipe(
    model: Model = None,
    classifier: Annotated[Path | None, typer.Option(help="A classifier from `learn`.")] = None,
    sensitivity: Sensitivity = None,
    min_size: MinSize = None,
    region: Region = None,
    mask: Mask = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL",
            help="With a classifier alone: a label of items that pass; by default good, ok, sound and healthy.",
        ),
    ] = None,
) -> Recipe:
    return Recipe(model, classifier, sensitivity, min_size, region, mask, accept or None)


def geometry(
    mm_per_pixel: Annotated[
        str | None, typer.Option(metavar="X|ACROSS,ALONG", help="The resolution on the material.")
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From `calibrate`; it replaces --mm-per-pixel.")
    ] = None,
    motion: Motion = None,
    enters: Enters = None,
    mm_per_count: Annotated[float | None, typer.Option(help="Follow the camera's encoder, at this scale.")] = None,
    mm_per_second: Annotated[float | None, typer.Option(help="Take the web to move at this set speed.")] = None,
) -> dict[str, Any]:
    """The options by name, which are fields of `Geometry`."""
    return locals()
