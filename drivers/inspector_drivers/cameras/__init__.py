"""GenICam cameras, through harvesters and a vendor's GenTL producer."""

from inspector_drivers.cameras.discovery import CameraInfo, list_cameras
from inspector_drivers.cameras.source import Camera

__all__ = ["Camera", "CameraInfo", "list_cameras"]
