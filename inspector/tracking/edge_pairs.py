"""The width of a web whose two edges are seen by two cameras."""

from collections import defaultdict
from dataclasses import dataclass

from inspector.tracking.tolerance_alarms import ToleranceAlarm

MOST_KEPT = 10_000  # metres by which one camera may be ahead, as in the replay of two recordings


@dataclass(slots=True)
class LoneEdge:
    """The one edge that a camera saw in a metre of a roll."""

    camera: str
    metre: tuple[str | None, int]  # the roll, and the metre's number on it
    is_left: bool
    place_mm: float
    material_mm: float  # the middle of the material that the camera sees
    is_unpaired: bool = False  # its camera has asked for the width, and the other edge was not there yet


class EdgePairs:
    """Shared by the trackers of a line. Each offers its edge, and asks for the width a metre later.

    The width goes to the camera of the left edge, unless that is the one ahead. So one camera reports it all along.
    """

    def __init__(self) -> None:
        self.alarm = ToleranceAlarm("width")
        self._edges: defaultdict[str, dict[tuple[str | None, int], LoneEdge]] = defaultdict(dict)

    def start_roll(self, camera: str) -> None:
        self._edges.pop(camera, None)
        self.alarm = ToleranceAlarm("width")

    def offer(self, edge: LoneEdge) -> None:
        own = self._edges[edge.camera]
        own[edge.metre] = edge
        if len(own) > MOST_KEPT:
            del own[next(iter(own))]

    def width(self, edge: LoneEdge) -> float | None:
        for other in filter(None, (edges.get(edge.metre) for edges in self._edges.values())):
            left, right = (edge, other) if edge.is_left else (other, edge)
            # Cameras whose offsets were never set do not lie side by side on the map.
            is_pair = left.is_left and not right.is_left and left.place_mm < left.material_mm < right.material_mm
            if is_pair and (edge.is_left or left.is_unpaired):
                return right.place_mm - left.place_mm
        edge.is_unpaired = True
        return None
