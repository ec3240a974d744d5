"""One call of `inspect`: its settings, from flags and from line.toml, and its run."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inspector.errors import InspectorError
from inspector.extras import require_extra
from inspector.feed.messages import DEFAULT_CAMERA, Event, FrameMessage, Gap, Message, SettingsEvent
from inspector.offline.crops import CropStore
from inspector.offline.drawings import Drawings, prepare_folder
from inspector.offline.local import inspect_here, messages_of
from inspector.offline.recordings import Inspected, Recording, find_recordings
from inspector.offline.summary import Totals
from inspector.pipeline.inspection import Inspector
from inspector.recipe.building import Recipe
from inspector.roll.grading import GradingRules
from inspector.roll.ledger import Ledger, Roll
from inspector.tracking.geometry import Geometry
from inspector_drivers.listing import printable
from inspector_drivers.options import SourceOptions

Progress = Callable[[Iterator[list[Message]], str, int | None], Iterator[list[Message]]]


@dataclass(frozen=True, slots=True)
class Job:
    """What `inspect` is to do. `geometry` holds the fields of `Geometry`; None takes the default."""

    sources: Sequence[str]
    options: SourceOptions
    recipe: Recipe
    geometry: dict[str, Any] = field(default_factory=dict)
    camera: str | None = None
    article: str | None = None
    grading: GradingRules = field(default_factory=GradingRules)
    draw: Path | None = None
    report: Path | None = None
    scheduler: str | None = None
    threads: int | None = None

    def run(self, *, as_json: bool, progress: Progress) -> bool:
        """Print the results, and return whether all frames and all material between them were inspected."""
        inspector, recordings = self.recipe.build(crops=bool(self.report)), self._recordings()
        began, complete = time.perf_counter(), True
        totals, ledger = Totals(), Ledger(items_kept=None if self.report else 0)
        with ExitStack() as stack:
            crops = stack.enter_context(closing(CropStore()))
            messages = messages_of(
                self._inspect(recordings, inspector, stack),
                limit=self.options.frames,
                camera=self.camera or DEFAULT_CAMERA,
                article=self.article,
                grading=self.grading.model_dump(mode="json"),
                keep_crops=crops.put,
            )
            stack.callback(messages.close)
            for batch in progress(_by_frame(messages), "Inspecting", self._length(recordings)):
                for message in batch:
                    if line := message.model_dump_json() if as_json else totals.add(message):
                        sys.stdout.write(line + "\n")
                    if isinstance(message, Event) and (self.report or not as_json):
                        ledger.add(message)
                    if self.report and isinstance(message, FrameMessage):
                        self._note_recipe(ledger.rolls[-1], message, inspector)
                    complete = complete and not isinstance(message, Gap)
            if not as_json:
                print(*totals.lines(ledger, time.perf_counter() - began), sep="\n")
            if self.report:
                from inspector.roll.report import write_rolls

                write_rolls(self.report, ledger.rolls, crops.get)
        return complete

    def _note_recipe(self, roll: Roll, frame: FrameMessage, inspector: Inspector) -> None:
        """Tell the roll's report what inspected it, as the service does at a roll's first frame."""
        if roll.recipes:
            return
        file = self.recipe.model or self.recipe.classifier
        changes = {
            "article": self.article,
            "model": next(part.hash_ for part in (inspector.detector, inspector.classifier) if part is not None),
            "model_name": printable(file.name) if isinstance(file, Path) else None,
            "sensitivity": inspector.tuning.sensitivity if inspector.detector else None,
            "frame": frame.frame,
        }
        roll.add(SettingsEvent(camera=frame.camera, time=frame.time, roll=roll.id, changes=changes))

    def _recordings(self) -> list[Recording]:
        recordings = find_recordings(self.sources, self.options, Geometry.of(**self.geometry))
        if self.report:
            from inspector.roll.report import check_report_path

            check_report_path(self.report)
            if self.report.resolve() in map(Path.resolve, self.recipe.files):
                raise InspectorError(f"the report would replace the input {self.report}")
        if self.draw is None:
            return recordings
        prepare_folder(self.draw, [*self.sources, *([str(self.recipe.mask)] if self.recipe.mask else [])])
        return [
            replace(recording, drawings=Drawings(self.draw, f"{index:03d}-" if len(recordings) > 1 else ""))
            for index, recording in enumerate(recordings, 1)
        ]

    def _inspect(self, recordings: list[Recording], inspector: Inspector, stack: ExitStack) -> Iterable[Inspected]:
        if self.scheduler is None:
            return inspect_here(recordings, inspector, self.threads)
        if self.threads:
            raise InspectorError("--threads has no effect on a cluster, whose workers have their own")
        require_extra("dask", "distributed")
        from inspector.offline.cluster import connect, inspect_on_cluster

        if live := next((recording for recording in recordings if recording.live), None):
            raise InspectorError(f"{live.specs[0]} is live, and a cluster inspects only recordings")
        return inspect_on_cluster(stack.enter_context(connect(self.scheduler)), recordings, self.recipe, inspector)

    def _length(self, recordings: list[Recording]) -> int | None:
        lengths = [recording.length for recording in recordings if recording.length is not None]
        if len(lengths) < len(recordings):
            return None
        return min(sum(lengths), self.options.frames or sum(lengths))


def _by_frame(messages: Iterator[Message]) -> Iterator[list[Message]]:
    """Batches with one frame's message each, so that a progress bar counts frames."""
    batch: list[Message] = []
    has_frame = False
    try:
        for message in messages:
            if message.type == "frame" and has_frame:
                yield batch
                batch = []
            has_frame = has_frame or message.type == "frame"
            batch.append(message)
    except Exception:
        yield batch  # what was found before a source failed is still printed
        raise
    yield batch
