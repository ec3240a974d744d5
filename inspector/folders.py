"""Where the service keeps files, inside the state folder, and whether a file has changed."""

import hashlib
import re
from pathlib import Path

RECORDINGS = "recordings"  # /CAMERA/
SAMPLES = "samples"  # /CAMERA/ARTICLE/
FRAMES = "frames"  # /CAMERA/; those with a review are copied to the same place inside `REVIEWS`
REVIEWS = "reviews"
MODELS = "models"  # /HASH/
TAUGHT = "articles"  # /ARTICLE/


def folder_name(name: str) -> str:
    """A safe folder name: `name` itself if it is plain, or else a cleaned form with a hash that keeps it unique."""
    plain = re.sub(r"[^\w-]", "_", name)[:48]
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def file_stamp(path: Path) -> tuple[int, int] | None:
    """A value that changes when the file is written or replaced."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size
