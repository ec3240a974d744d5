"""Simulated parts, and real ones on a simulated belt, as images."""

import cv2
import numpy as np

from inspector.evaluation.scoring import on_target
from inspector_drivers.simulator import PartScene, PartSimulator


def good_parts(part, count, **scene):
    return [frame.pixels for frame in PartSimulator(PartScene(part, frames=count, defects=0, **scene))]


def defective_parts(part, count, **scene):
    """Each image, with its defect's box."""
    simulator = PartSimulator(PartScene(part, frames=count, defects=1, seed=2, **scene))
    return [(frame.pixels, simulator.truth(frame.number)[0][1:]) for frame in simulator]


def belt(random, side):
    """An empty, grey belt with some grain."""
    grain = cv2.GaussianBlur(random.normal(0, 14, (side, side)), (0, 0), 1.2)
    return np.uint8((grain[..., None] + random.normal(70, 1.5, (side, side, 3))).clip(0, 255))


def pose_on_belt(random, shape, side, share, turn):
    """The matrix that lays an image of `shape` anywhere on a belt, `share` as wide, and turned by up to `turn`."""
    middle = np.array(shape[1::-1]) / 2
    matrix = cv2.getRotationMatrix2D(middle, random.uniform(-turn, turn), share * side / max(shape[:2]))
    room = np.maximum(side / 2 - np.abs(matrix[:, :2]) @ middle - 4, 0)
    matrix[:, 2] += side / 2 - middle + random.uniform(-room, room)
    return matrix


def on_belt(image, ground, matrix):
    """A colour image, laid on `ground` as a flat part."""
    smooth = cv2.GaussianBlur(image, (0, 0), max(0.4 / np.hypot(*matrix[0, :2]), 0.3))
    return cv2.warpAffine(smooth, matrix, ground.shape[1::-1], ground.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def is_found(finding, box):
    """Whether a box is on target, as `evaluate` counts it."""
    shape = (4096, 4096)  # any that holds the frame
    return any(on_target(finding.regions, [box], shape))
