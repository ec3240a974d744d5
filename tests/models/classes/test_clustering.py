import numpy as np
import pytest

from inspector_models.clustering import cluster_thumbnails, vote
from inspector_models.errors import ModelError
from inspector_models.features.pictures import make_thumbnail
from tests.support.classes import cluster_accuracy, grainy, items, surfaces


def cluster(images, *arguments):
    return cluster_thumbnails([make_thumbnail(image) for image in images], *arguments)


@pytest.mark.parametrize("reduction", ["pca", "lle", "le"])
def test_the_descriptor_ignores_where_marks_lie(reduction):
    images, labels = surfaces(12)
    assert cluster_accuracy(labels, cluster(images, 3, reduction).clusters) == 1


@pytest.mark.parametrize("reduction", ["pca", "lle", "le"])
@pytest.mark.parametrize("kind", ["grey", "vote", "rgb"])
def test_pixels_part_light_from_dark_at_mixed_sizes(reduction, kind):
    images = [grainy(np.full((20 + n, 30, 3), (60 if n < 10 else 170) + n), n) for n in range(24)]
    clusters, embedding = cluster(images, 2, reduction, kind)
    assert clusters.tolist() == [1] * 10 + [0] * 14
    assert embedding.shape == (24, 2)


def test_items_cluster_by_shape():
    images, labels = items(12)
    assert cluster_accuracy(labels, cluster(images, 2).clusters) == 1


def test_many_copies_of_one_image_do_not_take_a_cluster():
    images, labels = surfaces(10, kinds=("pits", "stains"))
    assert cluster_accuracy(labels + labels[:1] * 30, cluster(images + images[:1] * 30, 2).clusters) == 1


def test_many_dimensions_do_not_break_lle():
    images, _ = surfaces(8)
    assert np.isfinite(cluster(images, 2, "lle", "rgb", 50).embedding).all()


def test_channels_are_matched_before_they_vote():
    green, red, blue = np.array([[0, 0, 0, 1, 1, 0], [1, 1, 1, 0, 0, 0], [1, 0, 0, 1, 1, 1]])
    assert vote(green, red, blue).tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(("copies", "message"), [(3, "got 3"), (6, "hold only 1")])
def test_too_few_different_images_are_refused(copies, message):
    with pytest.raises(ModelError, match=message):
        cluster([np.zeros((9, 9), np.uint8)] * copies, 2)
