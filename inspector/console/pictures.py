"""Live pictures, shared by all open pages so that the service's cost does not grow with them."""

import base64
import threading
import time
from typing import Any

from inspector.feed.client import FeedClient

FRESH_SECONDS = 0.2
FROZEN_SECONDS = 3.0  # a picture that has not changed for this long is marked, or it would pass for live


class Pictures:
    def __init__(self, client: FeedClient) -> None:
        self._client = client
        self._lock = threading.Lock()
        self._latest: dict[str, dict[str, Any]] = {}
        self._fetched: dict[str, float] = {}
        self._changed: dict[str, float] = {}

    def latest(self, camera: str) -> dict[str, Any] | None:
        """The service's facts about the picture, with `jpeg` in base64 and a `note` for the operator."""
        with self._lock:
            if camera not in self._latest or time.monotonic() - self._fetched[camera] > FRESH_SECONDS:
                picture = self._client.picture(camera)
                if picture is None:
                    return None
                self._fetched[camera] = time.monotonic()
                if picture.facts["time"] != self._latest.get(camera, {}).get("time"):
                    self._changed[camera] = self._fetched[camera]
                self._latest[camera] = picture.facts | {"jpeg": base64.b64encode(picture.image).decode()}
            still = time.monotonic() - self._changed[camera]
            return self._latest[camera] | {
                "note": f"No new picture for {still:.0f} s" if still > FROZEN_SECONDS else None
            }
