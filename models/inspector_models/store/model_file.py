"""What a model file holds whichever detector wrote it: the detector's name, the area, and the kept good images."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from inspector_models.store.archive import Archive, read_archive, write_archive
from inspector_models.store.schema import parse_header
from inspector_models.threads import map_on_threads

FORMAT = 2
_SAMPLE = "sample."
_MAX_PIXELS_PER_BYTE = 64  # of a kept PNG, so that a false one cannot claim far more memory than its file's size


class _Header(BaseModel):
    detector: str = Field(pattern=r"^\w+$")
    bit_depth: int = Field(ge=8, le=16)
    region: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None
    blindness: str | None = None
    calibrated: bool = False


class ModelInfo(NamedTuple):
    """Which detector a model is for, and how its training images were taken."""

    detector: str
    bit_depth: int
    region: tuple[int, int, int, int] | None
    mask: NDArray[Any] | None
    blindness: str | None = None  # only in a model that failed its test, and was written by force
    calibrated: bool = False  # whether the threshold was set on a long good run


def write_model(
    path: str | Path,
    info: ModelInfo,
    samples: Sequence[NDArray[Any]],
    header: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
) -> str:
    """Write a model and return its hash. `header` and `arrays` are the detector's own part."""
    common = _Header(
        detector=info.detector,
        bit_depth=info.bit_depth,
        region=info.region,
        blindness=info.blindness,
        calibrated=info.calibrated,
    )
    entries = common.model_dump(exclude_defaults=True)
    images = {f"{_SAMPLE}{number}": png for number, png in enumerate(map_on_threads(_packed, samples))}
    mask = {} if info.mask is None else {"mask": info.mask}
    return write_archive(path, "model", FORMAT, {**entries, **header}, {**arrays, **images, **mask})


@contextmanager
def open_model(path: str | Path) -> Iterator[tuple[Archive, ModelInfo]]:
    """Open a model of any format."""
    with read_archive(path, "model", FORMAT) as archive:
        if archive.header["format"] == 1:
            archive.header["detector"] = "texture"
            kept = sum(name.startswith(_SAMPLE) for name in archive.names)
            archive.header["calibrated"] = bool(archive["tail.frames"] > kept)
        header = parse_header(_Header, archive.header)
        mask = archive["mask"] if "mask" in archive.names else None
        if mask is not None and (mask.ndim != 2 or not mask.any()):
            raise ValueError("its mask is not an image with something to inspect")
        yield (
            archive,
            ModelInfo(header.detector, header.bit_depth, header.region, mask, header.blindness, header.calibrated),
        )


def read_samples(archive: Archive) -> Iterator[NDArray[Any]]:
    """The kept good images, one at a time, in the order in which they were taken."""
    for name in [name for name in archive.names if name.startswith(_SAMPLE)]:
        image = archive[name]
        if image.ndim == 1:
            image = _unpacked(name, image.tobytes())
        grey_or_bgr = image.ndim == 2 or image.shape[2:] == (3,)
        if image.dtype not in (np.uint8, np.uint16) or not grey_or_bgr or not image.size:
            raise ValueError(f"{name} is not an image")
        yield image


def _packed(image: NDArray[Any]) -> NDArray[Any]:
    """The bytes of the image as a PNG; or the image itself, where those would be more, or too few to be believed."""
    from imagecodecs import PNG, png_encode  # OpenCV's PNG of cloth is an eighth larger

    rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image
    png = png_encode(rgb, level=1, strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.PAETH)
    is_useful = image.shape[0] * image.shape[1] / _MAX_PIXELS_PER_BYTE <= len(png) < image.nbytes
    return np.frombuffer(png, np.uint8) if is_useful else image


def _unpacked(name: str, png: bytes) -> NDArray[Any]:
    width, height = struct.unpack(">II", png[16:24].ljust(8))
    is_believable = png[1:4] + png[12:16] == b"PNGIHDR" and width * height <= _MAX_PIXELS_PER_BYTE * len(png)
    if not is_believable or (image := cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError(f"{name} is not an image")
    return image
