import json
import re
from pathlib import PureWindowsPath

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.errors import InspectorError
from inspector.feed.commands import ReviewDefect
from inspector.feed.journal import Entry, Journal, JournalWriter
from inspector.reviews.deciding import review_without_service
from inspector.reviews.export import exported_files
from inspector.reviews.store import Reviewed, ReviewStore
from inspector.service.backup import back_up, restore
from tests.support.archives import STORED
from tests.support.rolls import AWKWARD, NOON, defect, review, started

PNG = cv2.imencode(".png", np.zeros((48, 48), np.uint8))[1].tobytes()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return ReviewStore(tmp_path_factory.mktemp("state"))


def reviewed(id, decision="confirmed", label=None, named=None, **fields):
    fields = {"camera": "cam0", "article": "twill", "crop": PNG} | fields
    return Reviewed(time=NOON, decision=decision, label=label, defect=defect(id, label=named), **fields)


def crops(store, *reviews):
    return [str(place) for place, _ in exported_files(store, reviews) if not {"defects", "dismissed"} & {*place.parts}]


def test_crops_go_by_decision_and_by_one_spelling_of_each_label(store):
    assert crops(
        store,
        reviewed("a", "dismissed", named="knot"),
        reviewed("b", label="KNOT"),
        reviewed("c", label="Öl  Fleck", named="knot"),
        reviewed("d", label="o\N{COMBINING DIAERESIS}l fleck"),
        reviewed("e", named="unknown"),
        reviewed("taken back", "dismissed", marked=True),
    ) == ["good/a.png", "classes/knot/b.png", "classes/Öl Fleck/c.png", "classes/Öl Fleck/d.png", "unlabelled/e.png"]


def test_articles_and_cameras_lie_apart(store):
    reviews = [reviewed("a"), reviewed("b", camera="left"), reviewed("c", article="../x")]
    assert crops(store, *reviews) == [
        "twill/cam0/unlabelled/a.png",
        "twill/left/unlabelled/b.png",
        "_._x/cam0/unlabelled/c.png",
    ]


@given(st.sets(st.sampled_from(["..", "../x", "a/b", "a_b", "nul", "C:\\x", ".x", "x.", "語" * 200, AWKWARD])))
def test_each_label_gets_one_safe_folder_of_its_own(store, labels):
    places = crops(store, *(reviewed(n, label=label) for n, label in enumerate(labels)))
    folders = [PureWindowsPath(place).parent for place in places]
    assert len(set(folders)) == len(labels)
    for folder in folders:
        assert folder.parent.parts == ("classes",) and len(folder.name.encode()) < 255
        assert not re.search(r'^\.|\.$|[<>:"|?*]|^nul$', folder.name)


def test_a_frame_with_two_defects_is_one_image_and_a_damaged_frame_leaves_the_crops(tmp_path):
    store, reviews = ReviewStore(tmp_path), [reviewed("a", label="hole"), reviewed("b")]
    (frame := store.frame_path(reviews[0].defect)).parent.mkdir(parents=True)

    def coco():
        return json.loads(
            {str(place): content for place, content in exported_files(store, reviews)}["defects/annotations.json"]
        )

    np.save(frame, np.zeros((100, 200), np.uint16))
    assert coco()["images"] == [{"id": 1, "file_name": "a.png", "width": 200, "height": 100}]
    assert [(box["image_id"], box["category_id"]) for box in coco()["annotations"]] == [(1, 1), (1, 2)]
    frame.write_bytes(frame.read_bytes()[:500])
    assert ([image["width"] for image in coco()["images"]], coco()["annotations"]) == ([48, 48], [])


def test_reviews_that_only_the_journal_holds_are_stored_with_their_article(tmp_path):
    with JournalWriter(tmp_path) as journal:
        events = [
            started(article="denim"),
            defect("a"),
            defect("b"),
            review("a", "relabelled", label="oil"),
            review("a"),
        ]
        journal.append([Entry.of(event, PNG if event.type == "defect" else None) for event in events])
        with pytest.raises(InspectorError, match="in use"):
            review_without_service(tmp_path, ReviewDefect(id="b", decision="confirmed"))
    review_without_service(tmp_path, ReviewDefect(id="b", decision="confirmed"))
    store = ReviewStore(tmp_path)
    first = store.get("a")
    assert (len(store), first.article, first.decision, first.label, first.crop) == (2, "denim", "dismissed", "oil", PNG)
    assert (
        review_without_service(tmp_path, ReviewDefect(id="a", decision="relabelled", label="x")).decision == "dismissed"
    )
    with Journal(tmp_path) as journal:
        assert [reviewed.defect.id for reviewed in store.all(journal)] == ["b", "a"]


def test_a_stored_review_of_format_1_is_read_whole():
    stored = Reviewed.model_validate_json((STORED / "review-1.json").read_bytes())
    assert (stored.marked, stored.label, stored.article, stored.defect.box.width) == (True, "x", "default", 20)
    assert cv2.imdecode(np.frombuffer(stored.crop, np.uint8), cv2.IMREAD_UNCHANGED).shape == (48, 48)


def test_a_restore_keeps_a_review_that_was_corrected_after_the_backup(tmp_path):
    state = tmp_path / "state"
    with JournalWriter(state) as journal:
        journal.append([Entry.of(defect("a"))])
    review_without_service(state, ReviewDefect(id="a", decision="dismissed"))
    back_up(state, tmp_path / "backup")
    review_without_service(state, ReviewDefect(id="a", decision="confirmed"))
    restore(tmp_path / "backup", state)
    assert ReviewStore(state).get("a").decision == "confirmed"
    next((state / "reviews").glob("*.json")).write_text("{")
    restore(tmp_path / "backup", state)
    assert ReviewStore(state).get("a").decision == "dismissed"
