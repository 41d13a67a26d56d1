import pytest

from pipeline.core.errors import TcpnError
from pipeline.serving.triton import following
from pipeline.storage.models import model_store
from pipeline.training.registry import Registry


def follow(location, monkeypatch, *events):
    """One event happens at each pause. Returns the versions that were built, and the warnings."""
    built, warnings, coming = [], [], iter(events)
    monkeypatch.setattr(following, "sleep", lambda seconds: next(coming)())
    with pytest.raises(StopIteration):
        following.follow(model_store(location), lambda model: built.append(model.version), warnings.append)
    return built, warnings


def test_each_version_is_built_once_and_a_damaged_pointer_is_outlasted(models, tmp_path, monkeypatch):
    old, new = (model.version for model in models.values())
    registry, pointer = Registry(str(tmp_path)), tmp_path / "current.json"
    for model in models.values():
        registry.add(model)
    registry.promote(old, instead_of=None)
    whole = pointer.read_bytes()

    built, warnings = follow(
        str(tmp_path),
        monkeypatch,
        lambda: pointer.write_text("{"),
        lambda: pointer.write_bytes(whole),
        lambda: registry.promote(new, instead_of=old),
        registry.roll_back,
        lambda: registry.promote(new, instead_of=old),
    )
    assert built == [old, new]
    assert len(warnings) == 1 and "damaged" in warnings[0]
    assert follow(str(tmp_path), monkeypatch) == ([new, old], []), "After a restart, a run may still use the old one."


def test_a_location_without_a_model_is_refused(tmp_path):
    with pytest.raises(TcpnError, match="not a model or a registry"):
        following.follow(model_store(str(tmp_path)), print, print)
