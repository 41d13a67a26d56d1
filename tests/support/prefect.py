"""Reads and drives a Prefect server through its HTTP API, so that no test imports Prefect's settings."""

import httpx

from tests.support.cluster import PATIENCE


class Prefect:
    def __init__(self, environment):
        self.environment = environment

    def post(self, path, **body):
        login = tuple(self.environment["PREFECT_API_AUTH_STRING"].split(":"))
        url = f"{self.environment['PREFECT_API_URL']}/{path}"
        return httpx.post(url, json=body, auth=login, timeout=PATIENCE, trust_env=False).raise_for_status().json()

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

    def cancel(self, run):
        self.post(f"flow_runs/{run['id']}/set_state", state={"type": "CANCELLING"})
