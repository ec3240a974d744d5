"""Which files a folder or a glob means, and in what order."""

import glob
import os
from collections.abc import Collection
from pathlib import Path

from natsort import natsorted, ns

# Endings that no library here decodes are listed too, so that such a picture is refused by name and not overlooked.
IMAGE_ENDINGS = frozenset(
    "apng avif bmp dib gif heic heif j2k jfif jp2 jpe jpeg jpg jxl pbm pgm png pnm ppm tga tif tiff webp".split()  # noqa: SIM905
)
VIDEO_ENDINGS = frozenset(
    "3gp asf avi flv h264 h265 hevc m2ts m4v mjpeg mjpg mkv mov mp4 mpeg mpg mts mxf nut ogv ts webm wmv y4m".split()  # noqa: SIM905
)


def ending(path: str) -> str:
    return path.rpartition(".")[2].lower()


def printable(path: str) -> str:
    """`path` as text that JSON can hold: bytes of a name that are not UTF-8 are spelt out, as in `caf\\xe9.png`."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def side_path(video: str | os.PathLike[str]) -> Path:
    """Where a recording keeps everything but its pixels."""
    return Path(f"{os.fspath(video)}.frames.jsonl")


def list_files(folder_or_glob: str, endings: Collection[str]) -> list[str]:
    """Paths as given, f2 before f10. Hidden files and sub-folders are left out."""
    # Plain strings, because pathlib would respell the user's path, and is slow on 50,000 files.
    if os.path.isdir(folder_or_glob):  # noqa: PTH112
        with os.scandir(folder_or_glob) as entries:
            paths = [entry.path for entry in entries if not entry.name.startswith(".") and not entry.is_dir()]
    else:
        paths = [path for path in glob.glob(folder_or_glob, recursive=True) if not os.path.isdir(path)]  # noqa: PTH112, PTH207
    return natsorted(sorted(path for path in paths if ending(path) in endings), alg=ns.IGNORECASE)


def list_folders(pattern: str) -> list[str]:
    return natsorted(sorted(filter(os.path.isdir, glob.glob(pattern))), alg=ns.IGNORECASE)  # noqa: PTH207


def visible_folders(folder: Path) -> list[Path]:
    """Without hidden sub-folders, and the one that a ZIP from a Mac leaves."""
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__MACOSX")))


def list_images(folder_or_glob: str | os.PathLike[str]) -> list[str]:
    return list_files(os.fspath(folder_or_glob), IMAGE_ENDINGS)
