import pytest

from pipeline.ocr.reader import Reader


@pytest.fixture(scope="session")
def reader():
    return Reader()
