"""Opening a video file, and what its header promises."""

import os
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from inspector_drivers.errors import Unreadable
from inspector_drivers.pixels import TooLarge, check_size

RECORDING_TAG = "INSPECTOR_RECORDING"  # marks a video that has a side file
_SEGMENT, _CUES, _TAGS = map(bytes.fromhex, ("18538067", "1c53bb6b", "1254c367"))  # Matroska's element ids
_FRAMING_BYTES = 48  # more than Matroska puts around a packet


def open_video(path: str) -> tuple[InputContainer, VideoStream]:
    try:
        # An absolute path, which FFmpeg cannot take for a protocol such as "concat:".
        container = av.open(str(Path(path).absolute()), metadata_errors="replace")
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, cut short or of an unknown format"
        raise Unreadable(path, f"the video cannot be opened: {cause}") from None
    try:
        stream = container.streams.best("video")
        if not isinstance(stream, VideoStream) or stream.codec_context is None:
            raise Unreadable(path, "the video cannot be opened: it holds no pictures that can be decoded")
        try:
            check_size(stream.width, stream.height)
        except TooLarge as error:
            raise Unreadable(path, str(error)) from None
    except Unreadable:
        container.close()
        raise
    return container, stream


def promised_end(container: InputContainer, stream: VideoStream) -> float | None:
    """The time stamp, in seconds, at which the header says that the video stream ends."""
    assert stream.time_base is not None
    formats = container.format.name.split(",")
    if "avi" in formats and stream.frames:  # FFmpeg shortens a cut AVI's duration, but not its frame count
        return float(stream.frames * stream.time_base)
    if "mp4" in formats and stream.duration:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if "matroska" in formats and container.duration:
        return container.duration / av.time_base
    return None


def is_cut_matroska(path: str, packets_end: int) -> bool:
    """Whether the file, whose last whole packet ends at byte `packets_end`, is cut. FFmpeg takes a cut for the end."""
    with Path(path).open("rb") as file:
        before, marker, after = file.read(128).partition(_SEGMENT)
        if not after:
            return False
        digits = 9 - after[0].bit_length()  # the leading zeros give the length of the number
        unknown = (1 << 7 * digits) - 1
        size = int.from_bytes(after[:digits]) & unknown
        if size != unknown:
            return len(before + marker) + digits + size > file.seek(0, os.SEEK_END)
        # A streaming or crashed writer never filled in the size, so look for the remains of a packet.
        file.seek(packets_end)
        tail = file.read(_FRAMING_BYTES)
        return len(tail) == _FRAMING_BYTES and _CUES not in tail and _TAGS not in tail


def has_true_times(container: InputContainer, stream: VideoStream) -> bool:
    """AVI stores no time stamps, and those that FFmpeg makes up are out of order where there are B-frames."""
    return not (container.format.name == "avi" and stream.codec_context.has_b_frames)
