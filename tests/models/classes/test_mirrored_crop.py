import numpy as np
import pytest

from inspector_models.crops import cut_crop, mirrored_crop


@pytest.mark.parametrize("side", [10, 60])
@pytest.mark.parametrize("edge", ["top", "bottom", "left", "right"])
def test_half_a_square_and_its_mirror_image_are_cut_as_the_whole_square(edge, side):
    frame, half, start = np.zeros((200, 200, 3), np.uint8), side // 2, 100 - side // 2
    frame[start : start + side, start : start + side] = 255
    piece, box = {
        "top": (frame[100:], (start, 0, side, half)),
        "bottom": (frame[:100], (start, start, side, half)),
        "left": (frame[:, 100:], (0, start, half, side)),
        "right": (frame[:, :100], (start, start, half, side)),
    }[edge]
    np.testing.assert_array_equal(mirrored_crop(piece, box, (0, 1)), cut_crop(frame, start, start, side, side))
    assert mirrored_crop(piece, box, [int(edge in ("top", "bottom"))]) is None


@pytest.mark.parametrize("box", [(20, 20, 10, 10), (0, 0, 10, 10), (20, 0, 10, 100)])
def test_a_box_at_no_edge_or_at_two_has_no_mirror_image(box):
    assert mirrored_crop(np.zeros((100, 100), np.uint8), box, (0, 1)) is None
