"""The test for `unknown` that a classifier of format 1 holds: the distance to the nearest training picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector_models.classifiers.anchors import Arrays
from inspector_models.features.groups import Groups, squared_distances

GROUPS = ("colour", "filters", "relative filters", "covariance")


def are_known(arrays: Arrays, groups: Groups) -> NDArray[Any]:
    """Whether each picture lies within the reach of an anchor."""
    rows = np.hstack([groups[name] for name in (*GROUPS, "outline" if "outline" in groups else "colour filters")])
    centre, unit = arrays["novelty/scaling"]
    distances = squared_distances((rows - centre) / unit, arrays["novelty/anchors"])
    return np.asarray((np.sqrt(distances) <= arrays["novelty/reach"]).any(axis=1))
