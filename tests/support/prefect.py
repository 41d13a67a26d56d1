"""Reads and drives a Prefect server through its HTTP API, so that no test imports Prefect's settings."""

import secrets
from contextlib import contextmanager

import httpx

from pipeline.stack.prefect_server import prefect_server, prefect_settings
from pipeline.stack.service import clean_environment, free_ports, is_listening
from tests.support.cluster import PATIENCE, wait_for


@contextmanager
def running_prefect(folder):
    (port,) = free_ports(1)
    environment = clean_environment() | prefect_settings(folder, port, secrets.token_hex(20))
    with prefect_server(folder, port, environment) as server:
        server.wait_until(lambda: is_listening(port))
        yield Prefect(environment | {"PREFECT_RUNNER_POLL_FREQUENCY": "2"})


class Prefect:
    def __init__(self, environment):
        self.environment = environment

    def post(self, path, **body):
        login = tuple(self.environment["PREFECT_API_AUTH_STRING"].split(":"))
        url = f"{self.environment['PREFECT_API_URL']}/{path}"

        def answer():
            """The server says 503 while another writer has its SQLite file, and Prefect's own client tries again."""
            response = httpx.post(url, json=body, auth=login, timeout=PATIENCE, trust_env=False)
            return response.status_code != httpx.codes.SERVICE_UNAVAILABLE and response

        return wait_for(answer).raise_for_status().json()

    def runs(self, *states):
        """Flow runs whose state has one of these names, oldest first."""
        wanted = {"state": {"name": {"any_": states}}}
        return self.post("flow_runs/filter", flow_runs=wanted, sort="EXPECTED_START_TIME_ASC")

    def log(self, run):
        lines = self.post("logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}})
        return "\n".join(line["message"] for line in lines)

    def artifacts(self, run):
        return [
            each["data"] for each in self.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run["id"]]}})
        ]

    def deployment(self, flow):
        found = self.post("deployments/filter", flows={"name": {"any_": [flow]}})
        return found[0] if found else None

    def start(self, deployment):
        return self.post(f"deployments/{deployment['id']}/create_flow_run")

    def ended(self, run):
        """The run as it ended, or None until it has."""
        (now,) = self.post("flow_runs/filter", flow_runs={"id": {"any_": [run["id"]]}})
        return now if now["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") else None

    def cancel(self, run):
        self.post(f"flow_runs/{run['id']}/set_state", state={"type": "CANCELLING"})
