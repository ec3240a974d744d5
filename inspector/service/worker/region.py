"""Checks a region that was set by command."""

from inspector.tracking.geometry import Geometry
from inspector_models.area import Rectangle


def region_fault(region: Rectangle | None, shape: tuple[int, ...], geometry: Geometry) -> str | None:
    """Why this region may leave stretches of a web unseen, which would make every roll incomplete."""
    if region is None or geometry.motion == "parts":
        return None
    if geometry.measures_motion and (geometry.motion is None or geometry.enters is None):
        return "a region needs the motion to be set, and on a web the side at which it enters"
    (_, _, width, height), (rows, columns) = region, shape[:2]
    is_whole = width == columns if geometry.runs_sideways else height == rows
    return None if is_whole else "on a web, the region must span the frame's whole length"
