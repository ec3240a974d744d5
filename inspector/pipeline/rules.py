"""An article's rules: which defects are ignored, only logged, or rejected. Imports no numerics."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from inspector.calibration.mapping import Calibration
from inspector.errors import InspectorError
from inspector.feed.messages import Action, Box, Interval
from inspector.names import plain

MAX_RULES = 200  # two for each class that a classifier can hold
UNKNOWN = "unknown"  # a classifier's label for what it cannot name; its own module would load OpenCV
ROUNDING_MM = 1e-6  # 15 pixels of 0.2 mm are 3 mm, but a little more in floating point
_ANYWHERE = math.inf, (-math.inf, math.inf)  # size and place without a resolution: only a label lets a defect pass

Millimetres = Annotated[float, Field(strict=True)]  # so that `true` is not 1


class Rule(BaseModel):
    """One line of an article's `rules`. A size is the longer side of a defect's upright box."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    action: Action
    label: str | None = None
    over_mm: Annotated[Millimetres, Field(gt=0)] | None = None
    up_to_mm: Annotated[Millimetres, Field(gt=0)] | None = None
    across_mm: tuple[Millimetres, Millimetres] | None = None  # from, to

    @field_validator("action", mode="before")
    @classmethod
    def _in_any_case(cls, action: Any) -> Any:
        return plain(action) if isinstance(action, str) else action

    @model_validator(mode="after")
    def _is_meant(self) -> Self:
        if self.label is None and not self.needs_scale:
            raise ValueError("needs a label, a size or across_mm")
        if self.action == "reject" and self.up_to_mm is not None:
            raise ValueError("reject takes over_mm, not up_to_mm")
        if self.action != "reject" and self.over_mm is not None:
            raise ValueError(f"{self.action} takes up_to_mm, not over_mm")
        if self.across_mm and self.across_mm[0] >= self.across_mm[1]:
            raise ValueError("across_mm should be [FROM, TO], with the smaller first")
        if self.label is not None and plain(self.label) == UNKNOWN:
            raise ValueError(f"a defect whose label is {UNKNOWN} is always rejected, and takes no rule")
        return self

    @property
    def needs_scale(self) -> bool:
        return (self.over_mm, self.up_to_mm, self.across_mm) != (None, None, None)

    def rejects(self, size: float, across: Interval) -> bool:
        """Whether this is a `reject` rule, and the defect is over its size and reaches into its zone."""
        low, high = self.across_mm or (-math.inf, math.inf)
        return self.action == "reject" and size > (self.over_mm or -math.inf) and across[0] < high and across[1] > low

    def lets_pass(self, size: float, across: Interval) -> bool:
        """Whether the defect is within this rule's size, and wholly in its zone. `over_mm` lets the smaller pass."""
        low, high = self.across_mm or (-math.inf, math.inf)
        limit = (self.over_mm or -math.inf) if self.action == "reject" else (self.up_to_mm or math.inf)
        return size <= limit and low <= across[0] and across[1] <= high


def parse_rules(rules: Sequence[Mapping[str, Any]]) -> tuple[Rule, ...]:
    """Rules from dicts with the keys that line.toml takes."""
    if isinstance(rules, Mapping | str) or len(rules) > MAX_RULES:
        raise InspectorError(f"rules should be a list of at most {MAX_RULES} dicts")
    parsed = []
    for index, rule in enumerate(rules):
        try:
            parsed.append(Rule.model_validate(rule))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, (f"rules[{index}]", *fault["loc"])))
            raise InspectorError(f"{place}: {fault['msg'].removeprefix('Value error, ')}") from None
    return tuple(parsed)


@dataclass(frozen=True, slots=True)
class RuleSet:
    """An article's rules, and what turns one camera's pixels into their millimetres."""

    rules: tuple[Rule, ...]
    mm_per_pixel: tuple[float, float] | None = None  # across, along
    offset_across_mm: float = 0.0
    runs_sideways: bool = False
    is_parts: bool = False
    calibration: Calibration | None = None

    @property
    def travel_axes(self) -> tuple[int, ...]:
        """The frame's axis along which other frames show the rest of a defect; a part has none."""
        return () if self.is_parts else (int(self.runs_sideways),)

    def check_labels(self, classes: Iterable[str] | None) -> None:
        """Refuse a label that the classifier, which has these `classes`, never gives."""
        known = {plain(label): label for label in classes or ()}
        for label in (rule.label for rule in self.rules if rule.label is not None):
            if classes is None:
                raise InspectorError(f"the rule for {label!r} needs a classifier, which gives the labels")
            if plain(label) not in known:
                raise InspectorError(f"a rule names {label!r}, but the labels are {', '.join(known.values())}")

    def action_on_box(self, box: Box, width: int, height: int) -> Action:
        """The action on a defect as one frame of this size shows it.

        A defect at the frame's side, or at any edge of a part's frame, may go on outside, so it has no known size.
        """
        x, y = (box.x, box.x + box.width, width), (box.y, box.y + box.height, height)
        across: tuple[float, ...]
        along: tuple[float, ...]
        across, along = (y, x) if self.runs_sideways else (x, y)
        is_cut = any(start <= 0 or end >= full for start, end, full in ([across, along] if self.is_parts else [across]))
        if self.calibration:
            bounds = self.calibration.bounds(box)
            across, along = (bounds[1::2], bounds[::2]) if self.runs_sideways else (bounds[::2], bounds[1::2])
        return self.action(box.label, (across[0], across[1]), math.inf if is_cut else along[1] - along[0])

    def action(self, label: str | None, across: Interval, length: float) -> Action:
        """The action on a defect that lies between these straightened pixels across the frame, and has this length.

        Any rule that rejects it wins. Then the first rule that ignores or logs it decides. What is only too small
        for a `reject` rule is logged, and all else is rejected.
        """
        label = label and plain(label)
        if label == UNKNOWN:
            return "reject"
        scale = self.mm_per_pixel or (math.nan, math.nan)
        size = max((across[1] - across[0]) * scale[0], length * scale[1]) - ROUNDING_MM
        left, right = (edge * scale[0] + self.offset_across_mm for edge in across)
        place = (size, (left + ROUNDING_MM, right - ROUNDING_MM)) if self.mm_per_pixel else _ANYWHERE
        rules = [rule for rule in self.rules if rule.label is None or plain(rule.label) == label]
        if any(rule.rejects(*place) for rule in rules):
            return "reject"
        actions = [rule.action for rule in rules if rule.lets_pass(*place)]
        return next((action for action in actions if action != "reject"), "log" if actions else "reject")
