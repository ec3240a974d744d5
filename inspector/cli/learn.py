"""The `learn`, `classify` and `cluster` commands."""

import json
import os
import sys
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from inspector.cli import options
from inspector.cli.outputs import check_output, tell_unread
from inspector.cli.terminal import print_table, progress
from inspector.errors import InspectorError
from inspector_drivers.options import SourceOptions

app = typer.Typer()

_BATCH = 32  # files are named this many at a time, which takes one pass over the classifier for all
_MAX_MATRIX_NAMES = 8  # with more classes, the confusion matrix numbers its columns to fit the terminal


def _use_one_thread() -> None:
    """Limit numpy to one thread, before it is imported. On small matrices, more only slow a service nearby."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def _print_figures(figures: dict[str, Any]) -> None:
    classes = figures["classes"]
    print_table(
        ["class", "images", "recall", "precision"],
        ([row["label"], row["images"], f"{row['recall']:.3f}", f"{row['precision']:.3f}"] for row in classes),
        "On held-out images",
    )
    names = headings = [row["label"] for row in classes]
    if len(names) > _MAX_MATRIX_NAMES:
        headings = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{number} {name}" for number, name in zip(headings, names, strict=True)]
    rows = ([name, *row] for name, row in zip(names, figures["confusion"], strict=True))
    print_table(["is \\ named", *headings], rows, "Confusion matrix")
    print(f"Balanced accuracy {figures['balanced_accuracy']:.3f}, cross-validated on {figures['images']} images.")
    if figures["shares"]:
        print(f"It goes by: {'; '.join(f'{kind} {share:.0%}' for kind, share in figures['shares'].items())}.")
    if (hardest := min(classes, key=lambda row: row["unknown_if_new"] or 0))["unknown_if_new"] is not None:
        mean = sum(row["unknown_if_new"] for row in classes) / len(classes)
        print(
            f"With each class left out in turn, as a new kind, {mean:.0%} of it was unknown; "
            f"of {hardest['label']}, {hardest['unknown_if_new']:.0%}. The rest took another class's label."
        )
    if figures["items"]:
        print("The images show single items on a plain background, so it can grade trays of them.")


@app.command()
def learn(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="One sub-folder of images a class, or marked images.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="CLASSIFIER", help="The file to write.")],
    method: Annotated[
        Literal["blend", "wavelet-lpp", "lenet-smm", "lenet-bsvm", "contour-bsvm"],
        typer.Option(help="blend weighs colour, texture and shape by cross-validation; the others are from papers."),
    ] = "blend",
    graph: Annotated[
        Literal["knn", "epsilon"] | None, typer.Option(help="For wavelet-lpp: which images are neighbours (knn).")
    ] = None,
    weighting: Annotated[
        Literal["heat", "binary"] | None, typer.Option(help="For wavelet-lpp: the weight of neighbours (heat).")
    ] = None,
    filters: Annotated[
        Literal["patches", "covariance"] | None,
        typer.Option(help="For the lenet methods: what the filters' graph is built on (patches)."),
    ] = None,
    bit_depth: options.BitDepth = None,
    as_json: options.Json = False,
) -> None:
    """Learn classes of defects or items from labelled images."""
    _use_one_thread()
    from inspector.class_training.figures import learning_figures
    from inspector.class_training.marked import read_marked_classes
    from inspector.class_training.reading import list_classes, read_classes, series_of
    from inspector.dataset.folders import marked_folders
    from inspector_models.classifier import Classifier

    settings = {"graph": graph, "weighting": weighting, "filters": filters}
    classifier = Classifier(method, **{name: value for name, value in settings.items() if value})
    marked = [each for each in marked_folders(folder) if each.folder != folder / "dismissed"] if folder.is_dir() else []
    if any(each.has_marks for each in marked):
        check_output(output, chain.from_iterable(each.images for each in marked))
        images, labels = read_marked_classes(marked, bit_depth, progress)
    else:
        classes = list_classes(folder)
        check_output(output, chain.from_iterable(classes.values()))
        images, labels = read_classes(classes, bit_depth, progress)
    status = tell_unread(images.losses)
    print(f"Learning from {len(labels)} images...", file=sys.stderr)
    classifier.fit_thumbnails(images.thumbnails, labels, series_of(images.sources), images.bit_depth).save(output)
    if as_json:
        print(json.dumps(learning_figures(classifier)))
    else:
        _print_figures(learning_figures(classifier))
        print(f"Wrote {output}.")
    raise typer.Exit(status)


@app.command()
@options.groups(source_options=options.source_options)
def classify(
    sources: options.Sources,
    path: Annotated[
        Path, typer.Option("--model", "--classifier", "-m", metavar="CLASSIFIER", help="A classifier from `learn`.")
    ],
    source_options: SourceOptions,
    as_json: options.Json = False,
) -> None:
    """Print each image's likeliest label and its confidence."""
    _use_one_thread()
    from inspector.class_training.reading import read_thumbnails
    from inspector_drivers.opening import open_sources
    from inspector_models.classifier import Classifier

    classifier = Classifier.load(path)
    status = 0
    with open_sources(sources, source_options) as source:
        taken = iter(source)
        while True:
            images = read_thumbnails(islice(taken, 1 if source.live else _BATCH), classifier.bit_depth_)
            if not images.sources and not images.losses:
                break
            status |= tell_unread(images.losses)
            namings = classifier.name_thumbnails(images.thumbnails)
            for name, frame, naming in zip(images.sources, images.frames, namings, strict=True):
                if as_json:
                    print(json.dumps({"source": name, "frame": frame, **naming._asdict()}))
                else:
                    doubt = "" if naming.known else "\tunknown: resembles no class"
                    print(f"{name}\t{naming.label}\t{naming.confidence:.3f}{doubt}")
            sys.stdout.flush()
    raise typer.Exit(status)


