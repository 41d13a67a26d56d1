"""A document's text to its values."""

from pipeline.fields.schema import DateOrder, Extraction
from pipeline.models.folder import Model
from pipeline.ocr.text import DocumentText
from pipeline.serving.backend import Backend
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.serving.proposers import StructextProposer, TcpnProposer
from pipeline.serving.resolver import Resolver


class Extractor:
    def __init__(self, model: Model, backend: Backend | None = None) -> None:
        proposer = StructextProposer if model.manifest.structext else TcpnProposer
        self.propose = proposer(model, backend or EmbeddedBackend(model))
        self._resolver = Resolver(model.manifest)

    def extract(self, text: DocumentText, date_order: DateOrder | None = None) -> Extraction:
        """`date_order` settles the dates that the document leaves open."""
        return self._resolver.resolve(text, self.propose(text), date_order).extraction
