"""A Prefect server with a password, whose state is one folder."""

from collections.abc import Mapping
from pathlib import Path

from flows import TELEMETRY_OFF
from pipeline.stack.service import HOST, Service, python


def prefect_settings(folder: Path, port: int, password: str) -> dict[str, str]:
    """What a client needs."""
    return TELEMETRY_OFF | {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_API_AUTH_STRING": f"tcpn:{password}",
    }


def prefect_server(logs: Path, port: int, environment: Mapping[str, str]) -> Service:
    """`environment` holds the `prefect_settings`. It is ready once it listens."""
    own = {
        "PREFECT_SERVER_API_AUTH_STRING": environment["PREFECT_API_AUTH_STRING"],
        "PREFECT_UI_STATIC_DIRECTORY": f"{environment['PREFECT_HOME']}/ui",  # The default lies in site-packages.
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "10",
    }
    command = python("prefect", "server", "start", "--host", HOST, "--port", port)
    return Service(logs / "prefect.log", command, {**environment, **own})
