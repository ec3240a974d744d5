"""The pages of an image file, each as pixels or as the reason why it has none."""

import warnings
from collections.abc import Generator
from pathlib import Path

from PIL import (  # noqa: F401 - naming the usual plugins spares Pillow the import of all the others
    BmpImagePlugin,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
)

from inspector_drivers.errors import Unreadable
from inspector_drivers.images.decoding import Page, decode, decode_deep_tiff
from inspector_drivers.pixels import MAX_PIXELS, TooLarge

_FORMATS = ("BMP", "PPM", "PNG", "JPEG", "TIFF", "GIF", "WEBP", "JPEG2000", "AVIF", "DIB", "TGA")
_NEW_SUBFILE_TYPE, _THUMBNAIL = 254, 1

# Pillow's warnings concern metadata, or a size limit lower than ours. Whatever harms the pixels is an exception.
warnings.filterwarnings("ignore", module=r"PIL\.")

Pages = Generator[Page | Unreadable, None, None]


def read_pages(path: str, skip: int = 0) -> Pages:
    """Every page after the first `skip`. No failure of a decoder escapes: each kind has its own exceptions."""
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.format == "PNG":
                _verify(path)
            for number, _ in enumerate(_turn_pages(image)):
                if number >= skip:
                    try:
                        yield decode(image, path)
                    except Exception as error:
                        yield _explain(path, error)
    except UnidentifiedImageError:
        yield _read_unidentified(path)
    except Exception as error:
        yield _explain(path, error)


def is_image(path: str) -> bool:
    """By its first bytes, for a file whose name does not tell."""
    try:
        with Image.open(path, formats=_FORMATS):
            return True
    except Exception:
        return False


def count_pages(path: str) -> int:
    """From the headers alone. Where they break off, the rest counts as one page, as in `read_pages`."""
    count = 0
    try:
        with Image.open(path, formats=_FORMATS) as image:
            for _ in _turn_pages(image):
                count += 1
    except Exception:
        count += 1
    return count


def _turn_pages(image: ImageFile.ImageFile) -> Generator[None, None, None]:
    """Stop at each page. A thumbnail is none, and nor is the preview that follows a photograph."""
    yield
    while image.format != "MPO" and getattr(image, "is_animated", False):
        try:
            image.seek(image.tell() + 1)
        except EOFError:
            return
        if not getattr(image, "tag_v2", {}).get(_NEW_SUBFILE_TYPE, 0) & _THUMBNAIL:
            yield


def _verify(path: str) -> None:
    """Pillow checks a PNG's checksums only when asked, and cannot decode it afterwards."""
    with Image.open(path, formats=["PNG"]) as image:
        image.verify()


def _read_unidentified(path: str) -> Page | Unreadable:
    try:
        with Path(path).open("rb") as file:
            start = file.read(4)
            if start not in TiffImagePlugin.PREFIXES:
                return Unreadable(path, "not an image of a supported format" if start else "the file is empty")
            file.seek(0)
            tags = Image.Exif()
            tags.load_from_fp(file)
        if TiffImagePlugin.IMAGEWIDTH not in tags:
            raise ValueError("the file is cut short")
        return decode_deep_tiff(path, tags)
    except Exception as error:
        return _explain(path, error)


def _explain(path: str, error: Exception) -> Unreadable:
    if isinstance(error, Image.DecompressionBombError):
        return Unreadable(path, f"the image is past the limit of {MAX_PIXELS // 10**6} megapixels")
    if isinstance(error, TooLarge):
        return Unreadable(path, str(error))
    if isinstance(error, OSError) and error.strerror:
        return Unreadable(path, f"cannot be read: {error.strerror}")
    return Unreadable(path, f"damaged or unsupported image: {str(error).strip() or type(error).__name__}")
