"""Every label format gives the same marks, wherever its tool puts the files."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.class_training.marked import read_marked_classes
from inspector.class_training.reading import list_classes
from inspector.dataset.folders import Mark, MarkedFolder, marked_folders
from inspector.dataset.reading import read_marked
from inspector.errors import InspectorError
from tests.support.classes import write_classes

SHAPE, BOX = (100, 200), (20, 30, 40, 10)


def yolo(x, y, width, height):
    return f"1 {(x + width / 2) / 200:.6f} {(y + height / 2) / 100:.6f} {width / 200:.6f} {height / 100:.6f}\n"


def voc(x, y, width, height, size=200):
    ends = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + width}.0</xmax><ymax>{y + height}</ymax>"
    thing = f"<object><name>Öl</name><bndbox>{ends}</bndbox></object>"
    return f"<annotation><size><width>{size}</width><height>100</height></size>{thing}</annotation>"


def labelme(x, y, width, height):
    corners = [[x + width, y + height], [x, y]]  # drawn from the far corner
    return json.dumps({"shapes": [{"label": "Öl", "shape_type": "rectangle", "points": corners}]}, ensure_ascii=False)


def coco(*box, name="a.png"):
    images = [{"id": 7, "file_name": name, "width": 200, "height": 100}]
    marks = [{"image_id": 7, "category_id": 3, "bbox": box}]
    return json.dumps({"images": images, "annotations": marks, "categories": [{"id": 3, "name": "Öl"}]})


def marks_of(root, image, files, encoding="utf-8"):
    for name, text in {image: "", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding, newline="\r\n")
    [folder] = marked_folders(root)
    return folder.marks(root / image, SHAPE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("image", "files"),
    [
        ("a.png", {"a.txt": yolo(*BOX), "classes.txt": "hole\nÖl\n"}),
        ("images/train/a.png", {"labels/train/a.txt": yolo(*BOX), "data.yaml": "names: [hole, Öl]"}),
        ("train/images/a.png", {"train/labels/a.txt": "1 .1 .3 .3 .3 .2 .4\n\n", "data.yaml": "names:\n  1: Öl"}),
        ("JPEGImages/a.png", {"Annotations/a.xml": voc(*BOX)}),
        ("A.PNG", {"a.json": labelme(*BOX), "notes.json": "[1]"}),
        ("a.png", {"annotations.json": coco(*BOX), "a.json": '{"exposure": 3}'}),
        ("images/a.png", {"result.json": coco(*BOX, name="C:\\shots\\a.png")}),
        ("val/a.png", {"annotations/instances_val.json": coco(*BOX), "annotations/train.json": coco(1, 1, 1, 1)}),
    ],
)
def test_each_format_and_layout_gives_the_box_and_its_label(tmp_path, image, files, encoding):
    assert marks_of(tmp_path, image, files, encoding) == [Mark(BOX, "Öl")]


@given(x=st.integers(0, 150), y=st.integers(0, 60), width=st.integers(1, 50), height=st.integers(1, 40))
def test_any_box_comes_back_whole(tmp_path_factory, x, y, width, height):
    for name, write in {"a.txt": yolo, "a.xml": voc, "a.json": labelme, "all.json": coco}.items():
        [mark] = marks_of(tmp_path_factory.mktemp("set"), "a.png", {name: write(x, y, width, height)})
        assert mark.box == (x, y, width, height)


@pytest.mark.parametrize("name", ["no", "007", "1.10"])
def test_a_yolo_name_stays_as_it_was_typed(tmp_path, name):
    files = {"a.txt": yolo(*BOX), "data.yaml": f"names: [hole, {name}]"}
    assert marks_of(tmp_path, "a.png", files) == [Mark(BOX, name)]


def test_circles_and_lines_are_boxed_and_clipped(tmp_path):
    shapes = [
        {"shape_type": "circle", "points": [[5, 50], [5, 60]]},
        {"shape_type": "line", "points": [[9, 9], [9, 30]]},
    ]
    marks = marks_of(tmp_path, "a.png", {"a.json": json.dumps({"shapes": shapes})})
    assert [mark.box for mark in marks] == [(0, 40, 15, 20), (9, 9, 1, 21)]


def test_a_sets_masks_are_found_from_its_defect_folder(tmp_path):
    mask = np.zeros(SHAPE, np.uint8)
    mask[30:40, 20:60] = 255
    for name in ("test/cut/a.png", "test/cut/b.png", "ground_truth/cut/a_mask.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(tmp_path / name), mask)
    folder = MarkedFolder(tmp_path / "test" / "cut")
    assert [folder.marks(image, SHAPE) for image in folder.images] == [[Mark(BOX)], None]


def test_a_label_file_that_fits_two_images_is_refused_until_it_is_moved(tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        cv2.imwrite(str(tmp_path / day / "a.png"), np.zeros(SHAPE, np.uint8))
    (tmp_path / "labels" / "monday").mkdir(parents=True)
    (label := tmp_path / "labels" / "a.txt").write_text(yolo(*BOX))
    with pytest.raises(InspectorError, match=r"a\.txt may be for .*monday.* or for .*tuesday"):
        list(read_marked(marked_folders(tmp_path)))
    label.rename(tmp_path / "labels" / "monday" / "a.txt")
    assert [bool(each.marks) for each in read_marked(marked_folders(tmp_path))] == [True, False]


def test_an_image_does_not_take_the_marks_of_its_namesake_in_another_folder(tmp_path):
    files = {"images/left/a.png": "", "images/right/a.png": "", "annotations/all.json": coco(*BOX, name="left/a.png")}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert [each.marks(each.images[0], SHAPE) for each in marked_folders(tmp_path)] == [[Mark(BOX, "Öl")], None]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", "0 20 30 40 10", "line 1 must hold"),
        ("a.txt", "0 nan .5 .1 .1", "line 1 must hold"),
        ("a.xml", "<annotation><object>", "not a Pascal VOC file"),
        ("a.xml", voc(*BOX, size=400), "for an image of 400x100"),
        ("a.json", labelme(500, 0, 5, 5), "outside a.png"),
        ("a.json", "[" * 100_000, "not a LabelMe file"),
        ("all.json", '{"images": [{"id": 1}], "annotations": []}', "'file_name' is missing"),
    ],
    ids=range(7),
)
def test_a_bad_label_file_is_named_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(InspectorError, match=f"{name}.*{cause}"):
        marks_of(tmp_path, "a.png", {name: text})


def test_learn_gets_a_crop_for_each_mark_and_joins_labels_that_are_spelt_alike(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.random.default_rng(0).integers(0, 255, SHAPE, np.uint8))
    (tmp_path / "classes.txt").write_text("pin hole\nPin  Hole\noil\nfalse alarm")
    (tmp_path / "a.txt").write_text("".join(f"{kind} .5 .5 .1 .1\n" for kind in [0, 1, 2, 2, 3] * 5))
    images, labels = read_marked_classes(marked_folders(tmp_path), None, lambda frames, *_: frames)
    assert labels == ["pin hole", "pin hole", "oil", "oil"] * 5 and len(images.thumbnails) == 20


def test_class_folders_that_are_spelt_alike_are_one_class(tmp_path):
    labels = ["Pin  Hole", "pin hole", "oil"] * 3
    write_classes(tmp_path, [np.zeros(SHAPE, np.uint8)] * 9, labels)
    assert {label.lower(): len(paths) for label, paths in list_classes(tmp_path).items()} == {"pin hole": 6, "oil": 3}
