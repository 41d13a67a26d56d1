"""Prefect flows and their deployments. A flow only schedules and reports."""

import os

TELEMETRY_OFF = {"PREFECT_SERVER_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1"}

# Prefect reads both switches when it is imported.
os.environ.update(TELEMETRY_OFF | os.environ)
