"""Models and registries by their location."""

from pipeline.files.base import Store
from pipeline.models.folder import BUNDLED, Model, read_model, write_model
from pipeline.storage.store import open_store


def model_store(location: str | None) -> Store:
    """None stands for the bundled model."""
    return open_store(BUNDLED if location is None else location)


def load_model(location: str | None = None) -> Model:
    """The model in a folder or S3 prefix, the current one of a registry, or the bundled one."""
    return read_model(model_store(location))


def save_model(model: Model, location: str) -> None:
    write_model(model, open_store(location))
