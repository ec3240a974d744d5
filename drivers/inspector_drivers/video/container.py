"""Opening a video file, and what its header declares."""

from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from inspector_drivers.errors import Unreadable
from inspector_drivers.pixels import TooLarge, check_size
from inspector_drivers.video.truncation import is_truncated

RECORDING_TAG = "INSPECTOR_RECORDING"  # marks a video that has a side file
# Before version 19, PyAV fails on a tag that is not UTF-8 unless it gets this option. Later ones have no such option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def open_video(path: str) -> tuple[InputContainer, VideoStream]:
    try:
        # An absolute path, which FFmpeg cannot take for a protocol such as "concat:".
        container = av.open(str(Path(path).absolute()), "r", **_ANY_TAGS)
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, cut short or of an unknown format"
        raise Unreadable(path, f"the video cannot be opened: {cause}") from None
    try:
        stream = container.streams.best("video")
        if not isinstance(stream, VideoStream) or stream.codec_context is None:
            raise Unreadable(path, "the video cannot be opened: it holds no pictures that can be decoded")
        try:
            check_size(stream.codec_context.width, stream.codec_context.height)
        except TooLarge as error:
            raise Unreadable(path, str(error)) from None
    except Unreadable:
        container.close()
        raise
    return container, stream


def declared_end(container: InputContainer, stream: VideoStream) -> float | None:
    """The time stamp, in seconds, at which the header says that the video stream ends."""
    assert stream.time_base is not None
    formats = container.format.name.split(",")
    if "avi" in formats:  # FFmpeg shortens a cut AVI's duration, but not its frame count
        return float(stream.frames * stream.time_base) if stream.frames and _is_finished_avi(container.name) else None
    if ("mp4" in formats or "mxf" in formats) and stream.duration:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if "matroska" in formats and container.duration:
        return container.duration / av.time_base
    return None


def declared_frames(container: InputContainer, stream: VideoStream) -> int | None:
    """The frames to show, by the header. A trimmed MP4 holds more, which serve only to decode the first."""
    if _has_full_index(container, stream):
        return sum(not entry.is_discard for entry in stream.index_entries)
    return stream.frames if stream.frames and declared_end(container, stream) else None


def is_cut(container: InputContainer, stream: VideoStream, packets_end: int, seconds_short: float) -> bool:
    """Whether a file that was read to its end is cut short.

    Its last whole packet ends at byte `packets_end`, and `seconds_short` is how much of the declared time is missing.
    """
    if _has_full_index(container, stream):  # exact, where a trimmed file's duration is not
        last = stream.index_entries[len(stream.index_entries) - 1]
        return bool(last.pos + last.size > Path(container.name).stat().st_size)
    with Path(container.name).open("rb") as file:
        truncated = is_truncated(file, container.format.name, packets_end)
    return seconds_short > 0 if truncated is None else truncated


def other_videos(container: InputContainer, stream: VideoStream) -> int:
    """The further video streams, without cover pictures and smaller previews."""
    return sum(
        other.index != stream.index
        and not other.disposition & Disposition.attached_pic
        and other.codec_context is not None
        and _area(other) >= _area(stream)
        for other in container.streams.video
    )


def _area(stream: VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def _has_full_index(container: InputContainer, stream: VideoStream) -> bool:
    """An MP4 or MOV lists all its packets in the header, unless it is written in fragments."""
    return "mp4" in container.format.name.split(",") and stream.frames > 0 and len(stream.index_entries) > 0


def _is_finished_avi(path: str) -> bool:
    """Whether the header holds a real size and frame count. An AVI written to a pipe has placeholders."""
    with Path(path).open("rb") as file:
        return file.read(8)[4:] not in (b"\0\0\0\0", b"\xff\xff\xff\xff")


def has_true_times(container: InputContainer, stream: VideoStream) -> bool:
    """Whether the time stamps are usable. AVI stores none, and FFmpeg's are out of order with B-frames."""
    return not (container.format.name == "avi" and stream.codec_context.has_b_frames)
