"""What the page's Teach view asks for: kept frames, the reviews, and retraining."""

import tempfile
import zipfile
from collections.abc import Iterator
from typing import IO, Annotated

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from inspector.console.guard import refusal
from inspector.console.web import Watch, json_response
from inspector.feed.commands import Describe
from inspector.feed.journal import Journal
from inspector.feed.requests import FrameQuery, PictureRequest
from inspector.reviews.export import exported_files
from inspector.reviews.store import ReviewStore

FRAME_SECONDS = 12.0  # longer than the service waits for a camera's process

api = APIRouter(prefix="/api")


@api.get("/frames/{camera}")
def kept_frame(watch: Watch, camera: str, query: Annotated[FrameQuery, Query()]) -> Response:
    """As /picture, for the frame that the query chooses."""
    options = {"kept": query.model_dump(mode="json")}
    reply, jpeg = watch.client.ask(PictureRequest(camera=camera, options=options), FRAME_SECONDS)
    return Response(to_json(reply.result) + b"\n" + jpeg, media_type="application/octet-stream")


@api.get("/reviewed.zip")
def reviewed(request: Request, watch: Watch) -> Response:
    if (folder := watch.journal_folder) is None:
        return refusal(404, "The reviews are in the service's state folder; start the console with --state.")
    store, packed = ReviewStore(folder), tempfile.TemporaryFile()  # noqa: SIM115 - the response reads it
    with Journal(folder) as journal, zipfile.ZipFile(packed, "w") as archive:
        for place, content in exported_files(store, store.all(journal)):
            if request.app.state.closing.is_set():  # the process aborts if it ends while this thread is in OpenCV
                return refusal(503, "The console is closing.")
            archive.writestr(str(place), content)
    packed.seek(0)
    return StreamingResponse(_chunks(packed), media_type="application/zip")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk


@api.get("/retraining")
def retraining(request: Request) -> Response:
    return json_response(request.app.state.retrainer.status())


@api.post("/retraining/start")
def start_retraining(request: Request, watch: Watch, camera: Annotated[str, Body(embed=True)]) -> Response:
    request.app.state.retrainer.start(watch.command(Describe()), camera)
    return retraining(request)


@api.post("/retraining/deploy")
def deploy(request: Request, watch: Watch, even_if_worse: Annotated[bool, Body(embed=True)]) -> Response:
    line = watch.command(request.app.state.retrainer.deploy_command(even_if_worse=even_if_worse))
    request.app.state.retrainer.discard()
    return json_response(line)


@api.post("/retraining/discard")
def discard(request: Request) -> Response:
    request.app.state.retrainer.discard()
    return json_response(None)
