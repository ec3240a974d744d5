"""The summary of a shift or a week, for the page and as a file."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response

from inspector.console.downloads import report_response
from inspector.console.web import Watch, json_response
from inspector.errors import InspectorError
from inspector.feed.journal.search import JournalSearch
from inspector.roll.period.figures import PeriodSummary
from inspector.roll.period.formats import FORMATS
from inspector.roll.period.reading import summarise
from inspector.roll.period.tables import sheet
from inspector.roll.times import Period

api = APIRouter(prefix="/api")


def _summary(watch: Watch, since: str, until: str | None = None) -> PeriodSummary:
    now = datetime.now(UTC)
    period = Period.parse(since, until, now)
    folder = watch.journal_folder
    if folder is None:
        raise InspectorError("a summary is read from the service's journal; start the console with its --state")
    with JournalSearch(folder) as journal:
        return summarise(journal, period, now)


Asked = Annotated[PeriodSummary, Depends(_summary)]


@api.get("/summary")
def summary(found: Asked) -> Response:
    """`period` is exact, so that a file asked for later covers the same time."""
    content = {"sheet": sheet(found), "period": {"since": found.period.since, "until": found.period.until}}
    return json_response(content)


@api.get("/summary.{ending}")
def summary_file(found: Asked, ending: Literal["html", "csv", "json"]) -> Response:
    name = f"summary {found.period.since.astimezone():%Y-%m-%d %H%M}"
    return report_response(FORMATS[f".{ending}"](found), name, ending)
