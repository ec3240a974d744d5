"""Which article and sensitivity a restart goes on with."""

import shutil
from pathlib import Path

import pytest

from inspector.feed.commands import Deploy, Rollback
from inspector.feed.setup import TrainingFacts
from inspector.service.articles import Articles, Choice
from inspector.service.model_changes import articles_after
from inspector.settings.loading import check_table

STORED = Path(__file__).parents[2] / "stored"


def start(progress, *, folder=Path(), first="A", cameras=("cam0",), **changes):
    articles = {name: {"model": "model-1", **changes.get(name, {})} for name in "ABC"}
    table = {"cameras": {name: {"source": "sim://"} for name in cameras}, "article": first, "articles": articles}
    return Articles(check_table(table, folder / "line.toml", {}), progress)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in ("model-1", "model-1-edges"):
        (tmp_path / name).symlink_to(STORED / name)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("chosen", "changes", "expected"),
    [
        ("B", {}, ("B", 1.2)),
        ("B", {"A": {"sensitivity": 0.8}}, ("B", 1.2)),
        ("B", {"A": {"model": "model-1-edges"}}, ("B", 1.2)),
        ("B", {"B": {"sensitivity": 0.9}}, ("B", 0.9)),
        ("B", {"first": "C"}, ("C", 1)),
        ("A", {}, ("A", 1.2)),
        ("A", {"A": {"sensitivity": 0.8}}, ("A", 0.8)),
    ],
)
def test_a_restart_takes_what_has_changed_and_keeps_the_rest(tmp_path, chosen, changes, expected):
    before = start({})
    before.choice = Choice(article=chosen, sensitivity=1.2)
    after = start(before.progress(), folder=tmp_path, **changes)  # the same file, by another path
    assert (after.choice.article, after.sensitivity) == expected


def test_a_run_of_one_camera_alone_loses_nothing_of_the_others(tmp_path):
    def names(articles):
        return {camera: model.name for camera, model in articles.models.items()}

    both = articles_after(Deploy(model=str(tmp_path / "model-1-edges")), start({}, cameras="ab"), None)
    both.choice = Choice(article="A", sensitivity=1.2)
    alone = start(both.progress(), cameras="a")
    assert names(alone) == {"a": "model-1-edges"}
    again = start(alone.progress(), cameras="ab")
    assert (names(again), again.sensitivity) == (dict.fromkeys("ab", "model-1-edges"), 1.2)
    assert names(articles_after(Rollback(), again, None)) == dict.fromkeys("ab", "model-1")


def test_what_was_learnt_is_not_said_of_the_model_that_a_rollback_brings_back():
    articles, learnt = start({}), {"cam0": TrainingFacts.model_construct(detector="texture")}
    articles.settings.state.mkdir(exist_ok=True)
    for name in ("model-1", "model-1-edges"):
        model = Path(shutil.copy(name, articles.settings.state))
        articles = articles.with_taught("D", {"cam0": model}, learnt)
    assert articles.learnt == learnt
    assert articles.with_history(articles.history.rolled_back()).learnt == {}
