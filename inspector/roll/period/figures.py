"""The totals of several rolls, or of the parts of some hours."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import NamedTuple, Self

from inspector.names import Spellings, plain
from inspector.roll.grading import GradingRules, Result
from inspector.roll.times import Period
from inspector.roll.totals import Summary


@dataclass(slots=True)
class Figures:
    """Each field adds up over rolls, articles and periods."""

    grades: Counter[Result] = field(default_factory=Counter)  # of rolls
    length_mm: float = 0.0
    passed_mm: float = 0.0
    uninspected_mm: float = 0.0
    points: Counter[str] = field(default_factory=Counter)  # by the grade's unit
    graded_area: Counter[str] = field(default_factory=Counter)  # in square millimetres, by the grade's unit
    parts: Counter[str] = field(default_factory=Counter)  # by verdict
    defects: Counter[str] = field(default_factory=Counter)  # by label
    items: Counter[str] = field(default_factory=Counter)  # by label
    uninspected_seconds: float = 0.0

    @classmethod
    def of_counts(cls, summary: Summary) -> Self:
        """Only the parts, defects and items."""
        parts = summary.parts.model_dump(include={"good", "defective", "uninspected"}) if summary.parts else {}
        return cls(
            parts=Counter(parts), defects=Counter(summary.defects_by_label), items=Counter(summary.items_by_label)
        )

    @classmethod
    def of_roll(cls, summary: Summary) -> Self:
        figures, grade = cls.of_counts(summary), summary.grade
        if summary.is_parts:
            return figures
        figures.grades[grade.result] = 1
        figures.length_mm, figures.uninspected_mm = summary.length_mm or 0.0, summary.uninspected_mm or 0.0
        figures.passed_mm = figures.length_mm if grade.result == "pass" else 0.0
        if grade.points is not None and grade.graded_length_mm and grade.width_mm:
            figures.points[grade.unit] = grade.points
            figures.graded_area[grade.unit] = round(grade.graded_length_mm * grade.width_mm)
        return figures

    @classmethod
    def sum(cls, several: Iterable["Figures"]) -> Self:
        whole = cls()
        for figures in several:
            whole.add(figures)
        return whole

    def add(self, other: "Figures") -> None:
        spellings = Spellings(self.defects)
        for label, count in other.defects.items():
            self.defects[spellings.of(label)] += count
        for name in (each.name for each in fields(self) if each.name != "defects"):
            own = getattr(self, name)
            own += getattr(other, name)
            setattr(self, name, own)

    @property
    def length_yield(self) -> float | None:
        """The percentage of the length that lies in passed rolls."""
        return _percent(self.passed_mm, self.length_mm)

    @property
    def part_yield(self) -> float | None:
        return _percent(self.parts["good"], self.parts.total())

    @property
    def points_per_100(self) -> tuple[float, str] | None:
        """All points over all graded area, and its unit. None unless the rolls were graded in one unit."""
        if len(self.graded_area) != 1:
            return None
        [(unit, area)] = self.graded_area.items()
        return GradingRules.model_validate({"unit": unit}).per_100(self.points[unit], area, 1), unit


def _percent(part: float, whole: float) -> float | None:
    """Rounded down to hundredths, so that 100 means all."""
    return math.floor(round(10_000 * part / whole, 6)) / 100 if whole else None


class Cell(NamedTuple):
    article: str | None
    step: int  # the index of the period's hour, day or month


class LaterRoll(NamedTuple):
    """A roll that ran in the period, and had not ended by its end."""

    roll: str
    pass_number: int
    article: str | None
    started: datetime
    ended: datetime | None


@dataclass
class PeriodSummary:
    period: Period
    cells: defaultdict[Cell, Figures] = field(default_factory=lambda: defaultdict(Figures))
    rolls: list[Summary] = field(default_factory=list)  # those that ended in the period, in that order
    later_rolls: list[LaterRoll] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the figures lack

    def articles(self) -> list[str | None]:
        return sorted({cell.article for cell in self.cells}, key=lambda name: (name is None, plain(name)))

    def total(self) -> Figures:
        return Figures.sum(self.cells.values())

    def of_article(self, article: str | None) -> Figures:
        return Figures.sum(self.trend(article).values())

    def trend(self, article: str | None) -> dict[int, Figures]:
        """An article's figures in each step of the period in which it has any."""
        return dict(sorted((cell.step, figures) for cell, figures in self.cells.items() if cell.article == article))
