"""How far an article's width and shade may vary. Imports no numerics."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from inspector.feed.messages import Limits, Quantity

# In ΔE*ab. Without a limit from the article, the alarm is for what anybody would call another shade: 5.5 is 23% less
# light, about half-way between mottled paper that is good and paper that is 30% darker.
DEFAULT_SHADE = 5.5
TIMES_TRAINING = 1.5  # material that varied widely in training gets this multiple of its spread

Positive = Annotated[float, Field(gt=0, strict=True)]
NonNegative = Annotated[float, Field(ge=0, strict=True)]


class Tolerances(BaseModel):
    """The `tolerances` table of an article."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    width_mm: Positive | None = None  # nominal
    width_tolerance_mm: tuple[NonNegative, NonNegative] | None = None  # under, over
    shade: Positive | None = None  # ΔE*ab from the training material
    side_to_centre: Positive | None = None  # ΔE*ab between a side and the middle; by default the limit of `shade`
    fails_roll: bool = True  # whether a roll fails that leaves a tolerance given here

    @field_validator("width_tolerance_mm", mode="before")
    @classmethod
    def _either_way(cls, value: Any) -> Any:
        return (value, value) if isinstance(value, int | float) else value

    @model_validator(mode="after")
    def _width_is_whole(self) -> Self:
        if (self.width_mm is None) != (self.width_tolerance_mm is None):
            raise ValueError("give width_mm and width_tolerance_mm together")
        return self

    def limits(self, training_spread: float) -> Limits:
        """The limits in force with a model whose training images lay within this ΔE*ab of their mean."""
        default = round(max(DEFAULT_SHADE, TIMES_TRAINING * training_spread), 1)
        nominal, (under, over) = self.width_mm, self.width_tolerance_mm or (0, 0)
        given: dict[Quantity, float | None] = {
            "width": nominal,
            "shade": self.shade,
            "side_to_centre": self.side_to_centre,
        }
        return Limits(
            nominal_width_mm=nominal,
            width_mm=(nominal - under, nominal + over) if nominal else None,
            shade=self.shade or default,
            side_to_centre=self.side_to_centre or self.shade or default,
            failing=tuple(name for name, value in given.items() if value and self.fails_roll),
        )
