"""The articles of a line, from its settings and from teaching, and the one in force."""

import copy
import logging
import uuid
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel

from inspector import folders
from inspector.errors import InspectorError
from inspector.feed.commands import MOST_SENSITIVITY, ModelInUse
from inspector.feed.setup import TrainingFacts
from inspector.service.kept_models import KeptFile, keep_file
from inspector.service.line_setup import CameraValues, LineSetup, fixed_keys
from inspector.service.logs import log
from inspector.service.model_history import ModelHistory, Version
from inspector.service.protocol import WorkerConfig
from inspector.settings.cameras import ArticleSettings
from inspector.settings.line import Article, LineSettings

PROGRESS_KEY = "articles"
MODELS_KEY = "models"
SETUP_KEY = "setup"
_FILES = ("model", "classifier")


class Choice(BaseModel, frozen=True):
    article: str | None = None
    sensitivity: float | None = None  # the operator's, in place of the article's
    step: float = 0.0  # the operator's, added to each camera's sensitivity
    adjusted: bool = False  # the cameras have the exposure, gain and region as last set, and not the article's own


class TaughtArticle(BaseModel, frozen=True):
    base: str | None  # the article in the settings that gives it everything but its models
    models: dict[str, str]  # by camera, inside the state folder
    learnt: dict[str, TrainingFacts] = {}  # by camera
    sensitivities: dict[str, float] = {}  # by camera, from an accepted trial


class InForce(NamedTuple):
    article: str | None
    settings: dict[str, Any]  # see `Articles.in_force`


class Saved(BaseModel):
    choice: Choice = Choice()
    settings: dict[str, Any] = {}  # of `InForce`
    start: str = ""  # what the settings said to start with
    sensitivities: dict[str, float] = {}  # the chosen article's own, by camera
    taught: dict[str, TaughtArticle] = {}


