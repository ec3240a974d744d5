"""A recording's side file: one JSON object a line, so that a crash can spoil only the last."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from imagecodecs import deflate_crc32
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from inspector_drivers.errors import Unreadable
from inspector_drivers.frames import Loss, Motion
from inspector_drivers.listing import side_path
from inspector_drivers.pixels import Pixels

VERSION = 1
_LAST_LINE_BYTES = 256  # more than an `End` takes
_CHECKSUM = b',"line_crc32":'  # a line's last field. It covers the bytes before it


class Versioned(BaseModel):
    type: Literal["recording"]
    version: int


class Header(Versioned):
    run: str  # shared by the segments of one run, whose frame numbers follow on
    first: int  # the number of the first frame
    motion: Motion | None


class FrameEntry(BaseModel):
    type: Literal["frame"] = "frame"
    number: int
    time: float
    source: str
    camera_frame_id: int | None = None
    encoder: int | None = None
    encoder_range: int | None = None
    media_time: float | None = None
    bit_depth: int = Field(ge=8, le=16)
    depth_guessed: bool = False
    shape: tuple[int, ...] = Field(min_length=2, max_length=3)  # a smaller frame fills the picture's top left
    part: int = 1  # which video holds it
    video_ms: int  # the picture's time stamp
    crc32: int  # of the pixels


class GapEntry(BaseModel):
    type: Literal["gap"] = "gap"
    loss: Loss


class End(BaseModel):
    type: Literal["end"] = "end"
    frames: int  # lost ones included


Entry = FrameEntry | GapEntry | End
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="type")])


def part_path(video: str | Path, part: int) -> str:
    return str(video) if part == 1 else f"{video}.{part}"


def line_of(entry: BaseModel) -> bytes:
    return _with_checksum(entry.model_dump_json().encode().removesuffix(b"}")) + b"\n"


def read_header(video: str) -> Header | None:
    """None if it is damaged, or was never written."""
    with side_path(video).open("rb") as file:
        line = file.readline()
    if _CHECKSUM in line and not _is_intact(line):
        return None
    try:
        version = Versioned.model_validate_json(line).version
        if version > VERSION:
            raise Unreadable(video, f"the recording has format version {version}; upgrade to read more than {VERSION}")
        return Header.model_validate_json(line)
    except ValidationError:
        return None


def read_entries(video: str) -> Iterator[Entry]:
    """The entries after the header. A damaged line is skipped, and shows as a missing frame number or `End`."""
    with side_path(video).open("rb") as file:
        has_checksums = _CHECKSUM in file.readline()
        for line in filter(_is_intact, file) if has_checksums else file:
            try:
                yield _ENTRY.validate_json(line)
            except ValidationError:
                continue


def read_length(video: str) -> int | None:
    path = side_path(video)
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _LAST_LINE_BYTES, 0))
        try:
            return End.model_validate_json(file.readlines()[-1]).frames
        except ValidationError:
            return None


def checksum_of(pixels: Pixels) -> int:
    """Their CRC-32, in a sixth of the time that zlib takes."""
    return int(deflate_crc32(pixels.ravel().view("u1").data))  # type: ignore[arg-type]  # it takes any buffer


def _with_checksum(start: bytes) -> bytes:
    return b"%s%s%d}" % (start, _CHECKSUM, zlib.crc32(start))


def _is_intact(line: bytes) -> bool:
    """A changed digit leaves valid JSON, and would give a frame another number, place or depth."""
    return line.rstrip() == _with_checksum(line.rpartition(_CHECKSUM)[0])
