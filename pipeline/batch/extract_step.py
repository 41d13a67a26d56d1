"""From a listed file to its row."""

from datetime import UTC, datetime

from pipeline.batch.sources import printable
from pipeline.batch.text_step import Gone, Read, TextStep
from pipeline.core.errors import DocumentError, TcpnError
from pipeline.core.fields import DateOrder
from pipeline.core.text import DocumentText, LinePlaces
from pipeline.extraction.extractor import Extractor
from pipeline.files.base import FileInfo, Store
from pipeline.models.folder import Model
from pipeline.ocr.settings import DEFAULT_OCR, OcrSettings
from pipeline.storage.results import Failure, Result, page_hashes
from pipeline.storage.texts import Texts, TextStore


class ExtractStep:
    def __init__(
        self,
        source: Store,
        dest: Store,
        model: Model,
        known: Texts | None,
        date_order: DateOrder | None,
        triton: str | None = None,
        ocr: OcrSettings = DEFAULT_OCR,
    ) -> None:
        self._source = source
        self._text_step = TextStep(source, known, TextStore(dest), ocr, model.manifest.needs_images, self._value_lines)
        self._triton = None
        if triton is not None:
            from pipeline.serving.triton.client import TritonBackend

            self._triton = TritonBackend(triton, model)
        self._extractor = Extractor(model, self._triton)
        self._model_version = model.version
        self._date_order = date_order

    def __call__(self, entry: FileInfo) -> Result | Failure | Gone:
        read = self._text_step(entry)
        if not isinstance(read, Read):
            return read
        text = read.text.decode()
        try:
            extraction = self._extractor.extract(text, self._date_order)
        except DocumentError as error:
            return self._text_step.failure(read.entry, error.reason, error.message)
        except TcpnError:
            raise
        except Exception as error:  # One document that the model cannot handle must not stop every later run.
            return self._text_step.failure(read.entry, "model_error", f"{type(error).__name__}: {error}")
        return Result(
            source=printable(self._source.locate(entry.key)),
            document=printable(entry.key),
            source_version=read.entry.version,
            sha256=read.sha256,
            first_page=1,
            last_page=len(text.pages),
            model=self._model_version,
            extracted_at=datetime.now(UTC),
            extraction=extraction,
            page_hashes=page_hashes(text),
        )

    def _value_lines(self, text: DocumentText) -> LinePlaces:
        try:
            return self._extractor.value_lines(text)
        except TcpnError:
            raise
        except Exception:  # The text is stored all the same, and extraction then meets the fault and reports it.
            return {}

    def close(self) -> None:
        self._text_step.close()
        if self._triton:
            self._triton.close()
