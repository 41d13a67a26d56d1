"""Payment codes: what the search costs on pages that have none, and how poor a scan may be."""

import io
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import typer
from PIL import Image, ImageFilter

from pipeline.documents.displayed import displayed_pages
from pipeline.documents.pdf import PdfPage
from pipeline.ocr import codes, pdf_page
from pipeline.ocr.reader import Reader

CASES = ("swiss-qr-bill.pdf", "qr-code-with-other-iban.pdf")


def main(data: Path) -> None:
    files = sorted((data / "invoices_mixed/documents").iterdir())
    _show_cost("PDFs", [file for file in files if file.suffix == ".pdf"])
    _show_cost("images", [file for file in files if file.suffix != ".pdf"][:12])
    pages = [
        next(displayed_pages((data / "cases/documents" / name).read_bytes(), [0], lambda: None))[1] for name in CASES
    ]
    for dpi in (200, 150, 100):
        scans = [_scan(page, dpi, seed) for page in pages for seed in range(10)]
        print(
            f"skewed, blurred and noisy scans at {dpi} dpi: {sum(bool(codes.find_codes(s)) for s in scans)} of 20 read"
        )


def _show_cost(title: str, files: list[Path]) -> None:
    """A page that is drawn only to be searched counts with its drawing."""
    spent, find, may_draw = [0.0], codes.find_codes, PdfPage.may_draw_code.fget

    def timed(function):
        def run(*arguments):
            started = time.process_time()
            try:
                return function(*arguments)
            finally:
                spent[0] += time.process_time() - started

        return run

    def with_drawing(page: PdfPage) -> bool:
        if timed(may_draw)(page):
            timed(find)(timed(page.render)((0, 0, page.width, page.height)))
        return False

    reader = Reader()
    reader.read(files[0].read_bytes())
    with (
        patch.object(codes, "find_codes", timed(find)),
        patch.object(pdf_page, "find_codes", timed(find)),
        patch.object(PdfPage, "may_draw_code", property(with_drawing)),
    ):
        started = time.process_time()
        count = sum(len(reader.read(file.read_bytes()).pages) for file in files)
        whole = time.process_time() - started
    print(f"{title}, {count} pages: {1000 * spent[0] / count:.1f} of {1000 * whole / count:.0f} ms a page to search")


def _scan(page: np.ndarray, dpi: int, seed: int) -> np.ndarray:
    dice, file = np.random.default_rng(seed), io.BytesIO()
    image = Image.fromarray(page).rotate(dice.uniform(-4, 4), Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    size = image.width * dpi // 200, image.height * dpi // 200
    grey = np.asarray(image.filter(ImageFilter.GaussianBlur(0.8)).resize(size, Image.Resampling.BOX)) * 0.8 + 30
    Image.fromarray((grey + dice.normal(0, 8, grey.shape)).clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=50)
    return np.asarray(Image.open(file))


if __name__ == "__main__":
    typer.run(main)
