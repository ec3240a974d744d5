"""The `report` and `export` commands, which read a state folder and need no running service."""

import sys
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from inspector.cli import options
from inspector.errors import InspectorError

app = typer.Typer()


@app.command()
def report(
    output: Annotated[Path, typer.Option("--output", "-o", help="The report: a .html, .csv or .json file.")],
    roll: Annotated[str | None, typer.Argument(metavar="[ROLL]", help="The roll's id; by default the newest.")] = None,
    state: options.State = options.DEFAULT_STATE,
    number: Annotated[
        int | None, typer.Option("--pass", min=1, help="Of a roll that ran several times; by default the latest.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="Sum up a period, from this local time: 2026-03-02, 06:00, today, 8h, 7d."),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="The period's end; by default now.")] = None,
) -> None:
    """Write a roll's map, crops, totals and grade, or with --since the summary of a shift or a week."""
    if since is None and until is not None:
        raise InspectorError("--until needs --since")
    if since is None:
        _report_roll(output, state, roll, number)
    elif roll is None and number is None:
        _report_period(output, state, since, until)
    else:
        raise InspectorError("give either a roll or --since; put quotes around a date with a time")
    print(f"Wrote {output}", file=sys.stderr)


def _report_roll(output: Path, state: Path, roll: str | None, number: int | None) -> None:
    from inspector.feed.journal import Journal
    from inspector.roll.report import check_report_path, write_rolls
    from inspector.roll.stored import read_roll, saved_positions
    from inspector.roll.summary import assess, views_so_far

    check_report_path(output)
    with Journal(state) as journal:
        found = read_roll(journal, roll, number)
        if not found.ended:
            found.views = views_so_far(found, saved_positions(journal))
        write_rolls(output, [found], journal.crop)
    print(assess(found).summary.in_words())


def _report_period(output: Path, state: Path, since: str, until: str | None) -> None:
    from inspector.feed.journal.search import JournalSearch
    from inspector.roll.period.formats import FORMATS, in_words
    from inspector.roll.period.reading import summarise
    from inspector.roll.report import check_report_path
    from inspector.roll.times import Period
    from inspector_models.store.atomic import write_atomically

    check_report_path(output)
    now = datetime.now(UTC)
    period = Period.parse(since, until, now)
    with JournalSearch(state) as journal:
        summary = summarise(journal, period, now)
    with write_atomically(output) as file:
        file.write(FORMATS[output.suffix.lower()](summary).encode())
    print(in_words(summary))


@app.command()
def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    state: options.State = options.DEFAULT_STATE,
    article: Annotated[str | None, typer.Option(help="Only the reviews of this article.")] = None,
    camera: Annotated[str | None, typer.Option(help="Only the reviews of this camera.")] = None,
) -> None:
    """Write the reviews and marks as folders for `train` and `learn`, apart by article and camera."""
    from inspector.cli.terminal import print_table
    from inspector.feed.journal import Journal
    from inspector.reviews.export import exported_files, write_files
    from inspector.reviews.store import ReviewStore

    # A crop that was relabelled since an earlier export would otherwise lie in two classes.
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InspectorError(f"{output} is not empty; give a new folder")
    store = ReviewStore(state)
    with Journal(state) as journal:
        reviews = store.all(journal)
    chosen = [review for review in reviews if article in (None, review.article) and camera in (None, review.camera)]
    if not chosen:
        known = "; ".join(dict.fromkeys(f"{review.article} on {review.camera}" for review in reviews))
        cause = f"there are reviews only of {known}" if known else "no defect has been reviewed"
        raise InspectorError(f"nothing to export from {state}: {cause}")
    written = write_files(output, exported_files(store, chosen))
    if not written:
        raise InspectorError(f"nothing to export from {state}: no pixels were kept of the reviewed defects")
    pictures = Counter(str(output / place.parent) for place in written if place.suffix == ".png")
    print_table(["folder", "pictures"], sorted(pictures.items()))
    if bare := sum(not review.crop and not store.frame_path(review.defect).exists() for review in chosen):
        print(f"{bare} defects had lost their pixels before they were reviewed.", file=sys.stderr)
