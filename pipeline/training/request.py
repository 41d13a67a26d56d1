"""Retraining as a job. Whoever submits it needs no torch."""

from typing import Literal

from pydantic import BaseModel, PositiveInt

from pipeline.cluster.requests import Answer, Job, Location
from pipeline.core.fields import DateOrder
from pipeline.training.gate import Verdict


class RetrainSummary(BaseModel):
    """What a log may say of a `Retraining`."""

    outcome: Literal["promoted", "refused", "skipped"]
    message: str
    current: str
    labels: int
    new_labels: int
    verdict: Verdict | None
    unused: int
    """A count, since the sentences quote labels."""


class RetrainRequest(Job[RetrainSummary]):
    """The options of `tcpn retrain`."""

    driver = "pipeline.training.driver"

    dest: Location
    registry: Location
    labels: list[Location] | None = None
    fields: Location | None = None
    rename: dict[str, str] | None = None
    match_on: list[str] | None = None
    date_order: DateOrder | None = None
    min_new: PositiveInt | None = None
    steps: PositiveInt | None = None
    workers: PositiveInt = 1

    def answer(self, log: list[str], ending: str) -> Answer[RetrainSummary]:
        return Answer[RetrainSummary].find(log, ending)
