"""What a job is asked to do, and how its answer comes back through its log."""

import os
from pathlib import Path
from typing import Annotated, ClassVar, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from pipeline.core.errors import EmptySourceError, TcpnError
from pipeline.storage.store import is_s3

S = TypeVar("S")
"""A job's summary. It holds no document's values, since more people read logs than results."""

ANSWER = "tcpn-answer-1 "
"""Starts the one line of a job's log that is meant for programs. The number is its format's version."""


def _valid_anywhere(location: str) -> str:
    """A job does not run in the caller's working folder."""
    refuse_credentials(location)
    return location if is_s3(location) else str(Path(location).expanduser().absolute())


def _as_text(location: object) -> object:
    return os.fspath(location) if isinstance(location, os.PathLike) else location


Location = Annotated[str, BeforeValidator(_as_text), AfterValidator(_valid_anywhere)]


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


def refuse_credentials(address: str) -> None:
    """Addresses are kept in job lists, logs and flow parameters. The message does not repeat this one."""
    authority, _, path = address.partition("://")[2].partition("/")
    # A secret key may hold a slash, which puts the @ in what looks like the path. No bucket's name has a colon.
    if "@" in authority or (":" in authority and "@" in path):
        raise TcpnError("An address must hold no credentials: use the AWS_* variables and RAY_AUTH_TOKEN.")
