"""Finds the payment codes on a page's image. It takes about 4 ms for A4 at 200 dpi."""

import cv2
import numpy as np
import zxingcpp

from pipeline.core.text import Box, Code
from pipeline.documents.arrays import Grey
from pipeline.values.payment_codes import parse_payment_code

_WHOLE: Box = (0, 0, 1, 1)
_SMALLEST = 40
"""Pixels. The smallest payment code has 29 modules on a side."""


def find_codes(image: Grey, shown: Box = _WHOLE) -> tuple[Code, ...]:
    """`shown` is the share of the page that the image shows. Other QR codes, such as links, are left out."""
    height, width = image.shape
    if min(height, width) < _SMALLEST:
        return ()
    found = _search(image)
    if any(not each.valid for each in found):  # Speckles or too few pixels to a module, which smoothing mends.
        larger = cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        again = _search(np.asarray(cv2.GaussianBlur(larger, (0, 0), 1), np.uint8))
        if sum(each.valid for each in again) > sum(each.valid for each in found):
            found, height, width = again, 2 * height, 2 * width
    codes = []
    for each in found:
        if each.valid and parse_payment_code(each.text):
            at = each.position
            corners = (at.top_left, at.top_right, at.bottom_left, at.bottom_right)
            xs = [shown[0] + (shown[2] - shown[0]) * corner.x / width for corner in corners]
            ys = [shown[1] + (shown[3] - shown[1]) * corner.y / height for corner in corners]
            codes.append(Code(each.text, (max(min(xs), 0), max(min(ys), 0), min(max(xs), 1), min(max(ys), 1))))
    return tuple(codes)


def _search(image: Grey) -> list[zxingcpp.Barcode]:
    """A code is found whichever way it is turned."""
    return zxingcpp.read_barcodes(
        image,
        formats=zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode),
        try_rotate=False,
        text_mode=zxingcpp.TextMode.Plain,
        return_errors=True,
    )
