"""What the simulator shows of moving cloth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from inspector_drivers.frames import Motion
from inspector_drivers.pixels import check_size
from inspector_drivers.simulator.defects import PRINT_KINDS, Defect, Kind
from inspector_drivers.simulator.designs import DESIGNS
from inspector_drivers.simulator.travel import Leg
from inspector_drivers.simulator.variation import Curve, check_curve

_RANGES = {
    "width": (16, 32768),
    "height": (16, 32768),
    "seed": (0, 2**32),
    "frames": (1, 2**40),
    "bit_depth": (8, 16),
    "mm_per_pixel": (0.001, 100),
    "overlap": (0, 0.99),
    "rate": (0.001, 10**6),
    "encoder": (0, 10**6),
    "distortion": (-0.2, 0.4),
    "tilt": (-25, 25),
    "pan": (-25, 25),
    "pitch": (3, 32),
    "level": (0.02, 0.9),
    "noise": (0, 50),
    "gain": (0, 4),
    "shading": (0, 0.9),
    "margin": (0, 32768),
    "wander": (0, 32768),
    "background": (0, 1),
    "defects": (0, 200),
    "repeat_mm": (0, 10**9),
    "print_repeat": (0, 2048),
    "stretch": (0, 0.1),
    "skew": (0, 5),
}
_WANDER_PERIOD = 9000  # rows
_MIN_PRINT_REPEAT = 8  # pixels


def check_ranges(settings: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Raise ValueError for the first attribute of `settings` that is set, and lies outside its range."""
    for name, (least, most) in ranges.items():
        value = getattr(settings, name)
        if value is not None and not least <= value <= most:
            raise ValueError(f"{name} must be from {least} to {most}, not {value}")


@dataclass(frozen=True, slots=True)
class Scene:
    """The camera, the line, the cloth and its defects. Equal scenes give equal frames."""

    width: int = 640
    height: int = 480
    seed: int = 0  # another seed is another stretch of the same article
    frames: int | None = None  # endless by default
    colour: bool = False
    bit_depth: int = 8
    mm_per_pixel: float = 0.5
    distortion: float = 0.0  # the share by which the lens squeezes the frame's corners; below 0 it stretches them
    tilt: float = 0.0  # degrees by which an area camera leans along the web
    pan: float = 0.0  # degrees by which the camera leans across the web
    target: bool = False  # the calibration target lies on the web, and is moved about

    motion: Motion = "line-scan"
    overlap: float = 0.75  # of one area-scan frame with the next, at normal speed
    profile: Sequence[Leg | tuple[int, float]] = ()  # stops, reversals and changes of speed
    rate: float = 25.0  # frames a second at normal speed, for `media_time` only
    encoder: float = 0.0  # counts a millimetre, read at each frame's top edge; 0 for no encoder

    pitch: int = 6  # pixels from yarn to yarn; another pitch is another article
    level: float = 0.5  # the cloth's brightness, where 1 is white
    noise: float = 2.0  # the sensor's standard deviation, in 8-bit grey levels
    gain: float = 1.0
    shading: float = 0.0  # the share of light lost at the frame's sides
    margin: int = 0  # pixels of background on either side of the web
    wander: int = 0  # pixels by which the web's edges swing either way
    background: float = 0.08  # its brightness
    shade: Curve = ()  # multiplies the cloth's light, along the roll
    shade_left: Curve = ()  # and that of its left side
    shade_blue: Curve = ()  # and its blue, in colour
    narrowing: Curve = ()  # millimetres by which the web is narrower, half on each side

    print: str = ""  # dots, stripes, checks or figured; plain cloth by default
    print_repeat: int = 0  # pixels; by default each print has its own
    stretch: float = 0.0  # the share by which the print swings longer and shorter, and wider and narrower
    skew: float = 0.0  # degrees by which it swings either way

    defects: float = 0.2  # random defects to each frame's length of cloth
    kinds: Sequence[Kind] = ("spot", "hole", "stain", "line")
    repeat_mm: float = 0.0  # a roller leaves a spot at this pitch
    blocked_screen: bool = False  # a small piece of the print is missing, in every repeat along the roll
    placed: Sequence[Defect] = ()  # further defects, exactly where they are wanted

    def __post_init__(self) -> None:
        check_ranges(self, _RANGES)
        check_size(self.width, self.height)
        if self.motion not in get_args(Motion):
            raise ValueError(f"motion must be one of {', '.join(get_args(Motion))}")
        if not self.kinds or not {*self.kinds, *(defect.kind for defect in self.placed)} <= set(get_args(Kind)):
            raise ValueError(f"kinds must be among {', '.join(get_args(Kind))}")
        if self.wander > self.margin or 2 * (self.margin + self.wander) + 16 > self.width:
            raise ValueError("wander must be at most the margin, and both must leave room for the cloth")
        for name in ("shade", "shade_left", "shade_blue"):
            check_curve(name, getattr(self, name), 0, 2)
        room = 2 * self.margin, self.width - 2 * (self.margin + self.wander) - 16
        check_curve("narrowing", self.narrowing, *(pixels * self.mm_per_pixel for pixels in (-room[0], room[1])))
        if (self.narrowing and not self.margin) or (self.shade_blue and not self.colour):
            raise ValueError("narrowing needs a margin, and shade_blue needs colour")
        if not all(frames > 0 and abs(speed) <= 100 for frames, speed in self.profile):
            raise ValueError("each leg of the profile needs at least one frame, and a speed from -100 to 100")
        if 0 < self.repeat_mm < 16 * self.mm_per_pixel:
            raise ValueError("repeat_mm must be at least 16 pixels")
        if self.print and self.print not in DESIGNS:
            raise ValueError(f"print must be one of {', '.join(DESIGNS)}")
        if 0 < self.print_repeat < _MIN_PRINT_REPEAT:
            raise ValueError(f"print_repeat must be at least {_MIN_PRINT_REPEAT} pixels")
        of_prints = {*self.kinds, *(defect.kind for defect in self.placed)} & {*PRINT_KINDS}
        if not self.print and (of_prints or self.print_repeat or self.stretch or self.skew or self.blocked_screen):
            raise ValueError("a print's settings and defects need a print, such as print=dots")

    def sideways(self, rows: NDArray[np.generic]) -> NDArray[np.float64]:
        """How far to the right the web has wandered in each of the roll's rows."""
        return np.asarray(self.wander * np.sin(2 * np.pi * rows.astype(np.float64) / _WANDER_PERIOD + self.seed))
