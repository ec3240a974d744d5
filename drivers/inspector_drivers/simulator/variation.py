"""Changes of the cloth's shade and width along the roll."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Curve = Sequence[tuple[float, float]]  # metres along the roll, and the value there; straight in between, then level


def parse_curve(text: str) -> Curve:
    """`METRES:VALUE,METRES:VALUE...`, or one value for the whole roll."""
    points = (point.split(":") for point in (text if ":" in text else f"0:{text}").split(","))
    return tuple((float(metres), float(value)) for metres, value in points)


def check_curve(name: str, curve: Curve, least: float, most: float) -> None:
    metres = [place for place, _ in curve]
    if metres != sorted(metres) or not np.isfinite(metres).all() or not all(least <= v <= most for _, v in curve):
        raise ValueError(f"{name} needs rising metres, and values from {least:g} to {most:g}")


def curve_at(curve: Curve, metres: NDArray[np.float64], otherwise: float) -> NDArray[np.float64]:
    places, values = np.array(curve or [(0.0, otherwise)]).T
    return np.asarray(np.interp(metres, places, values))


def dye(
    picture: NDArray[np.int16], metres: NDArray[np.float64], shade: Curve, left: Curve, blue: Curve
) -> NDArray[np.int16]:
    """Multiply the light of each row: all of it, its left side fading out towards the middle, and its blue."""
    leftness = np.linspace(3, -3, picture.shape[1]).clip(0, 1)
    gains = curve_at(shade, metres, 1)[:, None] * (1 + (curve_at(left, metres, 1)[:, None] - 1) * leftness)
    dyed = np.atleast_3d(picture) * gains[..., None].astype(np.float32)
    dyed[..., 0] *= curve_at(blue, metres, 1)[:, None]
    return np.asarray(dyed, np.int16).reshape(picture.shape)
