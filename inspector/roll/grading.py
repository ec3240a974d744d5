"""The buyer's rules for four-point grading, and the grade that they give. Imports no numerics."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

INCH_MM = 25.4
YARD_MM = 36 * INCH_MM
MOST_POINTS = 4  # for one defect, and for one yard or metre
# Each roll keeps the method that it was graded by. Method 1 scored a defect longer than a yard in every yard that it
# touched, let cameras differ by 1 m or 1% in length, and did not look between them.
METHOD = 2

Result = Literal["pass", "fail", "incomplete", "ungraded"]


class GradingRules(BaseModel):
    """A buyer's rules for grading. The defaults are the common ones: 40 points in 100 square yards."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    unit: Literal["yards", "metres"] = "yards"
    limit: float = Field(default=40.0, ge=0, description="The most points in 100 square units that pass.")
    steps_mm: tuple[float, float, float] = Field(
        default=(76.2, 152.4, 228.6), description="The longest defects that score 1, 2 and 3 points."
    )
    holes: Literal["by-size", "always-4", "like-others"] = Field(
        default="by-size", description="`by-size` is 2 points up to an inch, else 4."
    )
    hole_labels: tuple[str, ...] = ("hole",)
    edge_margin_mm: float = Field(default=0.0, ge=0, description="Defects wholly this near an edge score nothing.")
    width_mm: float | None = Field(default=None, gt=0, description="The width to grade by, if not the measured one.")
    uninspected_percent: float = Field(
        default=0.0, ge=0, lt=100, description="The share of a roll's length that may lie in gaps and still pass."
    )

    @model_validator(mode="after")
    def _steps_rise(self) -> Self:
        if not 0 < self.steps_mm[0] < self.steps_mm[1] < self.steps_mm[2]:
            raise ValueError("steps_mm must be three rising lengths")
        return self

    @property
    def unit_mm(self) -> float:
        return YARD_MM if self.unit == "yards" else 1000.0

    def per_100(self, points: int, length_mm: float, width_mm: float) -> float:
        """Points in 100 square yards or metres: 100 * points * unit_mm ** 2 / (length_mm * width_mm)."""
        return points * 100 * self.unit_mm**2 / (length_mm * width_mm)


class Grade(BaseModel):
    """A roll's grade. `incomplete` is within the limit as far as it was inspected; `ungraded` has no figure."""

    model_config = ConfigDict(frozen=True)

    result: Result
    reason: str
    unit: Literal["yards", "metres"]
    limit: float
    points: int | None = None
    points_per_100: float | None = None
    graded_length_mm: float | None = None
    width_mm: float | None = None
