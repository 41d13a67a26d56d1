"""Puts a flow on a schedule, and carries out its runs."""

import tempfile
from collections.abc import Callable
from contextlib import chdir
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import httpx
from prefect import Flow, get_client, serve
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.schedules import Cron, Interval, Schedule
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from pipeline.core.errors import TcpnError

_ONE_AT_A_TIME = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)


def make_schedule(cron: str | None, seconds: int | None, timezone: str) -> Schedule:
    try:
        ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise TcpnError(f"{timezone} is not a time zone: write one such as Europe/Berlin.") from None
    if seconds is not None and cron is None:
        return Interval(timedelta(seconds=seconds), timezone=timezone)
    if cron is None or seconds is not None:
        raise TcpnError("Give either --cron or --every.")
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise TcpnError(f"'{cron}' is not a cron expression: write one such as '0 6 * * *'.") from None


def deployment(flow: Flow[..., Any], name: str, schedule: Schedule, **parameters: Any) -> RunnerDeployment:
    """A run that falls due during another is cancelled. The next one does its work, so no backlog builds up."""
    return RunnerDeployment.from_flow(
        flow,
        name=name,
        schedules=[schedule],
        parameters=parameters,
        concurrency_limit=_ONE_AT_A_TIME,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def serve_deployments(*deployments: RunnerDeployment, log: Callable[[str], None]) -> None:
    """Creates or updates the deployments and runs them until stopped, which pauses their schedules."""
    url = _server()
    for each in deployments:
        log(f"Serving {each.full_name} on {url}.")
    # Prefect imports a flow from the working folder first, where `flows` and `pipeline` are common names.
    with tempfile.TemporaryDirectory() as empty, chdir(empty):
        serve(*deployments, print_starting_message=False)


def _server() -> str:
    url = get_current_settings().api.url
    if not url:  # Prefect would start a temporary server, on which no schedule fires.
        raise TcpnError("Schedules need a Prefect server: set PREFECT_API_URL, or run `tcpn stack`.")
    try:
        with get_client(sync_client=True) as client:
            client.read_deployments(limit=1)
    except httpx.HTTPStatusError as error:
        advice = "check PREFECT_API_URL, and PREFECT_API_AUTH_STRING or PREFECT_API_KEY"
        raise TcpnError(f"The Prefect server at {url} answers {error.response.status_code}: {advice}.") from None
    except (httpx.HTTPError, RuntimeError):
        raise TcpnError(f"No Prefect server answers at {url}.") from None
    return url
