"""Exposure and gain: what a source lets a person adjust while it runs."""

from dataclasses import dataclass

# The GenICam features of each control. The first is the standard's name, and the others are those of older cameras.
CONTROL_FEATURES = {
    "exposure": ("ExposureTime", "ExposureTimeAbs", "ExposureTimeRaw"),
    "gain": ("Gain", "GainAbs", "GainRaw"),
}
AUTOMATIC_FEATURES = {"exposure": "ExposureAuto", "gain": "GainAuto"}


@dataclass(frozen=True, slots=True)
class Control:
    value: float
    least: float
    most: float
    unit: str = ""
    automatic: bool = False  # the camera changes it by itself, until it is set
