"""Where the service keeps files, inside the state folder."""

import hashlib
import re

RECORDINGS = "recordings"  # /CAMERA/
SAMPLES = "samples"  # /CAMERA/ARTICLE/
TAUGHT = "articles"  # /ARTICLE/


def folder_name(name: str) -> str:
    """A plain name as it is. Any other loses what a path cannot hold, and gains a mark that keeps it apart."""
    plain = re.sub(r"[^\w-]", "_", name)[:48]
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
