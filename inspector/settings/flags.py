"""The flags of `run`, as settings that lie over those of line.toml."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inspector.errors import InspectorError
from inspector.feed.messages import DEFAULT_CAMERA
from inspector.settings.cameras import AsTyped
from inspector.settings.line import LineSettings
from inspector.settings.loading import Place, add_environment, check_table, put, read_table

FLAG_ARTICLE = "default"  # the article that -m and --classifier make where the settings have none
_FLAGS = {"endpoint": "feed", "producers": "cti", "format": "log-format"}  # where a flag is not named as its key


def settings_from_flags(
    config: Path | None,
    source: str | None,
    line: Mapping[Place, Any],
    camera: Mapping[str, Any],
    article: Mapping[str, Any],
) -> LineSettings:
    """Flags that are None were not given. `camera` applies to every camera, and `article` to the first article.

    `source` is a camera of the file, which then runs alone, or else takes the place of the only camera's source.
    """
    table = read_table(config) if config else {}
    origins = add_environment(table)

    def give(*place: str, value: Any) -> None:
        if value is not None:
            origins[put(table, place, value)] = "--" + _FLAGS.get(place[-1], place[-1].replace("_", "-"))

    for place, value in line.items():
        give(*place, value=value)
    cameras = _names(table, "cameras")
    if source is None and not cameras:
        raise InspectorError(f"{config} has no [cameras.NAME]" if config else "give a SOURCE, or --config line.toml")
    if source is not None and source not in cameras:
        if len(cameras) > 1:
            raise InspectorError(f"{source} is not a camera of the settings, which have {', '.join(cameras)}")
        cameras = cameras or [DEFAULT_CAMERA]
        give("cameras", cameras[0], "source", value=AsTyped(source))
    for name in [source] if source in cameras else cameras:
        for key, value in camera.items():
            give("cameras", name, key, value=value)
    first = str(table.get("article") or next(iter(_names(table, "articles")), FLAG_ARTICLE))
    for key, value in article.items():
        give("articles", first, key, value=value)
        for name in _names(table.get("articles", {}).get(first), "cameras") if value is not None else ():
            give("articles", first, "cameras", name, key, value=value)
    settings = check_table(table, config, origins)
    return (
        settings.model_copy(update={"cameras": {source: settings.cameras[source]}}) if source in cameras else settings
    )


def _names(table: Any, key: str) -> list[str]:
    return list(table[key]) if isinstance(table, dict) and isinstance(table.get(key), dict) else []


def state_folder(config: Path | None) -> Path:
    """The state folder that `run` would use with this file, or with none."""
    table = read_table(config) if config else {}
    origins = add_environment(table)
    return check_table({"state": table["state"]} if "state" in table else {}, config, origins).state
