"""Opening a video file, and what its header promises."""

from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from inspector_drivers.errors import Unreadable
from inspector_drivers.pixels import TooLarge, check_size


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
            raise Unreadable(path, "the file holds no video that can be decoded")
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
