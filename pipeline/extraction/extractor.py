"""A document's text to its values."""

from pipeline.core.fields import DateOrder, Extraction
from pipeline.core.text import DocumentText, LinePlaces
from pipeline.extraction.resolver import Resolver
from pipeline.extraction.value_lines import has_slim_lines, value_lines
from pipeline.models.folder import Model
from pipeline.serving.backend import Backend
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.serving.proposers import StructextProposer, TcpnProposer


class Extractor:
    def __init__(self, model: Model, backend: Backend | None = None) -> None:
        proposer = StructextProposer if model.manifest.structext else TcpnProposer
        self.propose = proposer(model, backend or EmbeddedBackend(model))
        self._manifest, self._resolver = model.manifest, Resolver(model.manifest)

    def value_lines(self, text: DocumentText) -> LinePlaces:
        """Those that the accurate recogniser should read before the values are taken."""
        return value_lines(self._manifest, self.propose(text), text) if has_slim_lines(text) else {}

    def extract(self, text: DocumentText, date_order: DateOrder | None = None) -> Extraction:
        """`date_order` settles the dates that the document leaves open."""
        return self._resolver.resolve(text, self.propose(text), date_order).extraction
