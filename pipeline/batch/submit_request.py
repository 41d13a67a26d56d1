"""What a job is asked to do, and how its answer comes back through its log."""

from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from pipeline.batch.sources import EmptySourceError
from pipeline.batch.summary import Summary
from pipeline.errors import TcpnError
from pipeline.fields.schema import DateOrder
from pipeline.storage.store import open_store

ANSWER = "tcpn-answer-1 "
"""Starts the one line of a job's log that is meant for programs. The number is its format's version."""


class Request(BaseModel):
    """The options of `tcpn extract`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    source: str
    out: str
    model: str | None = None
    text: str | None = None
    date_order: DateOrder | None = None
    retry_failed: bool = False
    triton: str | None = None

    @field_validator("source", "out", "model", "text")
    @classmethod
    def _valid_anywhere(cls, location: str | None) -> str | None:
        """A job does not run in the caller's working folder."""
        if location is None:
            return None
        refuse_credentials(location)
        open_store(location)  # Refuses an empty location and an unknown scheme.
        return location if location.startswith("s3://") else str(Path(location).expanduser().absolute())


class Answer(BaseModel):
    """A summary, or the reason why there is none."""

    summary: Summary | None = None
    error: str = ""
    source_is_empty: bool = False

    def line(self) -> str:
        """Leaves out the extracted values, since more people read logs than results."""
        summary = self.summary and replace(self.summary, first_results=[])
        return ANSWER + self.model_copy(update={"summary": summary}).model_dump_json()

    def result(self) -> Summary:
        if self.summary is None:
            raise (EmptySourceError if self.source_is_empty else TcpnError)(self.error)
        return self.summary


def find_answer(log: list[str], ending: str) -> Answer:
    """The answer among a log's lines. `ending` says how the job ended, in case it gave none."""
    for line in reversed(log):
        if line.startswith(ANSWER):
            try:
                return Answer.model_validate_json(line.removeprefix(ANSWER))
            except ValidationError:
                return Answer(error="The job's summary cannot be read: install the same tcpn here and on the cluster.")
    return Answer(error=ending)


def refuse_credentials(address: str) -> None:
    """Addresses are kept in job lists, logs and flow parameters. The message does not repeat this one."""
    authority, _, path = address.partition("://")[2].partition("/")
    # A secret key may hold a slash, which puts the @ in what looks like the path. No bucket's name has a colon.
    if "@" in authority or (":" in authority and "@" in path):
        raise TcpnError("An address must hold no credentials: use the AWS_* variables and RAY_AUTH_TOKEN.")