class Articles:
    """Holds the choice of article. It outlives a restart, unless the settings name another first article by then.

    Recipes name the service's own copies of the files. Making one, and `with_settings`, read and copy the originals.
    """

    def __init__(self, settings: LineSettings, progress: dict[str, dict[str, Any]]) -> None:
        self.settings = settings
        saved = Saved.model_validate(progress.get(PROGRESS_KEY, {}))
        self._taught = {name: taught for name, taught in saved.taught.items() if self._is_usable(name, taught)}
        # They are saved again, so that a start with other cameras, as by a slip in line.toml, loses none for good.
        self._unusable = {name: saved.taught[name] for name in saved.taught.keys() - {*self.names}}
        self._histories = {
            name: ModelHistory.model_validate(history).without_missing(settings.state)
            for name, history in progress.get(MODELS_KEY, {}).items()
        }
        setup = LineSetup.model_validate(progress.get(SETUP_KEY, {}))
        self.setup = setup.for_devices(settings).fitting(settings)
        self.other_devices = {  # by camera: the device whose set-up this start has left it without
            camera: device
            for camera, device in setup.devices.items()
            if device != self.setup.devices[camera] and setup.geometry.get(camera) and not self.setup.geometry[camera]
        }
        self._stamps: dict[Path, object] = {}  # of the original files, when they were read
        self._read_files(self.names)
        self.before_start = InForce(saved.choice.article, saved.settings)  # of the run before this one
        self.choice = self._resumed(saved)

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.settings.articles, *self._taught)

    @property
    def history(self) -> ModelHistory:
        """Of the article in force."""
        return self._histories.get(self.choice.article or "", ModelHistory())

    @property
    def models(self) -> dict[str, ModelInUse]:
        """Of each camera that has one."""
        models = {camera: files["model"] for camera, files in self._files.items() if "model" in files}
        return {
            camera: ModelInUse(name=model.name, hash=model.hash, path=model.path) for camera, model in models.items()
        }

    @property
    def in_force(self) -> InForce:
        """The article, and its settings that a roll's `recipes` do not name. Each has a value for each camera."""
        settings: dict[str, Any] = {}
        for camera, files in self._files.items():
            own = self.recipe(self.choice, camera).model_dump(mode="json", exclude={"model", "sensitivity"})
            own["classifier"] = files["classifier"].hash if "classifier" in files else None
            for key, value in own.items():
                settings.setdefault(key, {})[camera] = value
        return InForce(self.choice.article, settings)

    @property
    def learnt(self) -> dict[str, TrainingFacts]:
        """Of each camera that still has the model which was taught: a deploy or a rollback brings another."""
        taught, files = self._taught.get(self.choice.article or ""), self._files
        return {
            camera: facts
            for camera, facts in (taught.learnt if taught else {}).items()
            if camera in files and files[camera]["model"] == self.history.configured[camera]["model"]
        }

    def replaced_files(self) -> tuple[str, ...]:
        """The files of the article in force that have changed since they were read."""
        paths = (
            path for camera in self.settings.cameras for path in self._originals(self.choice.article, camera).values()
        )
        return tuple(str(path) for path in dict.fromkeys(paths) if folders.file_stamp(path) != self._stamps[path])

    def with_history(self, history: ModelHistory) -> Self:
        changed = copy.copy(self)
        changed._histories = self._histories | {self.choice.article or "": history}
        return changed

    def with_setup(self, setup: LineSetup, *, adjusted: bool = False) -> Self:
        changed = copy.copy(self)
        changed.setup = setup
        changed.choice = self.choice.model_copy(update={"adjusted": adjusted or self.choice.adjusted})
        return changed

    def with_accepted_trial(self) -> Self:
        """Note the models as tried. A taught article takes the operator's sensitivity as its own."""
        tried = tuple(dict.fromkeys((*self.setup.tried, *(model.hash for model in self.models.values()))))
        changed, name = self.with_setup(self.setup.model_copy(update={"tried": tried})), self.choice.article or ""
        if taught := self._taught.get(name):
            tuned = taught.model_copy(update={"sensitivities": self.sensitivities(self.choice)})
            changed._taught = self._taught | {name: tuned}
            changed.choice = Choice(article=name, adjusted=self.choice.adjusted)
        return changed

    def with_settings(self, settings: LineSettings) -> Self:
        """The article stays, and so does the operator's sensitivity, unless the settings give the article another."""
        changed, name = copy.copy(self), self.choice.article
        changed.settings = settings
        changed._taught = {name: taught for name, taught in self._taught.items() if name not in settings.articles}
        if name is not None and name not in changed.names:
            raise InspectorError(f"nothing was reloaded, since the article in use, {name!r}, is not in the settings")
        changed._read_files(changed.names)
        plain = Choice(article=name or settings.first_article)
        if name is None or changed.sensitivities(plain) != self.sensitivities(plain):
            changed.choice = plain
        return changed

    @property
    def sensitivity(self) -> float:
        return self.recipe(self.choice, next(iter(self.settings.cameras))).sensitivity

    def sensitivities(self, choice: Choice) -> dict[str, float]:
        """Of each camera that has a model."""
        recipes = {camera: self.recipe(choice, camera) for camera in self.settings.cameras}
        return {camera: recipe.sensitivity for camera, recipe in recipes.items() if recipe.model}

    @property
    def grading(self) -> dict[str, Any]:
        return (self._base(self.choice.article).grading or self.settings.grading).model_dump(mode="json")

    @property
    def weights(self) -> Path | None:
        """The folder from which teaching reads the appearance detector's network."""
        return self.settings.weights

    def check(self, choice: Choice) -> None:
        if choice.article not in self.names:
            raise InspectorError(
                f"there is no article {choice.article!r}; there are: {', '.join(self.names) or 'none'}"
            )
        if not self._is_in_range(choice):
            raise InspectorError(f"each camera's sensitivity must stay above 0, and at most {MOST_SENSITIVITY}")

    def recipe(self, choice: Choice, camera: str) -> ArticleSettings:
        files = self._histories[choice.article].current[camera] if choice.article else {}
        kept = {kind: self.settings.state / file.path for kind, file in files.items()}
        recipe = self._configured(choice.article, camera).model_copy(update=kept)
        sensitivity = round((choice.sensitivity or recipe.sensitivity) + choice.step, 9)  # 0.95, not 0.9500000000000001
        return recipe.model_copy(update={"sensitivity": sensitivity}) if recipe.model else recipe

    def pictures(self, choice: Choice) -> dict[str, CameraValues]:
        """The exposure, gain and region that the page has set, by camera."""
        article = None if choice.adjusted else choice.article
        return {camera: self._picture(article, camera) for camera in self.settings.cameras}

    def changed_keys(self, choice: Choice, camera: str) -> tuple[str, ...]:
        """Those of the camera's picture that differ from what the article was taught with."""
        now = self._picture(None if choice.adjusted else choice.article, camera)
        return tuple(key for key, value in self._picture(choice.article, camera).items() if now.get(key) != value)

    def config(self, choice: Choice, camera: str) -> WorkerConfig:
        """A camera whose picture has changed gets no model, since none is known to see its defects."""
        recipe, unfit = self.recipe(choice, camera), bool(self.changed_keys(choice, camera))
        picture = self._picture(None if choice.adjusted else choice.article, camera)
        return WorkerConfig(
            ArticleSettings().model_copy(update={"features": recipe.features}) if unfit else recipe,
            choice.article,
            controls={key: value for key, value in picture.items() if isinstance(value, int | float)},
            region=region if isinstance(region := picture.get("region"), tuple) else None,
            geometry=self.setup.geometry_of(self.settings, camera),
            unfit=unfit,
        )

    def new_models(self, name: str) -> dict[str, Path]:
        """Where each camera is to save an article that is being taught. Older models stay until these are whole."""
        if name in self.settings.articles:
            raise InspectorError(f"the article {name!r} is in the settings; teach it under another name")
        folder, mark = self.settings.folder(folders.TAUGHT, folders.folder_name(name)), uuid.uuid4().hex[:8]
        return {camera: folder / f"{camera}-{mark}.model" for camera in self.settings.cameras}

    def with_taught(self, name: str, models: dict[str, Path], learnt: dict[str, TrainingFacts]) -> Self:
        """Add an article that was taught with the pictures in force, and choose it."""
        current, pictures = self._taught.get(self.choice.article or ""), self.pictures(self.choice)
        changed = self.with_setup(self.setup.with_taught(name, pictures))
        if self.pictures(Choice(article=name)) != pictures:  # no rollback may bring back a model of another picture
            changed._histories = self._histories | {name: ModelHistory()}
        taught = TaughtArticle(
            base=current.base if current else self.choice.article,
            models={camera: path.relative_to(self.settings.state).as_posix() for camera, path in models.items()},
            learnt=learnt,
        )
        changed._taught, changed.choice = self._taught | {name: taught}, Choice(article=name)
        changed._read_files((name,))
        return changed

    def progress(self) -> dict[str, dict[str, Any]]:
        taught = self._unusable | self._taught
        saved = Saved(
            choice=self.choice,
            settings=self.in_force.settings,
            start=self._start(Path.cwd()),
            sensitivities=self.sensitivities(Choice(article=self.choice.article)),
            taught=taught,
        )
        return {
            PROGRESS_KEY: saved.model_dump(mode="json"),
            MODELS_KEY: {name: history.model_dump(mode="json") for name, history in self._histories.items()},
            SETUP_KEY: self.setup.model_dump(mode="json"),
        }

    @property
    def _files(self) -> Version:
        """Those in force, of the cameras that run."""
        return {camera: files for camera, files in self.history.current.items() if camera in self.settings.cameras}

    def _resumed(self, saved: Saved) -> Choice:
        """The choice of the run before, as far as the settings have not changed it.

        A change to the first article, as by `-m`, brings it into force in place of a taught one. It must not take the
        line off another article of the settings, which may be in the middle of a roll.
        """
        first, name = self.settings.first_article, saved.choice.article
        is_unchanged = saved.start in (self._start(Path.cwd()), self._start(Path()))  # once saved with paths as typed
        is_other = name != first and name in self.settings.articles and saved.start.startswith(f"{first} {{")
        if name not in self.names or not (is_unchanged or is_other):
            return Choice(article=first)
        plain = Choice(article=name, adjusted=saved.choice.adjusted)
        holds = all(saved.sensitivities.get(camera, own) == own for camera, own in self.sensitivities(plain).items())
        return saved.choice if holds and self._is_in_range(saved.choice) else plain

    def _start(self, folder: Path) -> str:
        """The first article, with its sensitivity and its files. Relative paths start at `folder`."""
        if not (first := self.settings.first_article):
            return ""
        article = self.settings.articles[first]
        files = {kind: folder / path for kind in _FILES if (path := getattr(article, kind))}
        return f"{first} {article.model_copy(update=files).model_dump_json(include={*_FILES, 'sensitivity'})}"

    def _picture(self, article: str | None, camera: str) -> CameraValues:
        picture = self.setup.own_picture(article, camera)
        fixed = fixed_keys(self.settings, camera) if picture else ()
        return {key: value for key, value in picture.items() if key not in fixed}

    def _configured(self, name: str | None, camera: str) -> ArticleSettings:
        """The recipe as the settings or the teaching give it."""
        recipe = self._base(name).for_camera(camera)
        if taught := self._taught.get(name or ""):
            # A classifier that grades items cannot name the defects that a model finds.
            classifier = recipe.classifier if recipe.model else None
            model = self.settings.state / taught.models[camera]
            sensitivity = taught.sensitivities.get(camera, 1.0)
            return recipe.model_copy(update={"model": model, "classifier": classifier, "sensitivity": sensitivity})
        return recipe

    def _originals(self, name: str | None, camera: str) -> dict[str, Path]:
        recipe = self._configured(name, camera)
        return {kind: path for kind, path in (("model", recipe.model), ("classifier", recipe.classifier)) if path}

    def _read_files(self, names: tuple[str, ...]) -> None:
        stamps, histories = dict(self._stamps), dict(self._histories)

        @cache  # articles and cameras share files
        def keep(path: Path, kind: str) -> KeptFile:
            stamps[path] = folders.file_stamp(path)
            return keep_file(self.settings.state, path, kind)

        for name in names:
            configured = {
                camera: {kind: keep(path, kind) for kind, path in self._originals(name, camera).items()}
                for camera in self.settings.cameras
            }
            histories[name] = histories.get(name, ModelHistory()).with_configured(configured)
        self._stamps, self._histories = stamps, histories

    def _is_in_range(self, choice: Choice) -> bool:
        return all(0 < value <= MOST_SENSITIVITY for value in self.sensitivities(choice).values())

    def _base(self, name: str | None) -> Article:
        taught = self._taught.get(name or "")
        return self.settings.articles.get((taught.base if taught else name) or "", Article())

    def _is_usable(self, name: str, taught: TaughtArticle) -> bool:
        models = (self.settings.state / taught.models.get(camera, "") for camera in self.settings.cameras)
        if name not in self.settings.articles and not all(model.is_file() for model in models):
            log("a taught article is left out, since it lacks a model for some camera", logging.WARNING, article=name)
            return False
        return name not in self.settings.articles
