"""Judges each step's width and shade, and says once where a stretch out of tolerance begins and once where it ends."""

from math import dist, hypot
from typing import Any, Literal

from inspector.feed.messages import Quantity
from inspector.tracking.steps import Lab, Step

CALM_STEPS = 5  # within tolerance, before an alarm ends: material that hovers at a limit is one stretch
THIRDS = ("on the left", "in the middle", "on the right")
_MID_GREY = 66.0  # L* + 16 of the training material, which grows as the cube root of light

Faults = dict[Quantity, str]  # what is out of tolerance, in words


def width_faults(step: Step) -> Faults | None:
    """None if the width is unknown."""
    if step.width_mm is None:
        return None
    if not step.limits.width_mm or "width" not in step.limits.exceeded(step.width_mm, step.thirds):
        return {}
    least, greatest = step.limits.width_mm
    return {"width": f"the width is {step.width_mm:,.1f} mm, outside {least:,g} to {greatest:,g} mm"}


def shade_faults(step: Step) -> Faults | None:
    """None if the shade is unknown."""
    known = {place: lab for place, lab in zip(THIRDS, step.thirds, strict=True) if lab}
    if not known:
        return None
    faults, limits = Faults(), step.limits
    exceeded = limits.exceeded(step.width_mm, step.thirds)
    if "shade" in exceeded:
        off = [place for place, lab in known.items() if hypot(*lab) > limits.shade]
        where = "from side to side" if len(off) == len(THIRDS) else " and ".join(off)
        worst = max(known.values(), key=lambda lab: hypot(*lab))
        faults["shade"] = f"the material is {_look(worst)} than in training {where} {_figure(worst, limits.shade)}"
    if "side_to_centre" in exceeded:
        middle = known[THIRDS[1]]
        place = max(known, key=lambda place: dist(known[place], middle))
        apart = tuple(side - centre for side, centre in zip(known[place], middle, strict=True))
        figure = _figure(apart, limits.side_to_centre)
        faults["side_to_centre"] = f"the material is {_look(apart)} {place} than in the middle {figure}"
    return faults


def _look(lab: Lab) -> str:
    """The largest part of a difference, in a dyer's words."""
    light, a, b = lab
    if abs(light) >= max(abs(a), abs(b)):
        return f"{abs((1 + light / _MID_GREY) ** 3 - 1):.0%} {'lighter' if light > 0 else 'darker'}"
    return ("redder" if a > 0 else "greener") if abs(a) > abs(b) else ("yellower" if b > 0 else "bluer")


def _figure(lab: Lab, limit: float) -> str:
    return f"(delta E {hypot(*lab):.1f}, limit {limit:g})"


class ToleranceAlarm:
    """Follows one kind of alarm along one roll."""

    def __init__(self, kind: Literal["width", "shade"]) -> None:
        self._kind = kind
        self._stretch: tuple[Step, Step] | None = None  # the first and the latest step out of tolerance
        self._calm = 0

    def take(self, step: Step, faults: Faults | None) -> dict[str, Any] | None:
        """The fields of the alarm that this step raises or ends, if any."""
        if faults:
            is_new, self._calm = self._stretch is None, 0
            self._stretch = self._stretch[0] if self._stretch else step, step
            text = f"from {step.start_in_words}, {next(iter(faults.values()))}"
            return self._fields("raised", text, step) if is_new else None
        self._calm += faults is not None
        if self._stretch is None or self._calm < CALM_STEPS:
            return None
        (first, last), self._stretch = self._stretch, None
        text = f"the {self._kind} is good again; it was out of tolerance from {first.start_in_words}"
        length = last.along_mm[1] - first.along_mm[0] if first.along_mm and last.along_mm else None
        return self._fields("ended", f"{text} to {last.end_in_words}", first) | {
            "length_mm": length and round(length, 2)
        }

    def _fields(self, state: str, text: str, first: Step) -> dict[str, Any]:
        return {"kind": self._kind, "state": state, "text": text, "along_mm": first.along_mm and first.along_mm[0]}
