"""Cuts labelled crops from images whose defects are marked, for `learn`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from inspector.class_training.reading import Progress, ThumbnailSet, read_thumbnails
from inspector.dataset.folders import MarkedFolder
from inspector.dataset.reading import read_marked
from inspector.dataset.reviewed import is_defect
from inspector.names import Spellings
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.listing import printable
from inspector_models.classifier import check_classes
from inspector_models.crops import cut_crop


def read_marked_classes(
    folders: Sequence[MarkedFolder], bit_depth: int | None, progress: Progress
) -> tuple[ThumbnailSet, list[str]]:
    """A crop for each mark, cut as a defect is on the line, and its label. Labels that are spelt alike are one.

    A mask has no label, so it takes the name of its image's folder. So does each image of a folder with no marks.
    """
    labels, spellings = list[str](), Spellings()

    def crops() -> Iterator[Frame | Loss]:
        for image in read_marked(folders, bit_depth):
            if isinstance(image, Loss):
                yield image
                continue
            frame, marks, folder = image
            cut = [(cut_crop(frame.pixels, *box), label) for box, label in marks or () if is_defect(label)]
            for pixels, label in cut if folder.has_marks else [(frame.pixels, None)]:
                labels.append(spellings.of(label or printable(folder.folder.resolve().name)))
                yield replace(frame, pixels=pixels)

    images = read_thumbnails(progress(crops(), "Reading", None))
    check_classes(Counter(labels))
    return images, labels
