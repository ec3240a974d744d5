"""Learns classes from labelled images, and names new images."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.classifiers import blend, matrices, nearest, novelty, wavelet_lpp
from inspector_models.classifiers.anchors import Comparison
from inspector_models.classifiers.training_set import MethodFit, Score, TrainingSet, softmax
from inspector_models.errors import ModelError
from inspector_models.features.groups import describe
from inspector_models.features.pictures import Framing, Thumbnail, learn_framing, make_picture, make_thumbnail
from inspector_models.items import Item, find_items, whole_frame
from inspector_models.store.archive import read_archive
from inspector_models.store.classifier_file import (
    FORMAT,
    KIND,
    Header,
    NoveltyTest,
    StoredFraming,
    decode,
    usable_arrays,
    write_classifier,
)

UNKNOWN = "unknown"
MIN_IMAGES = 3  # of a class: one to hold out, and two to learn from
MAX_IMAGES = 20_000
MAX_CLASSES = 100
_BATCH = 64  # images named together; bounds the memory of a long list


class Method(NamedTuple):
    learn: Callable[..., MethodFit]
    score: Score
    settings: tuple[str, ...] = ()


METHODS = {
    "blend": Method(blend.learn, blend.score),
    "wavelet-lpp": Method(wavelet_lpp.learn, wavelet_lpp.score, ("graph", "weighting")),
    "lenet-smm": Method(matrices.learn_lenet_smm, matrices.score_lenet, ("filters",)),
    "lenet-bsvm": Method(matrices.learn_lenet_bsvm, matrices.score_lenet, ("filters",)),
    "contour-bsvm": Method(matrices.learn_contour_bsvm, matrices.score_contour),
}


class Prediction(NamedTuple):
    """What a classifier says of one image."""

    label: str  # the likeliest class
    confidence: float  # the chance that it is right, were all classes equally common
    known: bool  # whether the image resembles any class

    @property
    def published(self) -> str:
        """The label that goes on the feed."""
        return self.label if self.known else UNKNOWN


def check_classes(counts: Counter[str]) -> None:
    """Refuse classes, given as their numbers of images, that cannot be learnt."""
    if len(counts) < 2:
        raise ModelError(f"learning needs at least two classes, and got {len(counts)}: {', '.join(counts) or 'none'}")
    if few := [f"{name} has {count}" for name, count in counts.items() if count < MIN_IMAGES]:
        raise ModelError(f"too few images: each class needs at least {MIN_IMAGES}, and {', '.join(few)}")
    if len(counts) > MAX_CLASSES or counts.total() > MAX_IMAGES:
        raise ModelError(
            f"{counts.total()} images in {len(counts)} classes: the limits are {MAX_IMAGES} and {MAX_CLASSES}"
        )


class Classifier:
    """Names images with one of `METHODS`. Images are grey or BGR, uint8 or uint16, of any size.

    Once fitted or loaded it is only read, so several threads may use it at once.

    Attributes
    ----------
    classes_ : the labels, sorted.
    confusion_ : cross-validated counts, true class by given class.
    shares_ : for the default method, the weight of each kind of features.
    caught_ : for each class, the share that is unknown when it is left out of learning; empty with two classes.
    bit_depth_ : of the training images, where it is known.
    hash_ : identifies the file, once saved or loaded.
    """

    hash_: str = ""
    bit_depth_: int | None = None
    _novelty: NoveltyTest

    def __init__(self, method: str = "blend", **settings: str) -> None:
        if method not in METHODS:
            raise ModelError(f"there is no method {method!r}; choose from {', '.join(METHODS)}")
        if idle := sorted(set(settings) - set(METHODS[method].settings)):
            raise ModelError(f"the {method} method has no setting {' or '.join(idle)}")
        self.method = method
        self.settings = settings

    def fit(
        self,
        images: Iterable[NDArray[Any]],
        labels: Sequence[str],
        bit_depth: int = 8,
        series: Sequence[str] | None = None,
    ) -> Self:
        """Learn from images in the order in which they were taken. `series` names the photograph of each crop."""
        return self.fit_thumbnails([make_thumbnail(image, bit_depth) for image in images], labels, series, bit_depth)

    def fit_thumbnails(
        self,
        thumbnails: Sequence[Thumbnail],
        labels: Sequence[str],
        series: Sequence[str] | None = None,
        bit_depth: int | None = None,
    ) -> Self:
        series = [""] * len(labels) if series is None else series
        if not len(thumbnails) == len(labels) == len(series):
            raise ModelError(f"there are {len(thumbnails)} images for {len(labels)} labels and {len(series)} series")
        labels = [str(label) for label in labels]
        check_classes(Counter(labels))
        self.classes_, self.bit_depth_ = sorted(set(labels)), bit_depth
        self.framing_ = learn_framing(thumbnails)
        pictures = [make_picture(thumbnail, self.framing_) for thumbnail in thumbnails]
        training = TrainingSet(
            pictures, describe(pictures), _numbered(labels, self.classes_), _numbered(series, series)
        )
        learnt = METHODS[self.method].learn(training, **self.settings)
        test = novelty.learn(training)
        self.shares_, self.caught_, self._novelty = learnt.shares, test.caught, "misfit"
        self.confusion_ = np.zeros((len(self.classes_),) * 2, int)
        np.add.at(self.confusion_, (training.labels, learnt.held_out.argmax(axis=1)), 1)
        self._arrays = usable_arrays(self._header(), training.comparison.arrays | learnt.arrays | test.arrays)
        return self

    def name_thumbnails(self, thumbnails: Iterable[Thumbnail]) -> list[Prediction]:
        predictions = []
        waiting = (make_picture(thumbnail, self.framing_) for thumbnail in thumbnails)
        while pictures := list(islice(waiting, _BATCH)):
            groups = describe(pictures)
            distances = Comparison.of(self._arrays, pictures, groups).distances()
            chances = softmax(METHODS[self.method].score(self._arrays, pictures, distances))
            if self._novelty == "nearest":
                known = nearest.are_known(self._arrays, groups)
            else:
                known = novelty.are_known(self._arrays, distances)
            for row, is_known in zip(chances, known.tolist(), strict=True):
                predictions.append(Prediction(self.classes_[row.argmax()], round(float(row.max()), 3), is_known))
        return predictions

    def name_images(self, images: Iterable[NDArray[Any]], bit_depth: int = 8) -> list[Prediction]:
        return self.name_thumbnails(make_thumbnail(image, bit_depth) for image in images)

    def predict(self, images: Iterable[NDArray[Any]], bit_depth: int = 8) -> list[str]:
        """The likeliest label of each image."""
        return [prediction.label for prediction in self.name_images(images, bit_depth)]

    def grade_items(self, pixels: NDArray[Any], bit_depth: int = 8) -> list[tuple[Item, Prediction]]:
        """Name each item on a plain background, or else the whole frame as one item.

        An item that the frame's edge cuts off is never `known`: it would pass for broken, or hide its fault.
        """
        if self.framing_.background is not None:
            return self._name_items(find_items(pixels, bit_depth, self.framing_), bit_depth)
        # The training images were surfaces. Spots on one count as items only if most of them resemble a class.
        whole = self._name_items([whole_frame(pixels)], bit_depth)
        if whole[0][1].known:
            return whole
        pieces = self._name_items(find_items(pixels, bit_depth), bit_depth)
        return pieces if sum(prediction.known for _, prediction in pieces) > len(pieces) / 2 else whole

    def _name_items(self, items: list[Item], bit_depth: int) -> list[tuple[Item, Prediction]]:
        predictions = self.name_images((item.crop for item in items), bit_depth)
        return [
            (item, prediction._replace(known=False) if item.cut_off else prediction)
            for item, prediction in zip(items, predictions, strict=True)
        ]

    def warm_up(self) -> None:
        """Name one image, so that the first frame is as quick as the rest."""
        self.name_images([np.zeros((8, 8), np.uint8)])

    def save(self, path: str | Path) -> None:
        self.hash_ = write_classifier(path, self._header(), self._arrays)

    def _header(self) -> Header:
        grey, background, convex = self.framing_
        return Header(
            method=self.method,
            settings=self.settings,
            classes=self.classes_,
            framing=StoredFraming(grey=grey, background=background, convex=convex),
            confusion=self.confusion_.tolist(),
            shares=self.shares_,
            bit_depth=self.bit_depth_,
            novelty=self._novelty,
            caught=self.caught_,
        )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with read_archive(path, KIND, FORMAT) as archive:
            header, arrays = decode(archive, path)
            classifier, framing = cls(header.method, **header.settings), header.framing
            background = None if framing.background is None else np.array(framing.background)
            classifier.framing_, classifier._arrays = Framing(framing.grey, background, framing.convex), arrays
            classifier.classes_, classifier.shares_ = header.classes, header.shares
            classifier.confusion_, classifier.hash_ = np.array(header.confusion), archive.hash
            classifier.bit_depth_, classifier.caught_ = header.bit_depth, header.caught
            classifier._novelty = header.novelty
        return classifier


def _numbered(names: Sequence[str], order: Sequence[str]) -> NDArray[Any]:
    """Each name's number, counted by first appearance in `order`."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(order))}
    return np.array([numbers[name] for name in names])
