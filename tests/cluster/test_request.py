from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.summary import Summary
from pipeline.cluster.jobs import run_here
from pipeline.cluster.jobs_client import jobs_url
from pipeline.cluster.requests import Answer
from pipeline.core.errors import EmptySourceError, TcpnError
from pipeline.storage.results import Failure
from tests.support.cluster import add_receipts


@given(st.text())
def test_a_summary_survives_the_log(name):
    failure = Failure(name, name, "1", "corrupt", name, datetime.now(UTC))
    summary = Summary("/out", done=1, failure_reasons=Counter(corrupt=1), first_failures=[failure])
    line = Answer(summary=summary).line()
    found = Answer[Summary].find(f"before\n{line}\nafter".split("\n"), "").result()
    assert found == summary and found.failed == 1


def test_a_job_prints_no_value(tmp_path):
    add_receipts(tmp_path / "in", 1)
    summary = run_here(ExtractionSettings(source=str(tmp_path / "in"), out=str(tmp_path / "out")), print)
    assert (summary.done, summary.first_results) == (1, [])


def test_a_job_without_an_answer_is_an_error():
    with pytest.raises(TcpnError, match="It crashed"):
        Answer[Summary].find(["Traceback"], "It crashed.").result()


def test_paths_do_not_depend_on_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    request = ExtractionSettings(source="in", out="s3://bucket/ap@example.com/10:30", model="m")
    assert (request.source, request.model) == (f"{tmp_path}/in", f"{tmp_path}/m")
    assert request.out == "s3://bucket/ap@example.com/10:30"


@pytest.mark.parametrize("login", ["key:hidden", "key:hid/den", "hidden"])
def test_credentials_in_an_address_are_refused_and_not_repeated(login):
    for call in (
        lambda: ExtractionSettings(source=f"s3://{login}@bucket/in", out="out"),
        lambda: jobs_url(f"{login}@head:8265"),
    ):
        with pytest.raises(TcpnError, match="no credentials") as refusal:
            call()
        assert "hid" not in str(refusal.value)


def test_only_a_dashboard_takes_jobs():
    assert jobs_url("head:8265") == "http://head:8265"
    for address in ("auto", "ray://head:10001"):
        with pytest.raises(TcpnError, match="dashboard"):
            jobs_url(address)


def test_an_empty_source_is_told_apart(tmp_path):
    with pytest.raises(EmptySourceError):
        run_here(ExtractionSettings(source=str(tmp_path), out=str(tmp_path / "out")), print)
