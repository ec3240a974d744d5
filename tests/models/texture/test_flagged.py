import numpy as np
import pytest

from inspector_models.texture.channels import FeatureChannel, feature_channels
from inspector_models.texture.outline.flagged import FlaggedCells


@pytest.mark.parametrize(("side", "score", "first"), [(1, 1.9, (2, 3)), (1, 1.4, (2, 2)), (0, 1.9, (2, 2))])
def test_a_bright_spot_is_outlined_before_the_dark_line_that_is_its_halo(side, score, first):
    channels = feature_channels(False)
    features = np.zeros((len(channels), 5, 5), np.float32)
    features[channels.index(FeatureChannel("line", 1, 0)), 2, 2] = 2.0**2
    features[channels.index(FeatureChannel("tone", 1, side)), 2, 3] = score**2
    assert FlaggedCells(np.sqrt(features.max(axis=0)), 1.3, features, channels).strongest() == first
