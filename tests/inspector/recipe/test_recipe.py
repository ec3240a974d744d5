"""`run`, `inspect` and the Python API, up to the inspector that each would judge with."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import inspector
from inspector import api
from inspector.cli import inspect, run
from inspector.errors import InspectorError
from inspector.offline.job import Job
from inspector.pipeline.inspection import Inspector
from inspector.pipeline.tuning import make_tuning
from inspector.service import foreground
from inspector.service.worker.mode import load_inspector
from inspector.tracking.geometry import Geometry
from inspector_drivers.simulator import Scene, Simulator
from inspector_models.classifier import Classifier

VALUES = {
    "model": st.sampled_from(["a.model", "b.model"]),
    "classifier": st.sampled_from(["a.classifier", "b.classifier"]),
    "sensitivity": st.sampled_from([0.5, 2.0, 3.25]),
    "min_size": st.integers(1, 50),
    "region": st.lists(st.integers(1, 60), min_size=4, max_size=4),
    "mask": st.sampled_from(["a.png", "b.png"]),
    "accept": st.sampled_from([["fine"], ["coarse", "fine"]]),
}
FILES, AREA = ("model", "classifier", "mask"), {"region", "mask"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cloth_model):
    folder = tmp_path_factory.mktemp("recipe")
    (folder / "a.model").write_bytes(cloth_model.read_bytes())
    inspector.train("sim://?defects=0&width=128&height=128", frames=8).save(folder / "b.model")
    images = [Simulator(Scene(64, 64, seed, defects=0, pitch=(6, 16)[seed % 2])).frame(0).pixels for seed in range(14)]
    for name, count in ("a", 12), ("b", 14):
        Classifier().fit(images[:count], ["fine", "coarse"] * (count // 2)).save(folder / f"{name}.classifier")
        cv2.imwrite(str(folder / f"{name}.png"), np.tri(64, k=count, dtype=np.uint8) * 255)
    return folder


@st.composite
def layers(draw):
    """Settings of an article, of its camera, of the environment and of the flags, each over those before."""
    kinds = [("model", "classifier", "sensitivity", "min_size", "region", "mask"), ("classifier", "accept"), (*VALUES,)]
    keys = draw(st.sampled_from(kinds))
    drawn = [{key: draw(VALUES[key]) for key in draw(st.sets(st.sampled_from(keys), max_size=3))} for _ in range(4)]
    first = draw(st.sampled_from([0, 3]))
    drawn[first][keys[0]] = draw(VALUES[keys[0]])
    drawn[1] = {key: value for key, value in drawn[1].items() if key not in AREA}
    return drawn


def described(build):
    """What decides the verdicts of the inspector that `build` gives, or None if the settings are refused."""
    try:
        built = build()
    except InspectorError:
        return None
    hashes = [part and part.hash_ for part in (built.detector, built.classifier)]
    mask = built.tuning.mask
    return hashes, replace(built.tuning, mask=None), mask is not None and mask.tobytes(), list(built.accept)


def built_by_commands(folder, article, own, environment, flags):
    def lines(table, in_camera):
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items() if (key in AREA) == in_camera)

    def by_run():
        run.run(config=config, **arguments)
        line = caught.pop()
        camera = line.cameras["top"]
        area = make_tuning(region=camera.region, mask=camera.mask)
        return load_inspector(line.articles["silk"].for_camera("top"), camera, camera.geometry, area)

    def by_inspect():
        inspect.inspect(sources=["top"], config=config, **arguments)
        return caught.pop().recipe.build()

    config, caught = folder / "line.toml", []
    config.write_text(
        f"[cameras.top]\nsource = 'sim://'\n{lines(article, True)}[articles.silk]\n{lines(article, False)}"
        f"[articles.silk.cameras.top]\n{lines(own, False)}"
    )
    arguments = in_folder(folder, flags) | (
        {"region": ",".join(map(str, flags["region"]))} if "region" in flags else {}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(foreground, "run_in_foreground", lambda read, *_: caught.append(read()) or True)
        patch.setattr(Job, "run", lambda job, **_: caught.append(job) or True)
        for key, value in environment.items():
            table = "CAMERAS__TOP" if key in AREA else "ARTICLES__SILK__CAMERAS__TOP"
            patch.setenv(f"INSPECTOR_{table}__{key.upper()}", json.dumps(value))
        return described(by_run), described(by_inspect)


def in_folder(folder, values):
    return {key: folder / value if key in FILES else value for key, value in values.items()}


def built_by_api(folder, values):
    values = in_folder(folder, values)
    return described(lambda: api._inspector(values.pop("model", None), values, Geometry()))


@settings(max_examples=60, deadline=None)
@given(layers())
def test_run_inspect_and_the_api_build_the_same_recipe(folder, drawn):
    article, own, environment, flags = drawn
    replaced = (AREA if AREA & flags.keys() else set()) | ({"accept"} if "model" in flags else set())
    expected = {key: value for key, value in (article | own | environment).items() if key not in replaced} | flags
    by_run, by_inspect = built_by_commands(folder, *drawn)
    assert by_run == by_inspect == built_by_api(folder, expected)
    assume(by_run is not None)  # refusals must agree too, but do not count as examples


@pytest.mark.parametrize("flag", ["model", "classifier"])
def test_a_flag_for_one_file_keeps_the_articles_other_file(folder, flag):
    article, flags = {"model": "a.model", "classifier": "a.classifier"}, {flag: f"b.{flag}"}
    by_run, by_inspect = built_by_commands(folder, article, {}, {}, flags)
    assert by_run == by_inspect == built_by_api(folder, article | flags) != built_by_api(folder, article)
    assert all(by_inspect[0])


def test_a_flag_need_not_suit_the_cameras_that_do_not_run(folder, cli):
    config = folder / "two.toml"
    config.write_text(
        "[cameras.web]\nsource = 'sim://?defects=0'\n[cameras.belt]\nsource = 'sim://'\n"
        "[articles.silk.cameras]\nweb.model = 'a.model'\nbelt.classifier = 'a.classifier'\n"
    )
    assert "1 good" in cli("inspect", "web", "--config", config, "--sensitivity", 0.9, "--frames", 1).stdout


def test_an_exception_in_one_frame_leaves_it_uninspected(cloth_model, monkeypatch):
    def fail_once(self, frame, previous=None, inspect=Inspector.inspect):
        if frame.number == 1:
            raise MemoryError
        return inspect(self, frame, previous)

    monkeypatch.setattr(Inspector, "inspect", fail_once)
    messages = list(inspector.messages("sim://?defects=0", cloth_model, frames=3))
    frames = [message for message in messages if message.type == "frame"]
    assert [frame.verdict for frame in frames] == ["good", "uninspected", "good"]
    assert [gap.reason for gap in messages if gap.type == "gap"] == ["inspection failed: MemoryError"]
