import pytest

from pipeline.extraction.document import extract_parts
from pipeline.extraction.extractor import Extractor
from pipeline.ocr.stored_reader import StoredReader
from pipeline.storage.models import load_model


@pytest.fixture(scope="session")
def parts_of():
    reader, extractor = StoredReader(), Extractor(load_model())
    return lambda data, **options: extract_parts(data, reader, extractor, **options).parts


@pytest.fixture(scope="session")
def row_of(parts_of):
    def row_of(data, **options):
        (part,) = parts_of(data, **options)
        return part.extraction

    return row_of
