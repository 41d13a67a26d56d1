import struct
import zlib

import pytest
from PIL import Image

from pipeline.core.errors import DocumentError
from pipeline.documents.limits import MAX_BYTES, MAX_PAGES
from tests.support.documents import encoded, pdf, receipt_image, receipt_pdf, type_receipt


def png_header(side):
    """The start of a PNG that claims this size: it cannot be decoded, so a refusal must come before decoding."""
    data = encoded(Image.new("L", (1, 1)))
    chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


CASES = {
    "no bytes": ("empty", lambda: b""),
    "a web page": ("unreadable", lambda: b"<html>Not found</html>"),
    "half a JPEG": ("unreadable", lambda: encoded(receipt_image(), "JPEG")[:3000]),
    "half a PNG": ("unreadable", lambda: encoded(receipt_image())[:2000]),
    "half a TIFF": ("unreadable", lambda: encoded(receipt_image(), "TIFF")[:2000]),
    "half a PDF": ("unreadable", lambda: receipt_pdf()[:400]),
    "a user password": ("password", lambda: pdf(type_receipt, encrypt="secret")),
    "too many bytes": ("too_large", lambda: bytes(MAX_BYTES + 1)),
    "too many pixels": ("too_large", lambda: png_header(16_000)),
    "far too many pixels": ("too_large", lambda: png_header(100_000)),
    "too many pages": ("too_large", lambda: pdf(*[lambda canvas: None] * (MAX_PAGES + 1))),
}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("case", CASES)
def test_refusals_name_their_reason(reader, case):
    reason, make = CASES[case]
    with pytest.raises(DocumentError) as refusal:
        reader.read(make())
    assert refusal.value.reason == reason
