import pytest

from inspector.errors import InspectorError
from inspector.feed.requests import FrameQuery
from inspector.service.frame_index import FrameIndex
from inspector.tracking.geometry import Geometry
from inspector.tracking.tracker import Tracker
from tests.support.webs import HEIGHT, verdict


@pytest.mark.parametrize("rolls", [("R", "R"), (None, "R", None)])
def test_a_place_is_sought_only_on_the_latest_pass(tmp_path, rolls):
    index = FrameIndex(tmp_path)
    tracker = Tracker(Geometry(motion="line-scan", mm_per_pixel=1), on_frame=index.add)
    numbers = iter(range(99))
    for roll, count in zip(rolls, (9, 9, 3)[-len(rolls) :], strict=True):
        tracker.start_roll(roll) if roll else tracker.end_roll()
        for _ in range(count):
            tracker.observe(last := verdict(next(numbers)))
        tracker.flush()

    _, facts = index.find(FrameQuery(along_mm=2.5 * HEIGHT))
    assert (facts["frame"], facts["kept"]["along_mm"]) == (last.frame, (0, 3 * HEIGHT))
    with pytest.raises(InspectorError, match="no frame is kept from that place"):
        index.find(FrameQuery(along_mm=5 * HEIGHT))
