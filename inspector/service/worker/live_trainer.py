"""Learns a new article from a stretch of a camera's frames."""

import threading
from collections.abc import Callable
from functools import partial

from inspector.errors import InspectorError
from inspector.feed.setup import TrainingFacts
from inspector.service.protocol import TrainingProgress, TrainingRequest, TrainingResult
from inspector_drivers.frames import Frame
from inspector_models.detector import Tuning
from inspector_models.errors import ModelError

MAX_TRAINING_BYTES = 1_000_000_000  # fifty frames of 20 megapixels; past it training takes fewer than asked

Report = Callable[[TrainingProgress | TrainingResult], None]


class LiveTrainer:
    """Gathers frames until it has enough, and then trains on a thread of its own while the camera goes on."""

    def __init__(self, training: TrainingRequest, area: Tuning, live: bool, report: Report) -> None:
        self.training, self._area, self._live, self._report = training, area, live, report
        self.has_enough = False
        self._frames: list[Frame] = []
        self._bytes = 0

    def add(self, frame: Frame) -> None:
        if self.has_enough:
            return
        self._frames.append(frame)
        self._bytes += frame.pixels.nbytes
        self._tell(len(self._frames))
        if len(self._frames) >= self.training.frames or self._bytes > MAX_TRAINING_BYTES:
            self.has_enough = True
            threading.Thread(target=self._run, name="teaching", daemon=True).start()

    def _tell(self, frames: int, step: str | None = None) -> None:
        self._report(TrainingProgress(self.training, frames, step))

    def _run(self) -> None:
        frames, self._frames = self._frames, []
        try:
            learnt = self._learn(frames)
        except Exception as error:  # whatever it is, the operator must hear that training has ended
            expected = isinstance(error, InspectorError | ModelError | OSError)
            reason = str(error).partition(" `train --report")[0]  # the flags of `train` are no way out here
            self._report(TrainingResult(self.training, reason if expected else repr(error)))
        else:
            self._report(TrainingResult(self.training, learnt=learnt))

    def _learn(self, frames: list[Frame]) -> TrainingFacts:
        tell = partial(self._tell, len(frames))
        tell("Preparing the frames")
        from inspector.training.choosing import TrainingOptions
        from inspector.training.learning import learn
        from inspector.training.summary import facts

        result = learn(frames, self._area, options=TrainingOptions(weights=self.training.weights), tell=tell)
        detector = result.checked()
        self.training.model.parent.mkdir(parents=True, exist_ok=True)
        detector.save(self.training.model)
        said, seconds = facts(result), frames[-1].time - frames[0].time
        smallest = said["smallest_defect"] or {}
        return TrainingFacts(
            **{key: value for key, value in said.items() if key in TrainingFacts.model_fields},
            smallest_pixels=smallest.get("size"),
            smallest_contrast=smallest.get("contrast"),
            camera_rate=(frames[-1].number - frames[0].number) / seconds if self._live and seconds > 0 else None,
        )
