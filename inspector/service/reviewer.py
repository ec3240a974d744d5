"""The service's part in reviews: shows kept frames, takes decisions and marks, and stores them with their pixels."""

import itertools
import threading
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from inspector.errors import InspectorError
from inspector.feed import commands
from inspector.feed.messages import Box, Defect, Review, RotatedRectangle, moment
from inspector.feed.requests import FrameQuery
from inspector.feed.server.feed import FeedServer
from inspector.reviews.deciding import decide
from inspector.reviews.store import ReviewStore, frame_name, with_review
from inspector.service.protocol import FrameRequest
from inspector.service.supervisor import CameraSupervisor, camera_named

ANSWER_SECONDS = 10.0  # for a camera's process to draw or write one frame


class Reviewer:
    """Call its methods without the cameras' lock: they wait for the disk."""

    def __init__(self, cameras: Mapping[str, CameraSupervisor], feed: FeedServer, changed: threading.Condition) -> None:
        self._cameras, self._feed, self._changed = cameras, feed, changed
        self._store = ReviewStore(feed.journal.state)
        self._numbers = itertools.count()

    def picture(self, camera: str, query: FrameQuery) -> tuple[dict[str, Any], bytes]:
        """The facts and the JPEG of a kept frame."""
        with self._changed:
            frame, facts = camera_named(self._cameras, camera).frames.find(query)
        return facts | {"camera": camera}, self._ask(camera, frame.name)

    def review(self, command: commands.ReviewDefect) -> Review:
        self._feed.flush()
        review, reviewed = decide(self._feed.journal, command)
        if not self._store.frame_path(reviewed.defect).exists():
            with suppress(InspectorError):  # the frame may still be on the disk, and if not, the crop must do
                self._copy_frame(reviewed.defect)
        self._store.put(reviewed)
        self._feed.submit([review])
        return review

    def mark(self, command: commands.MarkMiss) -> Review:
        """Journal a missed defect as a review, not as a `defect` event, which a PLC would act on far too late."""
        with self._changed:
            verdict, place = camera_named(self._cameras, command.camera).frames.named(command.frame)
        x, y, width, height = command.box
        if min(x, y) < 0 or min(width, height) < 1 or x + width > verdict.width or y + height > verdict.height:
            raise InspectorError(f"the box must lie inside the frame, of {verdict.width} x {verdict.height} pixels")
        rotated = RotatedRectangle(center_x=x + width / 2, center_y=y + height / 2, width=width, height=height, angle=0)
        box = Box(x=x, y=y, width=width, height=height, area=width * height, rotated=rotated)
        key = f"{command.camera}/{command.frame}/{command.box}"  # so that a command sent twice marks once
        defect = Defect(
            camera=command.camera,
            time=moment(verdict.time),
            id=f"{command.camera}-mark-{uuid.uuid5(uuid.NAMESPACE_URL, key).hex[:12]}",
            final=True,
            box=box,
            score=verdict.score or 0.0,
            roll=place.roll,
            position=place.position(box),
            **{
                name: getattr(verdict, name)
                for name in ("frame", "source", "sensitivity", "article", "model", "encoder", "media_time")
            },
        )
        crop = self._copy_frame(defect)
        review = Review(
            camera=defect.camera,
            roll=defect.roll,
            id=defect.id,
            decision="confirmed",
            label=command.label,
            marked=defect,
        )
        reviewed = with_review(self._feed.journal, None, review)
        assert reviewed
        self._store.put(reviewed.model_copy(update={"crop": crop}))
        self._feed.submit([review], {defect.id: crop})
        return review

    def _copy_frame(self, defect: Defect) -> bytes:
        """Have the defect's frame written among the reviews, and return the PNG of its crop."""
        box, name = defect.box, frame_name(defect.time, defect.frame)
        return self._ask(
            defect.camera or "", name, self._store.frame_path(defect), (box.x, box.y, box.width, box.height)
        )

    def _ask(
        self, name: str, frame: str, copy_to: Path | None = None, box: tuple[int, int, int, int] = (0, 0, 0, 0)
    ) -> bytes:
        camera, number = camera_named(self._cameras, name), next(self._numbers)
        with self._changed:
            if camera.send_if_running(FrameRequest(number, frame, copy_to, box)):
                self._changed.wait_for(lambda: number in camera.answers or camera.phase != "running", ANSWER_SECONDS)
            answer = camera.answers.pop(number, None)
        if answer is None or answer.error:
            raise InspectorError(answer.error if answer else f"the camera {name} does not answer")
        return answer.image
