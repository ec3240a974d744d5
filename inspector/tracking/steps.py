"""A metre of material, or a few frames, as one measurement of width and shade."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple, Self

from inspector.feed.messages import Interval, Limits

Lab = tuple[float, ...]


class Sample(NamedTuple):
    """What one frame showed. Places across are millimetres on the roll's map."""

    frame: int
    time: float
    along_mm: Interval | None  # of the material that was new in it
    edges_mm: tuple[float | None, float | None]
    thirds: Sequence[Lab | None]


@dataclass(slots=True)
class Step:
    """The medians of its frames, so that a defect or one odd frame moves nothing."""

    frames: tuple[int, int]  # the first and the last
    time: float
    along_mm: Interval | None
    edges_mm: tuple[float | None, float | None]
    width_mm: float | None
    thirds: list[Lab | None]
    limits: Limits
    colour: bool

    @classmethod
    def of(cls, samples: Sequence[Sample], limits: Limits, colour: bool) -> Self:
        first, last = samples[0], samples[-1]
        lefts, rights = zip(*(sample.edges_mm for sample in samples), strict=True)
        widths = [None if a is None or b is None else b - a for a, b in zip(lefts, rights, strict=True)]
        thirds = [[lab for lab in labs if lab] for labs in zip(*(sample.thirds for sample in samples), strict=True)]
        return cls(
            (first.frame, last.frame),
            first.time,
            first.along_mm and last.along_mm and (first.along_mm[0], last.along_mm[1]),
            (_median_of_most(lefts), _median_of_most(rights)),
            _median_of_most(widths),
            [tuple(map(median, zip(*labs, strict=True))) or None for labs in thirds],
            limits,
            colour,
        )

    @property
    def start_in_words(self) -> str:
        return f"{self.along_mm[0] / 1000:,.1f} m" if self.along_mm else f"frame {self.frames[0]}"

    @property
    def end_in_words(self) -> str:
        return f"{self.along_mm[1] / 1000:,.1f} m" if self.along_mm else f"frame {self.frames[1]}"


def _median_of_most(values: Iterable[float | None]) -> float | None:
    """None unless most of the values are known."""
    values = list(values)
    known = [value for value in values if value is not None]
    return median(known) if 2 * len(known) > len(values) else None
