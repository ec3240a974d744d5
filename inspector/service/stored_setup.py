"""What a service has kept of its line's set-up, as settings, so that `inspect` judges a recording as the line does."""

from pathlib import Path
from typing import Any

from inspector.errors import InspectorError
from inspector.feed.journal import Journal
from inspector.recipe.merging import MergedSettings
from inspector.service.articles import MODELS_KEY, PROGRESS_KEY, SETUP_KEY, Saved
from inspector.service.camera_journal import progress_key
from inspector.service.line_setup import LineSetup
from inspector.service.model_history import ModelHistory


def add_stored_setup(merged: MergedSettings, state: Path, *, as_in_use: bool) -> None:
    """Fill in each camera's geometry and region, and the article if it was taught on the line. The folder is only read.

    With `as_in_use`, the article is by default the one in force, and has the service's models even if the settings
    name others.
    """
    with Journal(state) as journal:
        progress = journal.progress()
    saved, setup = Saved.model_validate(progress.get(PROGRESS_KEY, {})), LineSetup(**progress.get(SETUP_KEY, {}))
    configured = merged.names("articles")
    in_force = saved.choice.article if as_in_use or not configured else None
    article = merged.asked_article or in_force or merged.get("article") or next(iter(configured), None)
    known = dict.fromkeys([*configured, *saved.taught, *filter(None, [saved.choice.article])])
    if merged.asked_article and article not in {*known, *progress.get(MODELS_KEY, {})}:
        raise InspectorError(f"the line has no article {article}; it has {', '.join(known) or 'none'}")
    models = ModelHistory.model_validate(progress.get(MODELS_KEY, {}).get(article or "", {})).current
    if not merged.names("cameras"):
        for name in models or setup.geometry:
            merged.fill("cameras", name, "source", value=progress.get(progress_key(name), {}).get("source"))
    for name in merged.names("cameras"):
        for key, value in setup.geometry.get(name, {}).items():
            merged.fill("cameras", name, key, value=value)
        if not merged.get("cameras", name, "mask"):
            merged.fill("cameras", name, "region", value=setup.own_picture(article, name).get("region"))
    if not (article and models and (as_in_use or article not in configured)):
        return
    taught = None if article in configured else saved.taught.get(article)
    base = merged.get("articles", (taught.base if taught else article) or "") or {}
    cameras: dict[str, Any] = {}
    for name in merged.names("cameras"):
        own: dict[str, Any] = {kind: state / file.path for kind, file in models.get(name, {}).items()}
        if taught:
            own = {"classifier": None, "sensitivity": taught.sensitivities.get(name, 1.0), **own}
        cameras[name] = base.get("cameras", {}).get(name, {}) | own
    merged.start_with(article, base | {"cameras": cameras})
