"""The console's web application: the page's files, and the JSON that it polls."""

import mimetypes
import threading
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Body, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from pydantic_core import to_json

from inspector.console import period, setup_api, teaching_api
from inspector.console.downloads import report_response
from inspector.console.guard import PAGES, Guard, refusal
from inspector.console.pictures import PictureCache
from inspector.console.retraining import Retrainer
from inspector.console.roll_cache import UnknownRollError
from inspector.console.views import defect_view, roll_view
from inspector.console.watch import LineWatch
from inspector.console.web import Watch, json_response
from inspector.errors import InspectorError
from inspector.feed.client import NoAnswerError
from inspector.feed.commands import Command, Deploy
from inspector.reviews.export import file_name
from inspector.reviews.store import ReviewStore
from inspector.roll.report import FORMATS

ROLLS_LISTED = 100
STATIC = Path(__file__).with_name("static")

api = APIRouter(prefix="/api")


def create_app(watch: LineWatch, retrainer: Retrainer, token: str | None, port: int) -> FastAPI:
    # Windows takes the types from its registry, where .js is often plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    app.state.watch, app.state.pictures = watch, PictureCache(watch.client)
    app.state.retrainer, app.state.closing = retrainer, threading.Event()
    app.middleware("http")(Guard(token, port))
    app.include_router(api)
    app.include_router(period.api)
    app.include_router(setup_api.api)
    app.include_router(teaching_api.api)
    app.add_route("/", lambda _: HTMLResponse(PAGES.get_template("index.html").render()))
    app.mount("/", StaticFiles(directory=STATIC))
    app.add_exception_handler(UnknownRollError, _unknown_roll)
    app.add_exception_handler(NoAnswerError, _no_service)
    app.add_exception_handler(InspectorError, lambda _, error: refusal(409, str(error)))
    app.exception_handler(RequestValidationError)(_invalid)
    return app


def _unknown_roll(request: Request, _: Exception) -> Response:
    is_read = request.app.state.watch.progress is None
    return refusal(404, "There is no such roll." if is_read else "Waiting for the journal\N{HORIZONTAL ELLIPSIS}")


def _no_service(request: Request, _: Exception) -> Response:
    """In plain words where a person has followed a link."""
    text = "The inspection service does not answer."
    return PlainTextResponse(text, 503) if "text/html" in request.headers.get("accept", "") else refusal(503, text)


def _invalid(_: Request, error: RequestValidationError) -> Response:
    return refusal(422, "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors()))


@api.get("/state")
def state(watch: Watch) -> Response:
    return json_response(watch.state())


@api.post("/command")
def command(watch: Watch, payload: Annotated[Command, Body(discriminator="action")]) -> Response:
    if isinstance(payload, Deploy):  # it names a file on the service's computer
        return refusal(403, "The page deploys only a model that it has retrained.")
    return json_response(watch.command(payload))


@api.get("/picture")
def picture(request: Request, camera: str) -> Response:
    """A line of JSON and then the JPEG, in one answer, so that the boxes are always those of the picture."""
    latest = request.app.state.pictures.latest(camera)
    if latest is None:
        return refusal(404, "No picture yet")
    return Response(to_json(latest.facts) + b"\n" + latest.image, media_type="application/octet-stream")


@api.get("/crop")
def crop(watch: Watch, id: str) -> Response:
    with watch.history() as history:
        png = history.crop(id)
    return Response(png, media_type="image/png") if png else refusal(404, "No picture is kept of it.")


@api.get("/rolls")
def rolls(watch: Watch, search: str = "") -> Response:
    found = [listed._asdict() for listed in watch.cache.summaries(search, ROLLS_LISTED + 1)]
    return json_response(
        {
            "rolls": found[:ROLLS_LISTED],
            "more": len(found) > ROLLS_LISTED,
            "complete": watch.progress is None,
            "reviewed": len(ReviewStore(folder)) if (folder := watch.journal_folder) else 0,
        }
    )


@api.get("/rolls/{key}")
def roll(
    watch: Watch,
    key: int,
    length: Annotated[float | None, Query(ge=1, le=1e12)] = None,
    end: Annotated[float | None, Query(ge=-1e12, le=1e12)] = None,
    before: int | None = None,
) -> Response:
    with watch.cache.open(key) as opened:
        return json_response(roll_view(*opened, length, end, before))


@api.get("/rolls/{key}/defects/{row}")
def defect(watch: Watch, key: int, row: int) -> Response:
    with watch.cache.open(key) as opened:
        if not 0 <= row < len(opened.roll.defects.entries):
            return refusal(404, "There is no such defect.")
        return json_response(defect_view(*opened, row))


@api.get("/rolls/{key}/report.{ending}")
def report(watch: Watch, key: int, ending: Literal["html", "csv", "json"]) -> Response:
    found = watch.cache.copy(key)
    with watch.history() as history:
        text = "".join(FORMATS[f".{ending}"]([found], history.crop))
    later_pass = f" pass {found.pass_number}" if found.pass_number > 1 else ""
    return report_response(text, file_name(found.id or "report") + later_pass, ending)
