"""Takes an operator's decision on a defect, whether or not the service runs."""

from pathlib import Path

from inspector.errors import InspectorError
from inspector.feed.commands import ReviewDefect
from inspector.feed.journal import Entry, Journal, JournalWriter, files
from inspector.feed.messages import Review
from inspector.reviews.store import Reviewed, ReviewStore, with_review
from inspector.roll.summary import closing_events


def decide(journal: Journal, command: ReviewDefect) -> tuple[Review, Reviewed]:
    """The event to journal, and the record to store."""
    earlier = ReviewStore(journal.state).get(command.id)
    decision = command.decision
    if decision == "relabelled" and earlier and earlier.decision == "dismissed":
        decision = "dismissed"  # only confirming brings a defect back
    review = Review(id=command.id, decision=decision, label=command.label)
    if (reviewed := with_review(journal, earlier, review)) is None:
        raise InspectorError(f"the journal holds no defect {command.id!r}")
    return review.model_copy(update={"camera": reviewed.defect.camera, "roll": reviewed.defect.roll}), reviewed


def store_journalled_reviews(journal: Journal) -> None:
    """Copy the reviews that only the journal holds into the store, before they expire."""
    store = ReviewStore(journal.state)
    for reviewed in store.only_in(journal):
        store.put(reviewed)


def review_without_service(state: Path, command: ReviewDefect) -> Review:
    """Write the review as the service would. It is refused while a service holds the state folder."""
    files.journal_in(state)
    with JournalWriter(state) as journal:
        if journal.notice:
            journal.append([Entry.of(journal.notice)])
        store_journalled_reviews(journal)
        review, reviewed = decide(journal, command)
        ReviewStore(state).put(reviewed)
        journal.append([Entry.of(review)])
        if review.roll and review.roll not in journal.ungraded_rolls():
            journal.append([Entry.of(event) for event in closing_events(review.roll, journal.events(review.roll))])
    return review
