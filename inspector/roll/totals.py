"""The record of a roll's totals and grade. Imports no numerics."""

from typing import Self

from pydantic import AwareDatetime

from inspector.feed.messages import Interval, Record, RollEvent
from inspector.roll.grading import Grade, GradingRules


class PartCounts(Record):
    total: int
    good: int
    defective: int
    uninspected: int
    yield_percent: float  # the good ones among all; a part that was not inspected is not good


class RecipeInUse(Record):
    """How one camera inspected a roll, from `frame` on."""

    camera: str
    time: AwareDatetime
    frame: int
    along_mm: float | None = None  # None at the roll's start, and without positions
    article: str | None = None
    model: str | None = None  # the hash of the model, or of the classifier that graded items
    model_name: str | None = None
    sensitivity: float | None = None


class WidthTotals(Record):
    """From edge to edge, where both were in view."""

    least_mm: float
    mean_mm: float
    greatest_mm: float
    measured_mm: float  # of the roll's length
    outside_mm: float  # likewise: out of tolerance
    nominal_mm: float | None
    limits_mm: Interval | None


class ShadeTotals(Record):
    """The extremes of any third, against the training material: `darkest` and `lightest` in ΔL*, the rest in ΔE*ab."""

    darkest: float
    lightest: float
    greatest: float
    side_to_centre: float | None
    outside_mm: float  # of the roll's length: out of either tolerance
    outside_frames: int
    limit: float
    side_to_centre_limit: float


def tolerance_note(width: WidthTotals | None, shade: ShadeTotals | None) -> str:
    """A sentence on what was out of tolerance, or nothing."""
    faults = [f"width on {width.outside_mm / 1000:,.1f} m"] if width and width.outside_mm else []
    if shade and shade.outside_frames:
        frames = f"in {shade.outside_frames:,} frame{'s' * (shade.outside_frames != 1)}"
        faults.append(f"shade on {shade.outside_mm / 1000:,.1f} m" if shade.outside_mm else f"shade {frames}")
    return f"Out of tolerance: {', '.join(faults)}." if faults else ""


class Summary(Record):
    """What a report's first page says, and what is journalled when a roll ends."""

    roll: str | None
    pass_number: int = 1
    article: str | None
    source: str | None = None
    started: AwareDatetime
    ended: AwareDatetime | None
    cameras: tuple[str, ...]
    frames: int | None
    length_mm: float | None
    across_mm: float | None
    width_mm: float | None
    defects: int
    dismissed: int
    logged: int = 0  # defects that the article's rules only log; like the ignored ones, they are not in `defects`
    ignored: int = 0
    defects_by_label: dict[str, int]
    items_by_label: dict[str, int]
    parts: PartCounts | None = None  # in `parts` motion
    gaps: int
    uninspected_frames: int
    uninspected_mm: float | None
    unmeasured_seconds: float | None = None  # how long the gaps of unknown extent lasted, if there are any
    alarms: int
    grade: Grade
    rules: GradingRules
    expired: bool = False
    method: int = 1  # of grading
    recipes: tuple[RecipeInUse, ...] = ()
    width: WidthTotals | None = None
    shade: ShadeTotals | None = None

    @classmethod
    def of(cls, graded: RollEvent) -> Self | None:
        """The summary in a `graded` or `regraded` event, which holds it as JSON. Unknown fields are ignored."""
        return cls.model_validate(graded.summary, extra="ignore") if graded.summary else None

    @property
    def is_parts(self) -> bool:
        """Whether counts and yield take the place of metres and points."""
        return self.parts is not None and self.length_mm is None and self.grade.result == "ungraded"

    def in_words(self) -> str:
        """One line for a terminal."""
        grade = self.grade
        facts = [] if self.length_mm is None else [f"{self.length_mm / 1000:,.2f} m"]
        counts = {"defect": self.defects, "gap": self.gaps}
        if parts := self.parts:
            verdicts = f"{parts.good:,} good, {parts.defective:,} defective, {parts.uninspected:,} not inspected"
            facts.append(f"{parts.total:,} part{'s' * (parts.total != 1)} ({verdicts}), yield {parts.yield_percent:g}%")
        if self.items_by_label:
            counts["item"] = sum(self.items_by_label.values())
        facts += [f"{count:,} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items()]
        facts += [f"{count:,} {word}" for word, count in (("logged", self.logged), ("ignored", self.ignored)) if count]
        if grade.points is not None:
            facts.append(f"{grade.points_per_100:.1f} points per 100 square {grade.unit} (limit {grade.limit:g})")
        result = tolerance_note(None, self.shade) if self.is_parts else f"{grade.result.upper()}. {grade.reason}"
        return f"{self.roll or 'Outside any roll'}: {', '.join(facts)}. {result}".rstrip()
