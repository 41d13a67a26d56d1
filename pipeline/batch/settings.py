"""Extraction's options. The commands, the Python call, cluster jobs and flows all take them from here."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from pipeline.batch.summary import Summary
from pipeline.cluster.requests import Answer, Job, Location
from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder
from pipeline.ocr.settings import Ocr, OcrSettings
from pipeline.storage.results import Options
from pipeline.values.parsing import text_key


def date_order_of(order: str | None) -> DateOrder | None:
    try:
        return None if order is None else DateOrder(order.upper())
    except ValueError:
        raise TcpnError(f"The date order is one of {', '.join(DateOrder)}, not {order}.") from None


def ocr_of(mode: str) -> Ocr:
    if mode not in list(Ocr):
        raise TcpnError(f"OCR is {' or '.join(Ocr)}, not {mode}.")
    return Ocr(mode)


def company_of(names: str | Iterable[str] | None) -> list[str] | None:
    """A name may hold a comma, so one string is one name. A blank one stands for none."""
    if names is None:
        return None
    return [name.strip() for name in ([names] if isinstance(names, str) else names) if text_key(name)]


def required_of(fields: str | Iterable[str] | None) -> list[str] | None:
    """Each string may name several, with commas between them."""
    if fields is None:
        return None
    names = ",".join([fields] if isinstance(fields, str) else fields).replace(",", " ").split()
    if not names:
        raise TcpnError("--require needs the name of a field, as in --require date,total.")
    return names


def _gpu_share(share: float) -> float:
    if not (share == 0 or 0.01 <= share <= 1):
        raise TcpnError(f"An actor's share of a GPU is from 0.01 to 1, not {share}.")
    return share


def _triton_address(address: str) -> str:
    from pipeline.serving.triton.access import host_and_port

    host_and_port(address)  # Refuses one that holds a key, before it is kept in a job list or a flow's parameters.
    return address


class ExtractionSettings(Job[Summary]):
    """Each field's title and description are its option's help."""

    driver = "pipeline.batch.driver"

    source: Location = Field(title="SOURCE", description="A folder, an s3:// prefix, or one file.")
    out: Location = Field(title="DEST", description="The folder or s3:// prefix for the results.")
    model: Location | None = Field(
        default=None, title="MODEL", description="A model's folder, in place of the bundled model."
    )
    text: Location | None = Field(
        default=None,
        title="TEXT",
        description="Known text, to skip OCR: an earlier DEST or a text.jsonl.",
    )
    date_order: Annotated[DateOrder | None, BeforeValidator(date_order_of)] = Field(
        default=None, description="How to read dates that a document leaves open."
    )
    company: Annotated[list[str] | None, BeforeValidator(company_of)] = Field(
        default=None,
        title="NAME",
        description="Your own name, tax number or IBAN, which is never the vendor's. Repeat it for several.",
    )
    vendors: Location | None = Field(
        default=None, title="FILE", description="Your vendor list, as .csv or .xlsx. DEST remembers it, and --company."
    )
    require: Annotated[list[str] | None, BeforeValidator(required_of)] = Field(
        default=None, title="FIELD,...", description="The fields that must be right for a row to be cleared."
    )
    retry_failed: bool = Field(default=False, description="Try failed documents again.")
    redo: bool = Field(
        default=False, description="Read finished documents again where the model or the reader has changed."
    )
    redo_waiting: bool = Field(
        default=False, description="Read again only the documents of another model that wait for review."
    )
    publish: Location | None = Field(
        default=None, title="LOCATION", description="A folder or s3:// prefix for the current view as flat Parquet."
    )
    triton: Annotated[str, AfterValidator(_triton_address)] | None = Field(
        default=None, title="HOST:PORT", description="Run the model on a Triton server; grpcs://HOST:PORT for TLS."
    )
    ocr: Annotated[Ocr, BeforeValidator(ocr_of)] = Field(
        default=Ocr.FAST, description="Accurate reads every line with the large recogniser, and is slower."
    )
    gpu_share: Annotated[float, AfterValidator(_gpu_share)] = Field(
        default=0, title="SHARE", description="The share of a GPU that each OCR actor takes."
    )

    @property
    def ocr_settings(self) -> OcrSettings:
        return OcrSettings(self.ocr, self.gpu_share)

    @property
    def options(self) -> Options:
        return Options(self.date_order, self.require)

    def answer(self, log: list[str], ending: str) -> Answer[Summary]:
        return Answer[Summary].find(log, ending)
