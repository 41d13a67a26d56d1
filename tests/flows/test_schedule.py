"""`tcpn schedule` on a server from `prefect server start`, with no cluster."""

import sys

import pytest

import pipeline
from pipeline.core.fields import DateOrder
from pipeline.models.folder import Model
from pipeline.stack.service import Service
from pipeline.storage.models import load_model, save_model
from tests.support.cluster import add_receipts, documents, finish, tcpn, wait_for
from tests.support.containers import invoice
from tests.support.prefect import running_prefect

pytestmark = pytest.mark.servers


@pytest.fixture(scope="module")
def prefect(tmp_path_factory):
    with running_prefect(tmp_path_factory.mktemp("prefect")) as server:
        yield server


def test_a_schedule_fires_retries_an_outage_and_reports(prefect, tmp_path):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/__init__.py").write_text("raise ImportError('The flows of another project.')")
    arguments = ("schedule", "in", "--out", "out", "--every", 5)
    with tcpn(tmp_path / "log", prefect.environment, *arguments) as schedule:
        (run,) = wait_for(lambda: schedule.check() or prefect.runs("Running"))
        wait_for(lambda: "does not exist" in prefect.log(run))
        names = add_receipts(tmp_path / "share", 2)
        (tmp_path / "share/torn.pdf").write_bytes(b"%PDF-1.4 torn")
        (tmp_path / "share").rename(tmp_path / "in")

        (ended,) = wait_for(lambda: prefect.runs("SomeFailed", "Failed", "Crashed"))
        assert (ended["id"], ended["state_type"]) == (run["id"], "COMPLETED")
        assert documents(tmp_path / "out") == names
        (artifact,) = prefect.artifacts(run)
        assert "| Extracted | 2 |" in artifact and "torn.pdf: " in artifact and "documents a second" in artifact

        # Runs fell due meanwhile, and none of them started.
        assert [each for each in prefect.runs("Cancelled") if "concurrency" in each["state"]["message"].lower()]
        later = wait_for(lambda: prefect.runs("Completed"))[0]
        assert later["start_time"] >= ended["end_time"]
        assert "| Already done | 2 |" in prefect.artifacts(later)[0]
        schedule.process.terminate()
        finish(schedule)
    assert [each["paused"] for each in prefect.post("deployments/filter")] == [True]


def test_a_wrong_password_is_named(prefect, tmp_path):
    environment = prefect.environment | {"PREFECT_API_AUTH_STRING": "tcpn:stale"}
    status, output = finish(tcpn(tmp_path / "log", environment, "schedule", "in", "--out", "out", "--every", 60))
    assert status == 2 and "answers 401" in output and "stale" not in output


def test_a_direct_call_returns_the_summary_and_redoes_what_waits_from_another_model(prefect, tmp_path):
    add_receipts(tmp_path / "in", 1)
    model = load_model()
    save_model(
        Model.build(model.manifest.model_copy(update={"date_order": DateOrder.YMD}), model.files), f"{tmp_path}/m"
    )
    assert pipeline.extract(tmp_path / "in", tmp_path / "out", model=tmp_path / "m", require="iban").needs_review == 1
    (tmp_path / "in/new.pdf").write_bytes(invoice(77))
    script = "from flows.extraction import extraction as e; s = e({'source': 'in', 'out': 'out'})"
    script += "; print('done', s.done, 'redone', s.redone)"
    status, output = finish(Service(tmp_path / "log", [sys.executable, "-c", script], prefect.environment))
    assert status == 0 and "done 1 redone 1\n" in output, output
