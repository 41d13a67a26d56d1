"""Image files as grey pages, the way a viewer shows them."""

import io
import math
from collections.abc import Iterator

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from pipeline.core.errors import DocumentError
from pipeline.documents.arrays import Grey
from pipeline.documents.limits import MAX_PAGES, MAX_PIXELS, refuse_above

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF", "BMP", "GIF", "JPEG2000")
_WORKING_PIXELS = 6_000_000
"""An image is reduced by whole factors as long as this many pixels remain: A4 at 250 dpi."""

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow's own guard warns from 89 megapixels, below what phones take. Ours is checked for every page instead.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def image_pages(data: bytes) -> Iterator[Grey]:
    """Decode one page at a time. Only TIFF has pages: further frames of other formats are previews or animation."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            for frame in _page_frames(image):
                image.seek(frame)
                yield _decode(image)
    except UnidentifiedImageError as error:
        message = "The file is not a PDF or an image (JPEG, PNG, TIFF, WebP, HEIC), or its start is damaged."
        raise DocumentError("unreadable", message) from error
    except Image.DecompressionBombError as error:
        raise DocumentError("too_large", f"The image has more pixels than the limit of {MAX_PIXELS:,}.") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, KeyError, RuntimeError) as error:
        raise DocumentError("unreadable", f"The image is damaged or cut short: {error}") from error


def _page_frames(image: Image.Image) -> list[int]:
    """The frames that are pages, with every limit checked from the headers."""
    if not isinstance(image, TiffImageFile):
        refuse_above(MAX_PIXELS, image.width * image.height, "pixels")
        return [image.tell()]
    refuse_above(MAX_PAGES, image.n_frames, "pages")
    frames = []
    for frame in range(image.n_frames):
        image.seek(frame)
        refuse_above(MAX_PIXELS, image.width * image.height, "pixels on a page")
        is_thumbnail = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1
        if frame == 0 or not is_thumbnail:
            frames.append(frame)
    return frames


def _decode(image: Image.Image) -> Grey:
    factor = _reduction(image)
    image.draft("L", (max(image.width // factor, 1), max(image.height // factor, 1)))
    grey = _with_square_pixels(_on_white(image))
    return np.asarray(ImageOps.exif_transpose(grey.reduce(_reduction(grey))))


def _reduction(image: Image.Image) -> int:
    """A long, narrow roll has many pixels but none to spare, so the short side counts too."""
    return max(1, min(int(math.sqrt(image.width * image.height / _WORKING_PIXELS)), min(image.size) // 1500))


def _on_white(image: Image.Image) -> Image.Image:
    """8-bit grey, with white paper behind whatever is transparent."""
    if image.mode.startswith(("I", "F")):
        # Pillow would clip these at 255. Scanners fill 10, 12 or 16 of the bits, so the brightest pixel is white.
        values = np.asarray(image, dtype=np.float32)
        grey = Image.fromarray((values * (255 / max(values.max(), 1))).clip(0, 255).round().astype(np.uint8))
    elif image.has_transparency_data:
        ink, alpha = image.convert("RGBA").convert("LA").split()
        grey = Image.new("L", image.size, 255)
        grey.paste(ink, mask=alpha)
    else:
        grey = image.getchannel("L") if image.mode == "LAB" else image.convert("L")
    grey.info = image.info
    return grey


def _with_square_pixels(image: Image.Image) -> Image.Image:
    """A fax has half as many rows per inch as columns."""
    across, down = map(float, image.info.get("dpi", (1, 1)))
    if not (down > 0 and 1.5 < across / down < 2.5):
        return image
    return image.resize((image.width, round(image.height * across / down)), Image.Resampling.BILINEAR)
