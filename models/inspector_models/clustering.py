"""Sorts unlabelled images into clusters of look-alikes."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import confusion_matrix

from inspector_models.errors import ModelError
from inspector_models.estimators.manifold import ManifoldKMeans, Reduction
from inspector_models.features.groups import describe, learn_scaling, scaled
from inspector_models.features.patches import fisher_vectors, learn_vocabulary
from inspector_models.features.pictures import Thumbnail, learn_framing, make_picture

Input = Literal["descriptor", "grey", "vote", "rgb"]

MIN_IMAGES = 4
MAX_IMAGES = 20_000
MAX_CLUSTERS = 100
PIXEL_AREA = 64 * 64  # images are compared pixel by pixel at this size; finer detail never lines up
# The weight of each group of features in the descriptor. None depends on where in the image a thing lies.
# Plain colour counts least, because it follows the light as much as the material.
DESCRIPTOR = {
    "covariance": 1.0,
    "patches": 1.0,
    "filters": 0.7,
    "relative filters": 0.7,
    "patterns": 0.7,
    "spots": 0.7,
    "colour": 0.4,
    "outline": 1.5,
}


class Clustering(NamedTuple):
    clusters: NDArray[Any]  # from 0, the largest first
    embedding: NDArray[Any]  # the first two dimensions of the reduction


def descriptors(thumbnails: Sequence[Thumbnail]) -> NDArray[Any]:
    framing = learn_framing(thumbnails)
    pictures = [make_picture(thumbnail, framing) for thumbnail in thumbnails]
    groups = describe(pictures) | {"patches": fisher_vectors(pictures, learn_vocabulary(pictures))}
    present = {name: groups[name] for name in DESCRIPTOR if name in groups}
    return np.hstack([DESCRIPTOR[name] * scaled(rows, learn_scaling(name, rows)) for name, rows in present.items()])


def _pixel_inputs(thumbnails: Sequence[Thumbnail], kind: Input) -> list[NDArray[Any]]:
    sides = np.median([thumbnail.pixels.shape[1::-1] for thumbnail in thumbnails], axis=0)
    size = np.ceil(sides * min(1, (PIXEL_AREA / sides.prod()) ** 0.5)).astype(int).tolist()
    images = [cv2.resize(thumbnail.pixels, size, interpolation=cv2.INTER_AREA) for thumbnail in thumbnails]
    if kind == "grey":
        images = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images]
    stack = np.array(images)
    planes = [stack[..., channel] for channel in (1, 2, 0)] if kind == "vote" else [stack]
    return [plane.reshape(len(stack), -1) for plane in planes]


def matched(clusters: NDArray[Any], reference: NDArray[Any]) -> NDArray[Any]:
    """`clusters`, renumbered to agree with `reference` as often as can be."""
    numbers = np.arange(max(clusters.max(), reference.max()) + 1)
    agreement = confusion_matrix(clusters, reference, labels=numbers)
    return np.asarray(linear_sum_assignment(agreement, maximize=True)[1][clusters])


def vote(first: NDArray[Any], second: NDArray[Any], third: NDArray[Any]) -> NDArray[Any]:
    """Two of three clusterings decide, once their numbers are matched. Where all three differ, the first does."""
    second, third = matched(second, first), matched(third, first)
    return np.where(second == third, second, first)


def _distinct(inputs: list[NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The index of each different image, and for every image its place among those."""
    places: dict[int, int] = {}
    keys = (hash(tuple(row.tobytes() for row in rows)) for rows in zip(*inputs, strict=True))
    copy_of = np.array([places.setdefault(key, len(places)) for key in keys])
    return np.unique(copy_of, return_index=True)[1], copy_of


def cluster_thumbnails(
    thumbnails: Sequence[Thumbnail],
    count: int,
    reduction: Reduction = "le",
    kind: Input = "descriptor",
    dimensions: int | None = None,
) -> Clustering:
    if not 2 <= count <= MAX_CLUSTERS:
        raise ModelError(f"the number of clusters must be from 2 to {MAX_CLUSTERS}, not {count}")
    if not max(count, MIN_IMAGES) <= len(thumbnails) <= MAX_IMAGES:
        raise ModelError(
            f"{count} clusters need from {max(count, MIN_IMAGES)} to {MAX_IMAGES} images, and got {len(thumbnails)}"
        )
    inputs = [descriptors(thumbnails)] if kind == "descriptor" else _pixel_inputs(thumbnails, kind)
    # Copies, such as the crops of a standing web, would fill each other's neighbourhoods and drop out of the graph.
    firsts, copy_of = _distinct(inputs)
    if len(firsts) < count:
        raise ModelError(f"{count} clusters need as many different images, and these hold only {len(firsts)}")
    if len(firsts) < MIN_IMAGES:
        firsts = copy_of = np.arange(len(thumbnails))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a channel may be the same in all
        model = ManifoldKMeans(count, reduction=reduction, n_components=dimensions)
        fits = [(model.fit(rows[firsts]).labels_[copy_of], model.embedding_[copy_of]) for rows in inputs]
    clusters = vote(*(labels for labels, _ in fits)) if kind == "vote" else fits[0][0]
    by_size = np.argsort(np.argsort(-np.bincount(clusters), kind="stable"))
    return Clustering(by_size[clusters], fits[0][1][:, [0, min(1, fits[0][1].shape[1] - 1)]])
