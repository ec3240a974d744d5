from functools import cache

import cv2
import numpy as np
import pytest

from inspector_drivers.simulator import Scene, Simulator
from inspector_drivers.simulator.defects import PRINT_KINDS
from inspector_models.detector import Tuning, create_detector
from inspector_models.prints.lattice import NoRepeatError
from inspector_models.prints.search import find_repeat
from tests.support.materials import cloth, is_good, lit, marked, only_box, to_8_bits
from tests.support.prints import RandomPrint, is_found

WEB = {"width": 480, "height": 360, "stretch": 0.02, "skew": 1}


@cache
def trained(**scene):
    return create_detector("prints").fit(cloth(12, **WEB, **scene))


@cache
def trained_on_random(style, seed=0):
    article = RandomPrint(style, seed)
    return article, create_detector("prints").fit([article.frame(number)[0] for number in range(12)])


@pytest.mark.parametrize(
    ("name", "colour", "repeat"),
    [
        ("dots", False, [[56, 0], [0, 56]]),
        ("stripes", False, [[52, 0]]),
        ("checks", True, [[68, 0], [0, 68]]),
        ("figured", False, [[164, 0], [0, 164]]),
    ],
)
def test_the_repeat_is_found_good_frames_pass_and_each_kind_of_defect_is_found(name, colour, repeat):
    detector = trained(print=name, colour=colour)
    assert np.abs(np.subtract(detector.facts()["repeat"], repeat)).max() < 1.5
    assert all(is_good(detector.inspect(pixels)) for pixels in cloth(8, seed=1, print=name, colour=colour, **WEB))
    faults = [{"defects": 1, "kinds": [kind]} for kind in (*PRINT_KINDS, "stain", "hole")]
    for fault in (*faults, {"defects": 0, "blocked_screen": True}):
        source = Simulator(Scene(seed=2, print=name, colour=colour, **WEB, **fault))
        boxes = [(seen.x, seen.y, seen.width, seen.height) for seen in source.truth(0)]
        assert is_found(detector.inspect(source.frame(0).pixels), boxes), fault


@pytest.mark.parametrize("style", ["half-drop", "diagonal", "motif on a grid"])
def test_other_lattices_and_a_small_motif_on_a_strong_ground(style):
    article, detector = trained_on_random(style)
    assert all(is_good(detector.inspect(article.frame(number)[0])) for number in range(50, 54))
    for kind in ("missing", "slipped"):
        pixels, box = article.frame(60, kind)
        assert is_found(detector.inspect(pixels), [box]), kind


def test_a_fault_so_dense_that_it_changes_the_texture_is_a_defect():
    article, detector = trained_on_random("polka", 1)
    assert detector.inspect(article.frame(60, "blocked")[0]).regions


