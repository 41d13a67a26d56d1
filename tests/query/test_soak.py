import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.s3 import s3  # noqa: F401


def soak(*options):
    command = [sys.executable, "-m", "benchmarks.soak", *options]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.mark.servers
def test_after_a_short_soak_on_s3_the_view_equals_the_model(s3):  # noqa: F811
    report = soak("--steps", "30", "--kills", "0.5", "--dest", s3)
    assert all(kind in report for kind in ("redo", "split", "forget", "comparison")) and " 0 kill" not in report
