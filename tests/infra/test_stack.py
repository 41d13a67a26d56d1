"""`tcpn stack`, used as its page describes."""

import json
import os
import shlex
import signal
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from pipeline.core.errors import TcpnError
from pipeline.serving.triton import access
from pipeline.stack.service import HOST, clean_environment
from pipeline.stack.stack import BUCKET, RESULTS, _own_folder
from pipeline.storage.lease import Lease
from pipeline.storage.store import open_store
from tests.support.cluster import add_receipts, documents, family, finish, hosts, living, ray_jobs, tcpn, wait_for
from tests.support.ports import is_open, listening
from tests.support.prefect import Prefect

TOOLS = Path(__file__).parents[2] / ".tools"


def test_a_folder_keeps_its_own_secrets_and_holds_one_stack(tmp_path):
    with _own_folder(tmp_path / "a") as first, _own_folder(tmp_path / "b") as other:
        assert first.ray_token != other.ray_token
        with pytest.raises(TcpnError, match="already running"), _own_folder(tmp_path / "a"):
            pass
    with _own_folder(tmp_path / "a") as again:
        assert again == first
    assert (tmp_path / "a").stat().st_mode & 0o077 == 0
    with pytest.raises(TcpnError, match="holds other files"), _own_folder(tmp_path):
        pass


@pytest.mark.servers
def test_the_stack_extracts_on_its_schedule_and_stops_cleanly(tmp_path, monkeypatch):
    folder = tmp_path / "my stack"
    folder.mkdir()
    (folder / "triton").symlink_to(TOOLS / "triton")
    released = {name: name * 3 for name in ("s3_key", "s3_secret", "ray_token", "prefect_password")}
    (folder / "secrets.json").write_text(json.dumps({"format_version": 1} | released))
    environment = clean_environment()
    environment["PATH"] += f"{os.pathsep}{TOOLS / 'seaweedfs/bin'}"
    assert finish(tcpn(tmp_path / "log", environment, "models", "add", "models"))[0] == 0
    retraining = ("--model", "models", "--retrain-cron", "0 0 29 2 *", "--labels", "ledger.csv")
    with tcpn(tmp_path / "log", environment, "stack", folder, "--every", 5, *retraining) as stack:
        stack.wait_for_line("Ready.")
        assert "agrees with model" in stack.log.read_text()
        exports = (folder / "env").read_text().splitlines()[1:]
        settings = dict(shlex.split(line)[1].split("=", 1) for line in exports)
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        prefect = Prefect(settings)

        s3, api, ray = (settings[name] for name in ("AWS_ENDPOINT_URL", "PREFECT_API_URL", "RAY_API_SERVER_ADDRESS"))
        for url in (f"{s3}/{BUCKET}", f"{api}/admin/version", f"{ray}/api/jobs/"):
            assert httpx.get(url, timeout=60, trust_env=False).status_code in (401, 403)

        wait_for(lambda: stack.check() or prefect.runs("NoDocuments"))
        request = prefect.deployment("tcpn-retrain")["parameters"]["request"]
        assert (request["registry"], request["labels"]) == (f"{tmp_path}/models", [f"{tmp_path}/ledger.csv"])
        with Lease(open_store(RESULTS)):  # Keeps a job waiting, so that its run can be cancelled.
            names = add_receipts(f"s3://{BUCKET}/inbox", 3)
            (run,) = wait_for(lambda: [run for run in prefect.runs("Running") if "Waiting for" in prefect.log(run)])
            certificate = Path(settings[access.CA]).read_bytes()
            ports = listening(family(stack))
            assert {"weed", "tritonserver", "raylet"} <= {process.name() for process in ports.values()}
            assert [(port, owner) for port, owner in ports.items() if is_open(port, certificate)] == []
            prefect.cancel(run)
            wait_for(lambda: run["id"] in [each["id"] for each in prefect.runs("Cancelled")])
            (job,) = [job for job in ray_jobs(settings) if run["id"] in job["submission_id"]]
            assert job["status"] == "STOPPED" and '"triton":"grpcs://127.0.0.1:' in job["entrypoint"]

        done = wait_for(lambda: prefect.runs("Completed"))[0]
        assert documents(RESULTS) == names
        assert "| Extracted | 3 |" in prefect.artifacts(done)[0]

        seen = [path.read_text(errors="replace") for path in (stack.log, *(folder / "logs").iterdir())]
        seen += [str(done), prefect.log(done), str(prefect.post("deployments/filter"))]
        for process in family(stack):
            with suppress(psutil.NoSuchProcess):
                seen.append(" ".join(process.cmdline()))
        assert not any(certificate.decode().splitlines()[-3] in text for text in seen)
        for name in ("AWS_SECRET_ACCESS_KEY", "RAY_AUTH_TOKEN", "PREFECT_API_AUTH_STRING"):
            assert not any(settings[name].removeprefix("tcpn:") in text for text in seen)

        processes = family(stack)
        assert hosts(processes) == {HOST}
        stack.process.terminate()
        assert finish(stack)[0] == 128 + signal.SIGTERM
    wait_for(lambda: not living(processes))