def test_a_faint_fault_in_every_repeat_is_found_by_its_mean():
    detector, (pixels,) = trained(print="stripes"), cloth(1, seed=1, print="stripes", width=480, height=360)
    middle = int(cv2.blur(pixels, (13, 359))[180, 52:104].argmax())
    gains = np.where((np.arange(480) - middle + 3) % 52 < 6, 0.88, 1)
    finding = detector.inspect(lit(pixels, gains))
    assert len(finding.regions) >= 8
    assert all(gains[region.x + region.width // 2] < 1 for region in finding.regions)


def test_a_print_that_is_pale_throughout_is_not_good():
    (printed,), (plain,) = cloth(1, print="dots", **WEB), cloth(1, width=480, height=360)
    assert not is_good(trained(print="dots", colour=False).inspect(cv2.addWeighted(printed, 0.7, plain, 0.3, 0)))


def test_light_and_another_frame_size_change_nothing():
    detector, (pixels,) = trained(print="figured", colour=False), cloth(1, print="figured", **WEB | {"width": 1500})
    assert is_good(detector.inspect(lit(pixels, 1.3 - 0.4 * np.linspace(-1, 1, 1500) ** 2)))


def test_a_defect_where_the_search_starts_does_not_lose_the_print():
    (pixels,) = cloth(1, seed=1, print="dots", **WEB)
    pixels[130:230, 190:290] = pixels[150:250, 215:315].copy()
    finding = trained(print="dots", colour=False).inspect(pixels)
    assert finding.regions and all(is_found(type(finding)(2, (r,)), [(190, 130, 100, 100)]) for r in finding.regions)


@pytest.mark.parametrize("scene", [{}, {"print": "checks"}, {"print": "dots", "print_repeat": 70}])
def test_another_article_is_never_good(scene):
    assert not is_good(trained(print="dots", colour=False).inspect(cloth(1, width=480, height=360, **scene)[0]))


@pytest.mark.parametrize(("name", "background"), [("stripes", 0.08), ("dots", 0.5)])
def test_the_edges_of_a_wandering_web_are_followed(name, background):
    scene = {"print": name, "margin": 50, "wander": 20, "background": background}
    detector = trained(**scene)
    findings = [detector.inspect(pixels) for pixels in cloth(6, seed=1, **WEB, **scene)]
    assert all(map(is_good, findings))
    assert all(300 <= right - left <= 380 for left, right in (finding.edges for finding in findings))


def test_training_within_a_mask_ignores_what_lies_outside():
    mask = cv2.circle(np.zeros((360, 480), np.uint8), (300, 180), 165, 1, cv2.FILLED)
    frames = [np.where(mask, pixels, 250).astype(np.uint8) for pixels in cloth(14, print="dots", **WEB)]
    detector = create_detector("prints", Tuning(mask=cv2.erode(mask, np.ones((9, 9))))).fit(frames[:12])
    assert is_good(detector.inspect(frames[12]))
    assert abs(only_box(detector.inspect(marked(frames[13], 300, 200, 20, 20)))[0] - 300) < 12


def test_images_of_another_article_or_with_a_defect_are_left_out():
    images = cloth(16, print="dots", **WEB)
    images[0], images[7] = cloth(1, width=480, height=360)[0], marked(images[7], 220, 160, 40, 40)
    assert list(create_detector("prints").fit(images).suspects_) == [0, 7]


@pytest.mark.parametrize("scene", [{}, {"pitch": 10}, {"margin": 60, "shading": 0.3}, {"width": 24, "height": 24}])
def test_plain_cloth_has_no_repeat(scene):
    with pytest.raises(NoRepeatError, match="no print that repeats"):
        create_detector("prints").fit(cloth(8, **scene))


def test_real_plain_materials_have_no_repeat(data):
    for folder in (data / "surfaces").glob("*/train/good"):
        with pytest.raises(NoRepeatError):
            create_detector("prints").fit([cv2.imread(str(path), 0) for path in sorted(folder.iterdir())[:8]])


def test_real_checked_cloth(data):
    def read(name):
        return [cv2.imread(str(path), 0) for path in sorted((data / "parts" / "pattern-check" / name).iterdir())]

    detector = create_detector("prints").fit(read("train/good"))
    assert detector.facts()["false_alarm_rate"] == pytest.approx(0.01)
    assert sum(is_good(detector.inspect(pixels)) for pixels in read("test/good")) >= 15
    masks = read("ground_truth/defect")
    for pixels, mask in zip(read("test/defect"), masks, strict=True):
        assert is_found(detector.inspect(pixels), cv2.connectedComponentsWithStats(mask)[2][1:, :4])


def test_a_blocked_screen_on_pinstripes_is_boxed_though_the_stripes_have_no_step_along():
    article, detector = trained_on_random("pinstripes", 7)
    assert len(detector.inspect(article.frame(60, "blocked")[0]).regions) > 5


@pytest.mark.parametrize("style", ["pinstripes", "tartan"])
def test_an_ink_of_thin_lines_that_is_out_of_register_throughout_is_found(style):
    article, detector = trained_on_random(style, 7)
    assert all(detector.inspect(article.frame(number, "slipped")[0]).regions for number in range(5000, 5003))


def test_light_that_falls_off_steeply_is_no_edge():
    light = 1 - 0.32 * (np.linspace(-0.8, 1.2, 480) ** 2 + 0.4 * np.linspace(-1, 1, 360)[:, None] ** 2)
    frames = [lit(pixels, light) for pixels in cloth(16, print="dots", **WEB)]
    detector = create_detector("prints").fit(frames[:12])
    assert detector.facts()["edges"] == []
    assert all(is_good(detector.inspect(pixels)) for pixels in frames[12:])


def test_a_bare_selvedge_passes_beside_other_motifs_than_in_training():
    def frames(count, seed):
        printed, plain = cloth(count, seed=seed, print="figured"), cloth(count, seed=seed, margin=30)
        return [np.hstack([p[:, :80], q[:, 80:560], p[:, 560:]]) for p, q in zip(plain, printed, strict=True)]

    detector = create_detector("prints").fit(frames(10, 0))
    assert all(is_good(detector.inspect(pixels)) for pixels in frames(2, 4))


def test_a_web_that_runs_sideways():
    frames = [pixels.T.copy() for pixels in cloth(14, print="dots", margin=50, wander=10, **WEB)]
    detector = create_detector("prints").fit(frames[:12])
    assert detector.facts()["edges"] == ["top", "bottom"]
    assert all(is_good(detector.inspect(pixels)) for pixels in frames[12:])


def test_motifs_far_apart_on_bare_ground_are_followed():
    article = RandomPrint("polka", 2)
    article.steps, ring = np.diag([200.0, 180.0]), cv2.circle(np.zeros((570, 570), np.float32), (99, 99), 50, 1, 9)
    article.covers = [cv2.GaussianBlur(ring, (0, 0), 2)]
    detector = create_detector("prints").fit([article.frame(number)[0] for number in range(12)])
    assert np.abs(np.subtract(detector.facts()["repeat"], article.steps)).max() < 4
    assert all(is_good(detector.inspect(article.frame(number)[0])) for number in range(50, 62))
    pixels, box = article.frame(70, "missing")
    assert is_found(detector.inspect(pixels), [box])


def test_large_shapes_beyond_bare_ground_pass_on_a_wavy_web():
    article, cover = RandomPrint("polka", 2, wave=2), np.zeros((900, 900), np.float32)
    cv2.fillPoly(
        cover, [np.array([(60, 90), (420, 40), (300, 330)]), np.array([(380, 300), (520, 420), (330, 480)])], 1
    )
    article.steps, article.covers = np.diag([400.0, 330.0]), [cv2.GaussianBlur(cover, (0, 0), 1.5)]
    detector = create_detector("prints").fit([article.frame(number)[0] for number in range(12)])
    assert all(is_good(detector.inspect(article.frame(number)[0])) for number in range(50, 70))


def test_the_repeat_of_a_few_small_motifs_is_found_under_a_vignette():
    article, cover = RandomPrint("polka", 2), np.zeros((900, 900), np.float32)
    for place in ((100, 150), (520, 90), (380, 610)):
        cv2.circle(cover, place, 20, 1, cv2.FILLED)
    article.steps, article.covers = np.diag([380.0, 300.0]), [cv2.GaussianBlur(cover, (0, 0), 1.5)]
    light = 1 - 0.1 * np.linspace(-1, 1, 640) ** 2
    repeat = find_repeat([lit(article.frame(number)[0], light) for number in range(5)], 255)
    assert np.abs(np.abs(repeat.steps) - article.steps).max() < 8


def test_a_repeat_nearly_as_long_as_a_line_scan_frame():
    frames = cloth(14, print="figured", print_repeat=220, **WEB | {"width": 1280, "height": 256})
    detector = create_detector("prints").fit(frames[:12])
    assert np.abs(np.subtract(detector.facts()["repeat"], np.diag([220, 220]))).max() < 4
    assert all(is_good(detector.inspect(pixels)) for pixels in frames[12:])


@pytest.mark.parametrize("seed", [0, 2])
def test_a_very_large_repeat_is_found_though_it_matches_poorly_at_first(seed):
    frames = cloth(5, print="figured", print_repeat=900, width=2048, height=1100, stretch=0.03, skew=1.5, seed=seed)
    assert np.abs(np.abs(find_repeat(frames, 255).steps) - np.diag([900, 900])).max() < 30


@pytest.mark.parametrize("name", ["bottle", "casting", "transistor"])
def test_one_real_part_in_each_frame_is_no_print(data, name):
    paths = sorted((data / "parts" / name / "train" / "good").iterdir())[:10]
    with pytest.raises(NoRepeatError):
        create_detector("prints").fit([cv2.imread(str(path), 0) for path in paths])


def test_the_same_check_at_another_size_is_never_good():
    (pixels,) = cloth(1, print="checks", colour=True, print_repeat=76, width=480, height=360)
    assert "repeat differs by 1" in trained(print="checks", colour=True).inspect(pixels).fault


def test_thin_lines_that_are_pale_throughout_are_a_defect():
    article, detector = trained_on_random("pinstripes", 7)
    pixels = article.frame(60)[0]
    assert detector.inspect(cv2.addWeighted(pixels, 0.75, cv2.blur(pixels, (83, 83)), 0.25, 0)).regions


def web_of(article, number, background, selvedge):
    """A frame of a web whose print keeps its place across it, with bare material and then background at each side."""
    rng, (width, height) = np.random.default_rng(number), article.size
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32) + rng.uniform(0, 999))
    depth = np.minimum(x, width - 1 - x)
    ink = sum(article.look_up(cover, x, y) for cover in article.covers).clip(0, 1) * (depth >= background + selvedge)
    return to_8_bits(np.where(depth < background, 10, 200 - 90 * ink) + rng.normal(0, 2, x.shape))


def test_a_long_repeat_is_found_between_backgrounds():
    article = RandomPrint("scattered", 1, size=(560, 480))
    article.steps = np.diag([290.0, 300.0])
    repeat = find_repeat([web_of(article, number, 40, 0) for number in range(5)], 255)
    assert np.abs(np.abs(repeat.steps) - article.steps).max() < 3


def test_a_bare_selvedge_passes_where_a_frame_shows_its_missing_motif_only_once():
    article = RandomPrint("polka", size=(640, 256))
    dot = cv2.circle(np.zeros((450, 450), np.float32), (165, 200), 33, 1, cv2.FILLED)
    article.steps, article.covers = np.diag([150.0, 150.0]), [cv2.GaussianBlur(dot, (0, 0), 2)]
    frames = [web_of(article, number, 40, 28) for number in range(36)]
    detector = create_detector("prints").fit(frames[:16])
    assert all(is_good(detector.inspect(pixels)) for pixels in frames[16:])
    assert abs(only_box(detector.inspect(marked(frames[20], 100, 120, 10, 10)))[0] - 100) < 8
