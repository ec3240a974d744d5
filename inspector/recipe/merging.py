"""Lays a command's flags over the environment and line.toml, in the same way for `run` and `inspect`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from inspector.errors import InspectorError
from inspector.feed.messages import DEFAULT_ARTICLE, DEFAULT_CAMERA
from inspector.recipe.building import Recipe
from inspector.settings.cameras import AsTyped
from inspector.settings.line import LineSettings
from inspector.settings.loading import Place, check_table, put, read_layers

_FLAGS = {"endpoint": "feed", "producers": "cti", "format": "log-format"}  # where a flag is not named as its key


class MergedSettings:
    """The table of line.toml, if there is one, under the environment. Flags that are None were not given."""

    def __init__(self, config: Path | None, line_flags: Mapping[Place, Any]) -> None:
        self.config = config
        self.asked_article: str | None = line_flags.get(("article",))
        self._table, self._origins = read_layers(config)
        for place, value in line_flags.items():
            self._set(*place, value=value)

    def get(self, *place: str) -> Any:
        """The value or table at `place`, not yet checked, or None."""
        table: Any = self._table
        for key in place:
            table = table.get(key) if isinstance(table, dict) else None
        return table

    def names(self, *place: str) -> list[str]:
        """The keys of the table at `place`, such as the names of the cameras."""
        return list(table) if isinstance(table := self.get(*place), dict) else []

    def fill(self, *place: str, value: Any) -> None:
        """Give a key a value, unless it has one."""
        if value is not None and self.get(*place) is None:
            put(self._table, place, value)

    def start_with(self, article: str, table: dict[str, Any]) -> None:
        """Add or replace an article, and make it the first."""
        put(self._table, ("articles", article), table)
        put(self._table, ("article",), article)

    def choose_cameras(self, source: str | None) -> list[str]:
        """The cameras that run: all, or the one that `source` names. Any other source replaces the only camera's."""
        cameras, config = self.names("cameras"), self.config
        if source is None and not cameras:
            raise InspectorError(
                f"{config} has no [cameras.NAME]" if config else "give a SOURCE, or --config line.toml"
            )
        if source is None or source in cameras:
            return [source] if source else cameras
        if len(cameras) > 1:
            raise InspectorError(f"{source} is not a camera of the settings, which have {', '.join(cameras)}")
        name = next(iter(cameras), DEFAULT_CAMERA)
        self._set("cameras", name, "source", value=AsTyped(source))
        return [name]

    def with_flags(
        self, cameras: Sequence[str], camera_flags: Mapping[str, Any], recipe: Recipe, *, models_exist: bool = True
    ) -> LineSettings:
        """The checked settings of a line that has only `cameras`, with `recipe` laid over its first article.

        A flag replaces its own key and leaves the others, but for those that cannot stand beside it: a region or a mask
        replaces both, a resolution replaces a calibration, and a model ends the grading of items (`accept`).
        """
        region = recipe.region.split(",") if isinstance(recipe.region, str) else recipe.region
        for name in cameras:
            if region or recipe.mask:
                self._unset("cameras", name, "region")
                self._unset("cameras", name, "mask")
            if camera_flags.get("mm_per_pixel"):
                self._unset("cameras", name, "calibration")
            for key, value in {**camera_flags, "region": region, "mask": recipe.mask}.items():
                self._set("cameras", name, key, value=value)

        article = ("articles", str(self._table.get("article") or next(iter(self.names("articles")), DEFAULT_ARTICLE)))
        for place in [article, *((*article, "cameras", name) for name in self.names(*article, "cameras"))]:
            if recipe.model:
                self._unset(*place, "accept")
            for key in ("model", "classifier", "sensitivity", "min_size", "accept"):
                self._set(*place, key, value=getattr(recipe, key))
        line = check_table(self._table, self.config, self._origins, models_exist=models_exist, running=cameras)
        return line.model_copy(update={"cameras": {name: line.cameras[name] for name in cameras}})

    def _set(self, *place: str, value: Any) -> None:
        if value is not None:
            self._origins[put(self._table, place, value)] = "--" + _FLAGS.get(place[-1], place[-1].replace("_", "-"))

    def _unset(self, *place: str) -> None:
        if place[-1] in self.names(*place[:-1]):
            put(self._table, place, None)
