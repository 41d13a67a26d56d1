"""Extract, correct, retrain, promote and extract again, through Prefect, Ray, Triton and Chromium."""

from contextlib import ExitStack
from decimal import Decimal

import pytest

import pipeline
from pipeline.serving.triton.client import require_served
from pipeline.storage.models import load_model
from pipeline.training.registry import Registry
from tests.support.browser import browser, review  # noqa: F401
from tests.support.cluster import tables, tcpn, wait_for
from tests.support.prefect import running_prefect
from tests.support.slips import STEPS, add_slip, add_slips, write_ledger
from tests.support.triton import LocalTriton

pytestmark = pytest.mark.servers

NEVER_SOON = "0 0 29 2 *"


def rows(dest):
    return {row["document"]: row for table in tables(dest, "documents/") for row in table.to_pylist()}


def total(row):
    return (row["fields"]["total"] or {}).get("value")


def serve_registry(running, folder, environment):
    triton = LocalTriton(folder / "repository")
    follow = ("triton", "build", "--cpu", "--follow", "--model", "models", "--out", triton.repository)
    running.enter_context(tcpn(folder / "follow.log", environment, *follow)).wait_for_line("Wrote model")
    triton.start()
    running.callback(triton.kill)
    return triton


def retrain(prefect, state):
    """Starts the deployment as its schedule would, and returns the run's artifact and all else that it shows."""
    started = prefect.start(wait_for(lambda: prefect.deployment("tcpn-retrain")))
    run = wait_for(lambda: prefect.ended(started), pause=1)
    assert (run["state_name"], run["state_type"]) == (state, "COMPLETED"), prefect.log(run)
    (artifact,) = prefect.artifacts(run)
    return artifact, f"{run['state']['message']}\n{prefect.log(run)}"


def test_a_correction_and_a_ledger_make_the_model_of_the_next_run(tmp_path, review):  # noqa: F811
    inbox, dest, ledger = tmp_path / "in", tmp_path / "out", tmp_path / "ledger.jsonl"
    registry, bundled = Registry(str(tmp_path / "models")), load_model()
    registry.add(bundled)
    registry.promote(bundled.version, instead_of=None)
    truth = add_slips(inbox)
    pipeline.extract(inbox, dest, model=registry.store.uri)

    wrong = [name for name, row in rows(dest).items() if total(row) != Decimal(truth[name]["total"])]
    page = review(dest, "--reviewer", "ana")
    corrected = next(name for name in wrong if page.page.locator("#queue").get_by_text(name, exact=True).count())
    page.open(corrected)
    page.correct("total", truth[corrected]["total"])
    page.page.close()

    with ExitStack() as running:
        (tmp_path / "prefect").mkdir()
        prefect = running.enter_context(running_prefect(tmp_path / "prefect"))
        triton = serve_registry(running, tmp_path, prefect.environment)
        extraction = ("in", "--out", "out", "--every", 30, "--model", "models", "--triton", triton.address)
        retraining = ("--retrain-cron", NEVER_SOON, "--labels", ledger.name, "--steps", STEPS)
        schedule = tcpn(tmp_path / "schedule.log", prefect.environment, "schedule", *extraction, *retraining)
        running.enter_context(schedule).wait_for_line("Serving tcpn-retrain")

        names, values = list(truth), list(truth.values())
        write_ledger(ledger, dict(zip(names, values[1:] + values[:1], strict=True)))
        retrain(prefect, "Refused")
        assert registry.current() == bundled.version

        mistyped = {"parcel_no": "77-MISTYPED", "total": "0.01"}
        write_ledger(ledger, truth | {corrected: mistyped})
        artifact, shown = retrain(prefect, "Promoted")
        promoted = registry.current()
        assert promoted != bundled.version
        assert f"Candidate {promoted}" in artifact and "| `parcel_no` | - |" in artifact and "| `total` |" in artifact
        assert not [each for each in (mistyped, *values) if each["parcel_no"] in artifact + shown]
        (record,) = [record for record in registry.records(promoted) if record.reviewed]
        assert record.document == corrected
        assert Decimal(record.label.fields["total"]) == Decimal(truth[corrected]["total"])

        add_slip(tmp_path / "new", 5000)
        (tmp_path / "new/5000.pdf").rename(inbox / "5000.pdf")
        row = wait_for(lambda: schedule.check() or rows(dest).get("5000.pdf"), pause=1)
        assert row["model"] == promoted
        embedded = pipeline.extract_file(inbox / "5000.pdf", model=registry.location(promoted)).fields
        assert embedded.keys() >= {"parcel_no", "total"} and any(embedded.values())
        for name, found in embedded.items():
            assert (row["fields"][name] or {}).get("value") == (found and found.value)
        require_served(triton.address, registry.model(promoted))
        assert {row["model"] for name, row in rows(dest).items() if name in truth} == {bundled.version}

        retrain(prefect, "Skipped")
        assert not prefect.runs("Failed", "Crashed")
