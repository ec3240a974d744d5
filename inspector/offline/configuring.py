"""Lets `inspect` take what its flags leave open from line.toml, so that a recording is judged as the line would."""

from dataclasses import replace
from pathlib import Path

from inspector.errors import InspectorError
from inspector.offline.job import Job
from inspector.recipe.building import Recipe
from inspector.recipe.merging import MergedSettings
from inspector.settings.line import Article
from inspector.settings.sources import source_of


def configure(job: Job, merged: MergedSettings, config: Path) -> Job:
    """`job` with the recipe, geometry and grading rules of its camera and article. Errors name `config`."""
    cameras, articles = merged.names("cameras"), merged.names("articles")
    named = next((spec for spec in job.sources if spec in cameras), None)
    if named and len(job.sources) > 1:
        raise InspectorError(f"{named} is a camera of {config}, and must be the only source")
    if not (named or job.camera) and len(cameras) > 1:
        raise InspectorError(f"say with --camera whose settings to use; {config} has {', '.join(cameras)}")
    for kind, asked, known in ("camera", named or job.camera, cameras), ("article", job.article, articles):
        if asked is not None and asked not in known:
            raise InspectorError(f"{config} has no {kind} {asked}; it has {', '.join(known) or 'none'}")

    (name,) = merged.choose_cameras(named or job.camera or next(iter(cameras), job.sources[0]))
    line = merged.with_flags([name], job.geometry, job.recipe, models_exist=False)
    camera, article = line.cameras[name], line.articles.get(line.first_article or "", Article())
    if named:
        spec, options = source_of(line, name, job.options)
        job = replace(job, sources=[spec], options=options)
    return replace(
        job,
        recipe=Recipe.of(article.for_camera(name), camera),
        geometry=camera.geometry.model_dump(),
        camera=name,
        article=line.first_article if articles else None,
        grading=article.grading or line.grading,
    )
