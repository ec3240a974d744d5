"""Lets any command name a camera of line.toml as its source."""

from dataclasses import fields, replace
from pathlib import Path

from inspector.settings.cameras import CameraSettings
from inspector.settings.loading import load_settings
from inspector_drivers.options import SourceOptions


def resolve_source(
    spec: str, config: Path | None, options: SourceOptions | None = None
) -> tuple[str, SourceOptions, CameraSettings | None]:
    """The source and options that `spec` stands for, and its settings if it names a camera of `config`.

    The camera gets the features of the line's first article, and whatever `options` sets wins over the file.
    Models need not exist yet, so that the camera can be used to train them.
    """
    options = options or SourceOptions()
    line = load_settings(config, models_exist=False) if config else None
    if line is None or spec not in line.cameras:
        return spec, options, None
    camera = line.cameras[spec]
    features = line.articles[line.first_article].recipe(spec).features if line.first_article else ()
    given = {field.name: getattr(options, field.name) for field in fields(options)}
    return (
        camera.source,
        replace(camera.source_options(features), **{name: value for name, value in given.items() if value}),
        camera,
    )
