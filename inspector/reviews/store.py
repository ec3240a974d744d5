"""The reviews of a state folder: a JSON file for each, beside the whole frames that they lie in. Nothing expires."""

import hashlib
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from inspector.errors import InspectorError
from inspector.feed.journal import Journal
from inspector.feed.messages import DEFAULT_ARTICLE, DEFAULT_CAMERA, Defect, Review, RollEvent
from inspector.folders import FRAMES, REVIEWS
from inspector_models.store.atomic import write_atomically


class Reviewed(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    """The latest word on one defect. This is a stored format."""

    format: Literal[1] = 1
    time: AwareDatetime
    decision: Literal["confirmed", "dismissed", "relabelled"]
    label: str | None = None  # the operator's
    marked: bool = False  # the model missed it, and an operator drew its box
    camera: str
    article: str
    defect: Defect
    crop: bytes | None = None  # a PNG


def frame_name(time: datetime, number: int) -> str:
    """Names one frame of a camera. The number alone would not, since it starts from 0 with the service."""
    return f"{time.astimezone(UTC):%Y%m%dT%H%M%S.%fZ}-{number}"


class ReviewStore:
    def __init__(self, state: Path) -> None:
        self._state, self._folder = state, state / REVIEWS

    def __len__(self) -> int:
        return sum(1 for _ in self._folder.glob("*.json"))

    def get(self, id: str) -> Reviewed | None:
        return _read(path) if (path := self._path(id)).exists() else None

    def frame_path(self, defect: Defect) -> Path:
        """Where the frame of a reviewed defect belongs: a NumPy array, of 8 bits or else scaled to 16."""
        name = frame_name(defect.time, defect.frame)
        return self._folder / FRAMES / (defect.camera or DEFAULT_CAMERA) / f"{name}.npy"

    def put(self, reviewed: Reviewed) -> None:
        """Store it durably, with its frame if that has not expired."""
        frame = self.frame_path(reviewed.defect)
        expiring = self._state / frame.relative_to(self._folder)
        try:
            frame.parent.mkdir(parents=True, exist_ok=True)
            if not frame.exists() and expiring.exists():
                with expiring.open("rb") as source, write_atomically(frame) as target:
                    shutil.copyfileobj(source, target)
            with write_atomically(self._path(reviewed.defect.id)) as file:
                file.write(reviewed.model_dump_json().encode())
        except OSError as error:
            raise InspectorError(f"cannot store the review in {self._folder}: {error.strerror}") from error

    def all(self, journal: Journal) -> list[Reviewed]:
        """Every review, the oldest first, also those that only the journal holds."""
        stored = map(_read, self._folder.glob("*.json"))
        return sorted([*stored, *self.only_in(journal)], key=lambda reviewed: reviewed.time)

    def only_in(self, journal: Journal) -> Iterator[Reviewed]:
        """The reviews that a journal of format 1 recorded, as events alone."""
        found: dict[str, Reviewed] = {}
        for review in journal.reviews():
            if not self._path(review.id).exists() and (now := with_review(journal, found.get(review.id), review)):
                found[review.id] = now
        return iter(found.values())

    def _path(self, id: str) -> Path:
        return self._folder / f"{hashlib.sha256(id.encode()).hexdigest()[:24]}.json"


def with_review(journal: Journal, earlier: Reviewed | None, review: Review) -> Reviewed | None:
    """The record of a defect after `review`. None if neither the journal nor `earlier` holds the defect."""
    defect = review.marked or journal.defect(review.id) or (earlier.defect if earlier else None)
    if defect is None:
        return None
    return Reviewed(
        time=review.time,
        decision=review.decision,
        label=review.label or (earlier.label if earlier else None),
        marked=earlier.marked if earlier else review.marked is not None,
        camera=defect.camera or DEFAULT_CAMERA,
        article=defect.article or (earlier.article if earlier else _article_of_roll(journal, defect.roll)),
        defect=defect,
        crop=journal.crop(review.id) or (earlier.crop if earlier else None),
    )


def is_later(review: Path, other: Path) -> bool:
    """Whether the file `review` is whole, and holds a later word on its defect than the file `other`."""
    try:
        return _read(review).time > _read(other).time
    except (InspectorError, FileNotFoundError):
        return False


def _article_of_roll(journal: Journal, roll: str | None) -> str:
    events = journal.events(roll) if roll else ()
    return next((event.article for event in events if isinstance(event, RollEvent)), None) or DEFAULT_ARTICLE


def _read(path: Path) -> Reviewed:
    try:
        return Reviewed.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InspectorError(f"the review {path} is damaged, or from a newer version; restore or delete it") from error
