"""Retraining with two workers and a registry on S3, killed outright."""

import json
import re
import sys

import pytest

import pipeline
from pipeline.stack.service import Service, clean_environment
from pipeline.storage.models import load_model
from pipeline.storage.store import open_store
from tests.support.cluster import family, finish, living, wait_for
from tests.support.s3 import ENVIRONMENT, s3  # noqa: F401
from tests.support.slips import STEPS, add_slips, write_ledger

pytestmark = pytest.mark.servers

RETRAIN = """
import sys
from pipeline.training import job
from pipeline.training.retraining import retrain

registry, steps, job.CHECKPOINT_SECONDS = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
print(retrain("out", registry, labels=["ledger.jsonl"], steps=steps, workers=2, progress=print).outcome)
"""


def saved_step(store):
    """That of the latest checkpoint on Ray Train's list."""
    lists = [json.loads(store.read(file.key)) for file in store.list("training/") if file.key.endswith(".json")]
    return lists[0]["latest_checkpoint_result"]["metrics"]["step"] if lists else 0


def test_a_killed_retraining_goes_on_from_its_checkpoint(tmp_path, s3):  # noqa: F811
    def retrain(log, checkpoint_seconds):
        command = [sys.executable, "-c", RETRAIN, s3, STEPS, checkpoint_seconds]
        return Service(tmp_path / log, command, clean_environment() | ENVIRONMENT)

    write_ledger(tmp_path / "ledger.jsonl", add_slips(tmp_path / "in"))
    pipeline.extract(tmp_path / "in", tmp_path / "out")
    registry = open_store(s3)

    with retrain("killed.log", 0) as killed:
        wait_for(lambda: killed.check() or saved_step(registry) >= 5)
        processes = family(killed)
        killed.process.kill()
        wait_for(lambda: not living(processes))
    saved = saved_step(registry)
    assert 5 <= saved < STEPS - 1
    assert load_model(s3).version == load_model().version

    status, output = finish(retrain("resumed.log", 30))
    assert (status, output.split()[-1]) == (0, "promoted"), output
    assert int(re.findall(r"Training ([1-9]\d*) ", output)[0]) == saved + 1
    assert "parcel_no" in [field.path for field in load_model(s3).fields]
    assert not list(registry.list("training/"))
