import pytest

from pipeline.storage.models import load_model
from tests.support.triton import in_copy_mode


@pytest.fixture(scope="session")
def models():
    """Two versions, by mode."""
    bundled = load_model()
    return {"tag": bundled, "copy": in_copy_mode(bundled)}
