import cv2
import numpy as np
import pytest

from inspector_models.appearance.rim import Rim
from tests.support.materials import lit
from tests.support.parts import belt

SIDE, RADIUS = 320, 60


def scene(seed, *centres):
    """A belt with a bright rail along its top, and the patches that show its round parts."""
    image, cover = belt(np.random.default_rng(seed), SIDE), np.zeros((SIDE, SIDE), np.float32)
    image[:8] = 200
    for centre in centres:
        cv2.circle(image, centre, RADIUS, (90, 110, 130), -1)
        cv2.circle(cover, centre, RADIUS, (1,), -1)
    return image, cv2.resize(cover, (16, 16), interpolation=cv2.INTER_AREA) > 0.1


def rim_of(*centres):
    return Rim.fit(*zip(*(scene(seed, *each) for seed, each in enumerate(centres)), strict=True))


MIDDLE = (160, 160)
RIM = rim_of(*[[MIDDLE]] * 9, [(0, 160)])  # one bad image does not loosen it


@pytest.mark.parametrize("gain", [0.6, 1, 1.25])
def test_a_part_may_come_near_a_side_but_not_over_it(gain):
    def fault(centre):
        image, on_part = scene(20, centre)
        return RIM.fault(lit(image, gain), on_part)

    assert not any(map(fault, [MIDDLE, (RADIUS + 2, 160), (160, RADIUS + 2), (SIDE - RADIUS - 3, SIDE - RADIUS - 3)]))
    assert all(map(fault, [(50, 160), (160, 50), (270, 160), (160, 270), (0, 0)]))


def test_parts_that_reach_over_a_side_in_the_good_images_may_do_so():
    crowded = rim_of(*([MIDDLE, (-30, 60 + 20 * step)] for step in range(10)))
    assert crowded.is_crossed and not RIM.is_crossed
    assert not crowded.fault(*scene(20, MIDDLE, (-30, 90)))
