"""The tuned constants that give a classifier's learnt numbers their meaning, under their stored names.

As in `texture_constants`, a change to one needs a migration. Constants that serve only in learning, or only to find
the items in a frame, do not belong here.
"""

from typing import Any

from inspector_models import backgrounds
from inspector_models.classifiers import blend, matrices, nearest, novelty, wavelet_lpp
from inspector_models.features import cascade, patches, pictures, pyramid, shape, texture, wavelets


def constants(method: str, novelty_test: str) -> dict[str, Any]:
    """Those of every method, those of this one, and those of its test for `unknown`."""
    shared = {
        "picture.areas": (pictures.MIN_AREA, pictures.MAX_AREA, pictures.THUMBNAIL_AREA),
        "picture.sides": (pictures.MIN_SIDE, pictures.MAX_SIDE),
        "item.margin": pictures.ITEM_MARGIN,
        "item.contrast": (backgrounds.MIN_CONTRAST, backgrounds.EDGE_LEVEL),
        "pyramid.levels": pyramid.LEVELS,
        "pyramid.pooled": pyramid.MAX_POOLED,
        "quantiles.colour": texture._COLOUR_SHARES.tolist(),
        "quantiles.filters": texture._FILTER_SHARES.tolist(),
        "quantiles.turns": shape._TURN_SHARES.tolist(),
        "filters.faint": texture._FAINT,
        "outline.points": shape._POINTS,
    }
    sampling = {
        "patches.sampling": (patches.SIDE, patches.LEVELS, patches.MAX_PATCHES),
        "patches.flat": patches._FLAT,
    }
    tests: dict[str, dict[str, Any]] = {
        "nearest": {"novelty.groups": nearest.GROUPS},
        "misfit": {
            "novelty.views": novelty.VIEWS,
            "novelty.weights": (novelty.OUTSIDE, novelty.BETWEEN),
            "novelty.kernel_rate": novelty.KERNEL_RATE,
            "novelty.min_residue": novelty.MIN_RESIDUE,
            **sampling,
        },
    }
    lenet = {
        "lenet.sides": (matrices.ITEM_SIDE, matrices.SURFACE_SIDE),
        "lenet.blocks": matrices.BLOCKS,
        "lenet.stretch": matrices.STRETCH,
        "lenet.rounding": cascade._ROUNDING,
    }
    own: dict[str, dict[str, Any]] = {
        "blend": {
            "blend.voters": blend.VOTERS,
            "blend.kernel_rate": blend.KERNEL_RATE,
            "layout.side": shape._SIDE,
            **sampling,
        },
        "wavelet-lpp": {
            "wavelet.transform": (wavelets.WAVELET, wavelets.LEVELS, wavelets.MIN_SIDE),
            "wavelet.shrinkage": wavelets.SHRINKAGE,
            "trees.depth": wavelet_lpp.DEPTH,
        },
        "lenet-smm": lenet,
        "lenet-bsvm": lenet,
        "contour-bsvm": {},
    }
    return shared | own[method] | tests[novelty_test]
