import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector_drivers.simulator import Scene, Simulator
from inspector_models.classifier import Classifier
from inspector_models.crops import MARGIN, MIN_SIDE, cut_crop
from inspector_models.features.pictures import Framing, learn_framing, make_thumbnail
from inspector_models.items import find_items
from tests.support.classes import draw_item, grainy, items, surface, surfaces

PLACES = [("grain", (60, 50)), ("shard", (170, 70)), ("grain", (260, 110)), ("shard", (90, 160))]


def tray(background=(0, 0, 0), places=PLACES):
    image = np.full((220, 320, 3), background, np.uint8)
    for kind, centre in places:
        draw_item(image, kind, centre)
    return image


def centres(found):
    return np.array([(item.x + item.width / 2, item.y + item.height / 2) for item in found])


@pytest.fixture(scope="module")
def grader():
    return Classifier().fit(*items(12))


@pytest.mark.parametrize("background", [(0, 0, 0), (250, 250, 250), (40, 180, 0), (160, 60, 20)])
def test_items_are_graded_on_any_plain_background(grader, background):
    graded = grader.grade_items(grainy(tray(background)))
    assert [prediction.published for _, prediction in graded] == [kind for kind, _ in PLACES]
    np.testing.assert_allclose(centres(item for item, _ in graded), [centre for _, centre in PLACES], atol=8)


def test_stored_crops_are_named_as_they_were_on_the_tray(grader):
    graded = grader.grade_items(grainy(tray((40, 180, 0))))
    again = [grader.grade_items(item.crop)[0][1].published for item, _ in graded]
    assert again == [prediction.published for _, prediction in graded]


def test_deep_grey_frames_keep_their_depth():
    deep = cv2.cvtColor(grainy(tray()), cv2.COLOR_BGR2GRAY).astype(np.uint16) << 4
    found = find_items(deep, 12, Framing(True, np.full(3, 255.0)))
    assert len(found) == len(PLACES)
    assert {(item.crop.ndim, int(item.crop[0, 0])) for item in found} == {(2, 4095)}


@pytest.mark.parametrize("background", [(230, 230, 230), (40, 180, 0)])
def test_uneven_light_is_no_item(background):
    light = 1 - 0.3 * np.linspace(-0.3, 1, 320)[:, None] ** 2
    assert len(find_items(grainy(tray(background) * light))) == len(PLACES)


def test_a_shadow_on_a_coloured_background_is_no_item():
    image = tray((40, 180, 0))
    cv2.circle(image, (220, 180), 25, (20, 90, 0), -1)
    assert len(find_items(grainy(image))) == len(PLACES)


def test_a_dim_item_among_bright_ones_is_found():
    assert len(find_items(grainy(draw_item(tray(), "grain", (220, 180), colour=(45, 45, 45))))) == len(PLACES) + 1


@pytest.mark.parametrize("offsets", [[(0, 23)], [(46, 0)], [(30, 18)], [(0, 23), (41, 11)]])
def test_touching_items_are_parted(offsets):
    wanted = [(100, 80), *((100 + x, 80 + y) for x, y in offsets)]
    image = tray(places=[("grain", centre) for centre in wanted])
    assert cv2.connectedComponents(image[..., 2] // 128)[0] == 2
    np.testing.assert_allclose(sorted(centres(find_items(image)).tolist()), sorted(wanted), atol=3)


def test_a_crowded_tray_is_not_one_item():
    image = np.zeros((170, 170, 3), np.uint8)
    for x, y in np.ndindex(5, 5):
        cv2.circle(image, (23 + 31 * x, 23 + 31 * y), 16, (200, 200, 200), -1)
    assert len(find_items(image)) == 25


def test_washers_and_learnt_dumbbells_stay_whole():
    image = np.zeros((200, 300, 3), np.uint8)
    cv2.circle(image, (70, 100), 30, (200, 200, 200), 12)
    assert len(find_items(image)) == 1
    for x in (170, 220):
        cv2.circle(image, (x, 100), 18, (200, 200, 200), -1)
    cv2.line(image, (170, 100), (220, 100), (200, 200, 200), 8)
    assert len(find_items(image, framing=Framing(False, np.zeros(3), convex=False))) == 2


def test_an_item_cut_by_the_frame_is_unknown(grader):
    graded = grader.grade_items(grainy(tray(places=[("grain", (12, 50)), ("grain", (100, 100))])))
    assert [prediction.published for _, prediction in graded] == ["unknown", "grain"]


def test_an_empty_tray_has_no_items(grader):
    assert grader.grade_items(grainy(tray((40, 180, 0), []))) == []


def test_a_tight_crop_is_one_item(grader):
    [(item, prediction)] = grader.grade_items(grainy(tray())[38:63, 36:85])
    assert (item.width, item.height, prediction.published) == (49, 25, "grain")


def test_a_classifier_of_surfaces_grades_the_whole_frame_or_pieces_of_them_on_a_tray():
    classifier = Classifier().fit(*surfaces(12))
    [(item, prediction)] = classifier.grade_items(surface("pits", 100))
    assert (item.area, prediction.published) == (64 * 64, "pits")
    pieces = np.zeros((200, 300), np.uint8)
    pieces[20:84, 30:94], pieces[110:174, 180:244] = surface("stains", 100), surface("scratches", 100)
    assert [prediction.published for _, prediction in classifier.grade_items(pieces)] == ["stains", "scratches"]


@given(st.data())
def test_a_crop_holds_its_box_and_only_real_pixels(data):
    rows, columns = (data.draw(st.integers(1, 120)) for _ in range(2))
    x, y = data.draw(st.integers(0, columns - 1)), data.draw(st.integers(0, rows - 1))
    width, height = data.draw(st.integers(1, columns - x)), data.draw(st.integers(1, rows - y))
    frame = np.arange(rows * columns).reshape(rows, columns)
    crop = cut_crop(frame, x, y, width, height)
    assert np.isin(frame[y : y + height, x : x + width], crop).all()
    assert crop.shape[0] == min(rows, max(MIN_SIDE, height + 2 * MARGIN))
    assert crop.shape[1] == min(columns, max(MIN_SIDE, width + 2 * MARGIN))
    assert not np.shares_memory(crop, frame)


def test_spots_on_a_weave_are_no_items_but_items_under_a_noisy_camera_are():
    cloth, noise = Simulator(Scene(defects=2, kinds=("hole",))), np.random.default_rng(0).normal
    seen = [(cloth.frame(number).pixels, each) for number in range(8) for each in cloth.truth(number)]
    holes = [make_thumbnail(cut_crop(pixels, at.x, at.y, at.width, at.height)) for pixels, at in seen]
    assert all(learn_framing([hole]).background is None for hole in holes) and len(holes) > 8
    noisy = [(image + noise(0, 5, image.shape)).clip(0, 255) for image in items(8, background=(40, 40, 40))[0]]
    assert learn_framing([make_thumbnail(image.astype(np.uint8)) for image in noisy]).background is not None
