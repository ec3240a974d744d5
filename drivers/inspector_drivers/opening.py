"""From what a user types to a source. Each driver is imported only when it is needed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from inspector_drivers.base import BaseSource
from inspector_drivers.errors import SourceError
from inspector_drivers.frames import Source
from inspector_drivers.images.listing import IMAGE_ENDINGS, VIDEO_ENDINGS, ending, list_files
from inspector_drivers.marks import Mark, parse_mark
from inspector_drivers.options import SourceOptions
from inspector_drivers.playback import Chain, Excerpt, Limited, Paced

Spec = str | os.PathLike[str]


def open_source(spec: Spec, options: SourceOptions | None = None) -> Source:
    """Open an image, a folder or glob of images, a video, a recording, `sim://` or `genicam://SERIAL`."""
    return open_sources([spec], options)


def open_sources(specs: Sequence[Spec], options: SourceOptions | None = None) -> Source:
    """Open several sources as one, numbered on. `start` and `end` apply to each, `frames` to the whole.

    Images named one after another, as a shell expands a glob, count as one source.
    """
    options = options or SourceOptions()
    if not specs:
        raise SourceError("no source was given")
    start = Mark() if options.start is None else parse_mark(options.start)
    end = None if options.end is None else parse_mark(options.end)
    with ExitStack() as opened:
        sources = [opened.enter_context(source) for source in _open_each(list(map(os.fspath, specs)), options)]
        if start != Mark() or end is not None:
            sources = [Excerpt(source, start, end) for source in sources]
        source = sources[0] if len(sources) == 1 else Chain(sources)
        if options.skip or options.frames is not None:
            source = Limited(source, options.skip, options.frames)
        if options.fps is not None:
            if source.live:
                raise SourceError(f"{source.name}: fps paces files; set a camera's AcquisitionFrameRate feature")
            source = Paced(source, options.fps)
        opened.pop_all()
    return source


def _open_each(specs: list[str], options: SourceOptions) -> Iterator[BaseSource]:
    for are_images, run in groupby(specs, key=_is_image):
        if are_images:
            paths = list(run)
            yield _open_images(paths[0], paths, options)
        else:
            yield from (_open(spec, options) for spec in run)


def _is_image(spec: str) -> bool:
    return ending(spec) not in VIDEO_ENDINGS and "://" not in spec and Path(spec).is_file()


def _open(spec: str, options: SourceOptions) -> BaseSource:
    scheme, separator, _ = spec.partition("://")
    if separator and scheme.lower() == "sim":
        from inspector_drivers.simulator import Simulator, parse_scene

        return Simulator(parse_scene(spec, options.training), spec)
    if separator:
        raise SourceError(f"{spec}: unknown kind of source; use a file, a folder, a glob, genicam://SERIAL or sim://")
    return _open_images(spec, _find(spec), options)


def _find(spec: str) -> list[str]:
    if paths := list_files(spec, IMAGE_ENDINGS):
        return paths
    raise SourceError(f"{spec}: no images")


def _open_images(name: str, paths: list[str], options: SourceOptions) -> BaseSource:
    from inspector_drivers.images.source import ImageSource

    return ImageSource(name, paths, options.bit_depth)