@app.command()
def cluster(
    sources: options.Sources,
    count: Annotated[int, typer.Option("--clusters", "-k", metavar="N", min=2, help="The number of clusters.")],
    method: Annotated[
        Literal["pca", "lle", "le"],
        typer.Option(help="Principal components, locally linear embedding or Laplacian eigenmaps."),
    ] = "le",
    kind: Annotated[
        Literal["descriptor", "grey", "vote", "rgb"],
        typer.Option(
            "--input", help="Colour and texture wherever they lie; grey pixels; R, G and B apart; or stacked."
        ),
    ] = "descriptor",
    dimensions: Annotated[
        int | None, typer.Option(min=1, max=100, help="Reduce to this many; by default 10 for pca, else N - 1.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the embedding, as PNG, JPEG or PDF.")] = None,
    copy_to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the images into one sub-folder a cluster.")
    ] = None,
    frames: options.Frames = None,
    start: options.Start = None,
    end: options.End = None,
    bit_depth: options.BitDepth = None,
    as_json: options.Json = False,
) -> None:
    """Sort unlabelled images into clusters of look-alikes."""
    _use_one_thread()
    from inspector.class_training.folders import check_destination, copy_into_clusters, find_files
    from inspector.class_training.plot import check_plot_path, write_plot
    from inspector.class_training.reading import read_thumbnails
    from inspector_drivers.opening import open_sources
    from inspector_drivers.targets import files_of
    from inspector_models.clustering import cluster_thumbnails

    if plot:
        check_plot_path(plot)
        check_output(plot, files_of(sources))
    if copy_to:
        check_destination(copy_to)
    with open_sources(sources, SourceOptions(frames=frames, start=start, end=end, bit_depth=bit_depth)) as source:
        if source.endless:
            raise InspectorError("this source has no end; take part of it with --frames")
        images = read_thumbnails(progress(source, "Reading", source.length))
    status = tell_unread(images.losses)
    files = find_files(images.sources, files_of(sources)) if copy_to else []
    clustering = cluster_thumbnails(images.thumbnails, count, method, kind, dimensions)
    clusters = clustering.clusters.tolist()
    if copy_to:
        copy_into_clusters(files, clusters, copy_to)
        print(f"Rename the folders in {copy_to} for their classes, move any strays, and run `learn`.", file=sys.stderr)
    if plot:
        write_plot(plot, clustering, images.thumbnails, f"{len(clusters)} images; method {method}, input {kind}")
    for name, frame, number in zip(images.sources, images.frames, clusters, strict=True):
        print(json.dumps({"source": name, "frame": frame, "cluster": number}) if as_json else f"{name}\t{number}")
    raise typer.Exit(status)
