"""Video files, through PyAV."""

from inspector_drivers.video.source import VideoSource

__all__ = ["VideoSource"]
