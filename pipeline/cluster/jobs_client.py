"""Ray's Jobs client, with deadlines and one-sentence errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

from pipeline.cluster.environment import environment
from pipeline.cluster.requests import refuse_credentials
from pipeline.core.errors import TcpnError, first_line

_REQUEST_SECONDS = 60


class UnreachableError(TcpnError):
    """The cluster gave no proper reply, which may pass."""


class _Client(JobSubmissionClient):
    def _do_request(self, method: str, endpoint: str, **options: Any) -> Any:
        """Ray sets no timeout, so a head that vanishes would hang its client for ever."""
        return super()._do_request(method, endpoint, timeout=_REQUEST_SECONDS, **options)


class Cluster:
    """The token comes from RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray/auth_token, and travels only as a header."""

    def __init__(self, address: str) -> None:
        self._url = jobs_url(address)
        # Ray prefers its variables to the address that it is given.
        with self._explained(), environment({"RAY_API_SERVER_ADDRESS": self._url}):
            self._client = _Client(self._url)

    def jobs(self) -> list[str]:
        with self._explained():
            return [job.submission_id for job in self._client.list_jobs() if job.submission_id]

    def start(self, job: str, entrypoint: str, stop_seconds: int) -> None:
        """Once it is told to stop, the job has `stop_seconds` to commit its work."""
        runtime = {"env_vars": {"RAY_JOB_STOP_WAIT_TIME_S": str(stop_seconds)}}
        try:
            with self._explained():
                self._client.submit_job(entrypoint=entrypoint, submission_id=job, runtime_env=runtime)
        except UnreachableError:
            if job not in self.jobs():  # Only the reply was lost, or another caller was quicker.
                raise

    def ending(self, job: str) -> str | None:
        """A sentence on how the job ended, or None until it has."""
        with self._explained():
            info = self._client.get_job_info(job)
        if not info.status.is_terminal():
            return None
        if info.status == JobStatus.STOPPED:
            return f"Job {job} was stopped; the next run goes on from what it stored."
        cause = (info.message or "").strip().rpartition("\n")[2].rstrip(".")
        return f"Job {job} ended without a summary: {cause}."

    def log(self, job: str) -> list[str]:
        """The lines that are whole so far."""
        with self._explained():
            return self._client.get_job_logs(job).split("\n")[:-1]

    def stop(self, job: str) -> None:
        with self._explained():
            self._client.stop_job(job)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError:
            raise TcpnError(f"The Ray cluster at {self._url} needs its own token: set RAY_AUTH_TOKEN.") from None
        except ConnectionError as error:
            raise UnreachableError(f"No Ray dashboard answers at {self._url}.") from error
        except (OSError, RuntimeError, ValueError) as error:
            raise UnreachableError(f"The Ray dashboard at {self._url} failed: {first_line(error)}") from error


def jobs_url(address: str) -> str:
    url = address if "://" in address else f"http://{address}"
    refuse_credentials(url)
    if not url.startswith(("http://", "https://")) or address in ("", "auto"):
        raise TcpnError("Jobs go to the address of the Ray dashboard, such as http://127.0.0.1:8265.")
    return url
