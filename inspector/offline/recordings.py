"""From one recording to its verdicts."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from inspector.errors import InspectorError
from inspector.offline.drawings import Drawings
from inspector.pipeline.inspection import Inspector
from inspector.pipeline.parallel import map_frames
from inspector.pipeline.verdict import Verdict
from inspector.recipe.building import with_geometry
from inspector.tracking.geometry import Geometry
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.opening import open_sources, split_recordings
from inspector_drivers.options import SourceOptions


class Inspected(NamedTuple):
    """One recording's verdicts and losses, in order and numbered from 0."""

    name: str
    geometry: Geometry
    results: Callable[[int | None], Generator[Verdict | Loss, None, None]]  # takes the number of frames still wanted


@dataclass(frozen=True, slots=True)
class Recording:
    """A video, a set of images or a stretch from a camera. It becomes one roll, and on a cluster one task."""

    specs: Sequence[str]
    options: SourceOptions
    geometry: Geometry  # with the source's own motion
    length: int | None
    live: bool
    drawings: Drawings | None = None

    def inspect(
        self, inspector: Inspector, threads: int | None, frames: int | None
    ) -> Generator[Verdict | Loss, None, None]:
        with open_sources(self.specs, replace(self.options, frames=frames)) as source:
            yield from inspect_frames(source, inspector, self.geometry, threads, self.drawings)


def find_recordings(specs: Sequence[str], options: SourceOptions, geometry: Geometry) -> list[Recording]:
    """Open each once, so that a wrong name or setting is refused before any result is given."""
    recordings = []
    for group in split_recordings(specs):
        with open_sources(group, options) as source:
            if source.endless and options.end is None:
                raise InspectorError(f"{group[0]} never ends: take a part of it with --frames, or use `run`")
            if geometry.mm_per_second and source.motion == "parts":
                raise InspectorError(f"{group[0]}: a set speed needs the frames' times, and images have none")
            recordings.append(Recording(group, options, geometry.for_source(source.motion), source.length, source.live))
    return recordings


def inspect_frames(
    frames: Iterable[Frame | Loss],
    inspector: Inspector,
    geometry: Geometry,
    threads: int | None = None,
    drawings: Drawings | None = None,
) -> Generator[Verdict | Loss, None, None]:
    """The verdict or loss of each frame, in order, with the motion measured as `geometry` needs."""
    inspector = replace(with_geometry(inspector, geometry), heat=drawings is not None)

    def inspect_and_draw(frame: Frame, previous: Frame | None) -> Verdict:
        if frame.number == 0 and (reason := inspector.calibration_fault(frame)):
            raise InspectorError(f"{frame.source}: {reason}")
        verdict = inspector.try_inspect(frame, previous)
        if drawings is None:
            return verdict
        drawings.write(frame, verdict)
        return replace(verdict, heat=None)

    with closing(map_frames(inspect_and_draw, frames, threads or inspector.threads)) as results:
        yield from results
