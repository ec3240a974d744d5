"""Paths as line.toml gives them: relative to the file, with either kind of slash."""

import os
import re
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo


def locate(value: Any, info: ValidationInfo) -> Any:
    """Text is placed beside the settings file. A `Path` came from a flag or from code, and stays as it is."""
    if not isinstance(value, str):
        return value
    if not value.strip():
        raise ValueError("is empty")
    if re.search(r"[\x00-\x1f]", value):
        raise ValueError(f"{value!r} holds a control character; write a Windows path in 'single quotes'")
    if os.name != "nt" and PureWindowsPath(value).drive and not value.startswith("/"):
        raise ValueError(f"{value} is a Windows path, and this computer has no such drive")
    return Path((info.context or {}).get("folder", ""), Path(value.replace("\\", "/")).expanduser())


def _model_exists(path: Path, info: ValidationInfo) -> Path:
    return _exists(path) if (info.context or {}).get("models_exist", True) else path


def _exists(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} is a folder, not a file" if path.is_dir() else f"{path}: no such file")
    return path


Folder = Annotated[Path, BeforeValidator(locate)]
File = Annotated[Path, BeforeValidator(locate), AfterValidator(_exists)]
ModelFile = Annotated[Path, BeforeValidator(locate), AfterValidator(_model_exists)]
