"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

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
Classifier = Annotated[Path | None, typer.Option("--classifier", help="A classifier from `learn`.")]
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
Accept = Annotated[
    list[str] | None,
    typer.Option(
        "--accept",
        metavar="LABEL",
        help="With a classifier alone: a label of items that pass; by default good, ok, sound and healthy.",
    ),
]
MmPerPixel = Annotated[
    str | None, typer.Option("--mm-per-pixel", metavar="X|ACROSS,ALONG", help="The resolution on the material.")
]
Motion = Annotated[
    Literal["parts", "line-scan", "area-scan"] | None,
    typer.Option("--motion", help="How a frame relates to the next; by default the source decides."),
]
Enters = Annotated[
    Literal["bottom", "top", "left", "right"] | None,
    typer.Option("--enters", help="Where new material enters the frame; by default as measured, or else the bottom."),
]
MmPerCount = Annotated[float | None, typer.Option("--mm-per-count", help="Follow the camera's encoder, at this scale.")]
MmPerSecond = Annotated[float | None, typer.Option("--mm-per-second", help="Take the web to move at this set speed.")]

State = Annotated[Path, typer.Option("--state", help="The service's state folder.")]
