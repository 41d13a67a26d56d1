"""What a job is asked to do, and how its answer comes back through its log."""

from pathlib import Path
from typing import Annotated, ClassVar, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from pipeline.batch.summary import Summary
from pipeline.core.errors import EmptySourceError, TcpnError
from pipeline.core.fields import DateOrder
from pipeline.ocr.settings import Ocr
from pipeline.storage.store import open_store

S = TypeVar("S")
"""A job's summary. It holds no document's values, since more people read logs than results."""

ANSWER = "tcpn-answer-1 "
"""Starts the one line of a job's log that is meant for programs. The number is its format's version."""


def _valid_anywhere(location: str) -> str:
    """A job does not run in the caller's working folder."""
    refuse_credentials(location)
    open_store(location)  # Refuses an empty location and an unknown scheme.
    return location if location.startswith("s3://") else str(Path(location).expanduser().absolute())


def _triton_address(address: str) -> str:
    from pipeline.serving.triton.access import host_and_port

    host_and_port(address)  # Refuses one that holds a key, before it is kept in a job list or a flow's parameters.
    return address


Location = Annotated[str, AfterValidator(_valid_anywhere)]


class Answer(BaseModel, Generic[S]):
    """A summary, or the reason why there is none."""

    summary: S | None = None
    error: str = ""
    source_is_empty: bool = False

    @classmethod
    def find(cls, log: list[str], ending: str) -> Self:
        """The answer among a log's lines. `ending` says how the job ended, in case it gave none."""
        for line in reversed(log):
            if line.startswith(ANSWER):
                try:
                    return cls.model_validate_json(line.removeprefix(ANSWER))
                except ValidationError:
                    return cls(error="The job's summary cannot be read: install the same tcpn here and on the cluster.")
        return cls(error=ending)

    def line(self) -> str:
        return ANSWER + self.model_dump_json()

    def result(self) -> S:
        if self.summary is None:
            raise (EmptySourceError if self.source_is_empty else TcpnError)(self.error)
        return self.summary


class Job(BaseModel, Generic[S]):
    """A command's options, to be carried out in another process."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    driver: ClassVar[str]
    """The module to run, with these options as JSON and perhaps Ray's address."""

    def answer(self, log: list[str], ending: str) -> Answer[S]:
        raise NotImplementedError


class Request(Job[Summary]):
    """The options of `tcpn extract`."""

    driver = "pipeline.batch.driver"

    source: Location
    out: Location
    model: Location | None = None
    text: Location | None = None
    date_order: DateOrder | None = None
    retry_failed: bool = False
    triton: Annotated[str, AfterValidator(_triton_address)] | None = None
    ocr: Ocr = Ocr.FAST
    gpu_share: float = 0

    def answer(self, log: list[str], ending: str) -> Answer[Summary]:
        return Answer[Summary].find(log, ending)


def refuse_credentials(address: str) -> None:
    """Addresses are kept in job lists, logs and flow parameters. The message does not repeat this one."""
    authority, _, path = address.partition("://")[2].partition("/")
    # A secret key may hold a slash, which puts the @ in what looks like the path. No bucket's name has a colon.
    if "@" in authority or (":" in authority and "@" in path):
        raise TcpnError("An address must hold no credentials: use the AWS_* variables and RAY_AUTH_TOKEN.")
