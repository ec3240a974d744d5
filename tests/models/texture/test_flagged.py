import numpy as np
import pytest

from inspector_models.boxes.shapes import rectangle
from inspector_models.texture.channels import FeatureChannel, feature_channels
from inspector_models.texture.outline.flagged import FlaggedCells


@pytest.mark.parametrize(("side", "score", "first"), [(1, 1.9, (2, 3)), (1, 1.4, (2, 2)), (0, 1.9, (2, 2))])
def test_a_bright_spot_is_outlined_before_the_dark_line_that_is_its_halo(side, score, first):
    channels = feature_channels(False)
    features = np.zeros((len(channels), 5, 5), np.float32)
    features[channels.index(FeatureChannel("line", 1, 0)), 2, 2] = 2.0**2
    features[channels.index(FeatureChannel("tone", 1, side)), 2, 3] = score**2
    assert FlaggedCells(np.sqrt(features.max(axis=0)), 1.3, features, channels).strongest() == first


@pytest.mark.parametrize(("length", "row", "left"), [(8, 18, 1), (8, 5, 0), (100, 18, 0)])
def test_a_speck_does_not_explain_a_faint_line_far_from_it(length, row, left):
    channels = feature_channels(False)
    features = np.zeros((len(channels), 30, 30), np.float32)
    features[channels.index(FeatureChannel("tone", 1, 0)), 2, 2] = 8.0**2
    features[channels.index(FeatureChannel("line", 3, 0)), row, 3] = 1.6**2
    flagged = FlaggedCells(np.sqrt(features.max(axis=0)), 1.3, features, channels)
    assert flagged.strongest() == (2, 2)
    flagged.drop_explained(rectangle(36, 36, 44, 36 + length, 8.0), 0)
    assert len(flagged) == left
