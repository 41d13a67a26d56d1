import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from pipeline.documents.images import image_pages
from tests.support.documents import encoded, receipt_image

CLEAN = receipt_image()
T = Image.Transpose
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def assert_clean(data):
    (page,) = image_pages(data)
    assert page.shape == (CLEAN.height, CLEAN.width)
    assert np.abs(page.astype(int) - np.asarray(CLEAN)).mean() < 3


@pytest.mark.parametrize(
    ("mode", "format"),
    [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG"), ("RGB", "WEBP"), ("RGB", "HEIF"), ("P", "GIF"), ("RGB", "BMP")],
)
def test_encodings(mode, format):
    assert_clean(encoded(CLEAN.convert(mode), format))


@pytest.mark.parametrize("format", ["JPEG", "TIFF", "PNG", "WEBP", "HEIF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_orientation_tags(format, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    assert_clean(encoded(CLEAN.transpose(STORED_AS[orientation]), format, exif=exif.tobytes()))


@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_grey(white):
    assert_clean(encoded(Image.fromarray((np.asarray(CLEAN) / 255 * white).astype(np.uint16))))


def test_transparent_paper_is_white():
    assert_clean(encoded(Image.merge("LA", [Image.new("L", CLEAN.size, 0), ImageOps.invert(CLEAN)])))


def test_a_fax_gets_square_pixels():
    fax = CLEAN.resize((CLEAN.width, CLEAN.height // 2)).convert("1", dither=Image.Dither.NONE)
    (page,) = image_pages(encoded(fax, "TIFF", compression="group4", dpi=(200, 100)))
    assert page.shape == (CLEAN.height, CLEAN.width)


def test_a_phones_preview_frame_is_no_page():
    assert_clean(encoded(CLEAN, "MPO", save_all=True, append_images=[CLEAN.reduce(4)]))
