"""Gets the published weights of DINOv2-small (Oquab et al., 2023; Apache-2.0). Only training needs them."""

import hashlib
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inspector_models.errors import ModelError

REPOSITORY = "facebook/dinov2-small"
FILE = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_WAY_OUT = (
    f"get {FILE} from https://huggingface.co/{REPOSITORY} on another computer, and name the folder that holds it "
    "with `train --weights FOLDER`, or with `weights` in line.toml"
)


def read_pretrained(folder: str | Path | None = None) -> dict[str, NDArray[np.float32]]:
    """The tensors by name: from `folder`, or else from the model hub's cache, which is filled on first use."""
    from safetensors.numpy import load

    path = _download() if folder is None else Path(folder) / FILE
    try:
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
                raise ModelError(f"{path} is damaged, or is not {REPOSITORY}: delete it, and download it again")
        return load(path.read_bytes())
    except OSError as error:
        raise ModelError(f"cannot read the network's weights {path}: {error.strerror}") from error


def _download() -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(cached)
    try:
        get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE), token=False)  # fails at once; a download would retry
        return Path(hf_hub_download(REPOSITORY, FILE, token=False))
    except Exception as error:  # the client lets the errors of its HTTP library through
        raise ModelError(f"cannot download the network's weights ({error}): {_WAY_OUT}") from error
