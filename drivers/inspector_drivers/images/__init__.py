"""Image files, alone or as folders and globs."""

from inspector_drivers.images.listing import list_images
from inspector_drivers.images.source import ImageSource, read_image

__all__ = ["ImageSource", "list_images", "read_image"]
