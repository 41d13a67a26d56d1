from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from pipeline.cli.main import app
from pipeline.core.errors import TcpnError
from pipeline.models.folder import Model
from pipeline.storage.models import load_model
from pipeline.training.gate import FieldChange, Verdict
from pipeline.training.registry import Registry
from tests.support.s3 import s3  # noqa: F401


def variant(number):
    bundled = load_model()
    return Model.build(bundled.manifest.model_copy(update={"ocr_engine": str(number)}), bundled.files)


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.servers)])
def location(request, tmp_path):
    return str(tmp_path / "models") if request.param == "folder" else request.getfixturevalue("s3")


def models(*arguments):
    return CliRunner().invoke(app, ["models", *arguments], catch_exceptions=False).output


def test_promotion_and_rollback_move_what_the_model_option_loads(location):
    first, second = load_model().version, variant(1).version
    models("add", location)
    Registry(location).add(variant(1))
    assert load_model(location).version == first

    models("promote", location, second[:6])
    assert load_model(location).version == second
    assert [line.split()[:2] for line in models("list", location).splitlines()][2] == ["current", second]

    models("rollback", location)
    assert load_model(location).version == first
    with pytest.raises(TcpnError, match="no earlier version"):
        models("rollback", location)


def test_of_two_promotions_at_once_one_wins(location):
    registry, versions = Registry(location), [variant(number).version for number in range(3)]
    for number in range(3):
        registry.add(variant(number))
    registry.promote(versions[0], instead_of=None)

    with ThreadPoolExecutor(2) as threads:
        attempts = {version: threads.submit(registry.promote, version, versions[0]) for version in versions[1:]}

    assert [version for version, attempt in attempts.items() if not attempt.exception()] == [registry.current()]


def test_a_promotion_cut_short_is_finished_but_a_rollback_is_not_undone(tmp_path):
    registry, first, second = Registry(str(tmp_path)), load_model().version, variant(1).version
    models("add", str(tmp_path))
    same = FieldChange(current=1, candidate=1, better=0, worse=0)
    registry.add(
        variant(1), [], Verdict(current=first, candidate=second, documents=9, overall=same, fields={}, objections=[])
    )

    registry.finish_promotion()
    assert registry.current() == second

    registry.roll_back()
    registry.finish_promotion()
    assert registry.current() == first


def test_a_version_never_changes(tmp_path):
    registry = Registry(str(tmp_path))
    registry.add(variant(1))
    before = registry.entries()

    registry.add(variant(1))

    assert registry.entries() == before


def test_an_unknown_version_is_not_promoted(tmp_path):
    models("add", str(tmp_path))

    with pytest.raises(TcpnError, match="no versions that begin with 'zz'"):
        models("promote", str(tmp_path), "zz")
