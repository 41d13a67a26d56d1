import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime

import pytest

from flows.deployment import make_schedule, serve_deployments
from flows.extraction import run_name
from flows.report import retraining_markdown, summary_markdown
from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.summary import Summary
from pipeline.cli.schedule import schedule
from pipeline.core.errors import TcpnError
from pipeline.models.folder import BUNDLED
from pipeline.storage.results import Failure
from pipeline.training.gate import FieldChange, Verdict
from pipeline.training.request import RetrainSummary


def test_telemetry_is_off_before_prefect_is_imported():
    script = "import flows, os; print(os.environ['DO_NOT_TRACK'], os.environ['PREFECT_SERVER_ANALYTICS_ENABLED'])"
    assert subprocess.check_output([sys.executable, "-c", script], env={}, text=True) == "1 false\n"


def test_schedules():
    daily = make_schedule("0 6 * * *", None, "Europe/Berlin")
    assert (daily.cron, daily.timezone) == ("0 6 * * *", "Europe/Berlin")
    assert make_schedule(None, 90, "UTC").interval.total_seconds() == 90


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, None, "UTC"), "either"),
        (("0 6 * * *", 60, "UTC"), "either"),
        (("at six", None, "UTC"), "not a cron"),
        (("0 6 * * *", None, "Berlin"), "not a time zone"),
    ],
)
def test_bad_schedules_are_refused(arguments, message):
    with pytest.raises(TcpnError, match=message):
        make_schedule(*arguments)


def test_a_schedule_is_refused_without_a_server():
    with pytest.raises(TcpnError, match="PREFECT_API_URL"):
        serve_deployments(log=print)


def test_each_source_and_dest_has_its_own_deployment():
    def name(source, out):
        return run_name(ExtractionSettings(source=f"s3://b/{source}", out=f"s3://b/{out}"))

    assert name("in", "Q1 Results").startswith("q1-results-")
    assert name("in", "out") == name("in/", "out/")
    assert len({name("in", "out"), name("other", "out"), name("in", "a/out"), name("in", "結果")}) == 4


def test_a_file_name_stays_text_in_the_summary():
    failure = Failure("s", "a\n\n![x](y) | b.pdf", "1", "corrupt", "Torn.", datetime.now(UTC))
    summary = Summary("/out", done=10, seconds=4, failure_reasons=Counter(corrupt=1), first_failures=[failure])
    markdown = summary_markdown(summary)
    assert "\n\n    a ![x](y) | b.pdf: Torn.\n" in markdown
    assert "| Failed | 1 |" in markdown and "2.50 documents a second" in markdown


def test_the_gate_is_reported_per_field():
    fell = FieldChange(current=0.9, candidate=0.25, better=0, worse=6)
    new = FieldChange(current=None, candidate=1, better=9, worse=0)
    fields = {"total": fell, "a`|![x](y)": new}
    verdict = Verdict(current="old", candidate="new", documents=9, overall=fell, fields=fields, objections=["worse"])
    summary = RetrainSummary(
        outcome="refused", message="Refused.", current="old", labels=90, new_labels=12, verdict=verdict, unused=3
    )
    markdown = retraining_markdown(summary)
    assert "| `total` | 90.0 | 25.0 | 0 | 6 | fell |\n| `a    x  y ` | - | 100.0 | 9 | 0 |  |" in markdown
    assert "| Labels not used | 3 |" in markdown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"retrain_cron": "0 2 * * *"}, "needs --model REGISTRY"),
        ({"retrain_cron": "0 2 * * *", "model": BUNDLED}, "needs --model REGISTRY"),
        ({"labels": ["ledger.csv"]}, "add --retrain-cron"),
    ],
)
def test_retraining_that_could_never_run_is_refused_at_once(options, message):
    with pytest.raises(TcpnError, match=message):
        schedule(source="in", out="out", every=60, **options)
