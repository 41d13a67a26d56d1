"""Chosen pages of any document as grey images."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice

from pipeline.documents.arrays import Grey
from pipeline.documents.formats import is_pdf
from pipeline.documents.images import image_pages


def displayed_pages(data: bytes, wanted: Collection[int], on_page: Callable[[], None]) -> Iterator[tuple[int, Grey]]:
    """Each wanted page that the file has, with its number from 0. Raises DocumentError as reading does."""
    count = max(wanted, default=-1) + 1
    if is_pdf(data):
        from pipeline.documents.pdf import open_pdf

        with open_pdf(data) as pages:
            for number, page in enumerate(islice(pages, count)):
                if number in wanted:
                    yield number, page.render((0, 0, page.width, page.height))
                on_page()
    else:
        for number, image in enumerate(islice(image_pages(data), count)):
            if number in wanted:
                yield number, image
            on_page()
