"""A document's text to its values."""

from collections.abc import Sequence

from pipeline.core.fields import DateOrder, Extraction
from pipeline.core.text import DocumentText
from pipeline.extraction.invoices.required import Requirements
from pipeline.extraction.resolver import Resolver
from pipeline.models.backend import Backend
from pipeline.models.common.candidates import Proposals
from pipeline.models.folder import Model, require_trained
from pipeline.serving.embedded import EmbeddedBackend


class Extractor:
    def __init__(self, model: Model, backend: Backend | None = None, require: Sequence[str] | None = None) -> None:
        """`require` names the fields that must be right for a row to be cleared, in place of the usual ones."""
        require_trained(model)
        self._predictor, self._backend = model.predictor(), backend or EmbeddedBackend(model)
        self.manifest, self._resolver = model.manifest, Resolver(model.manifest, require)
        self.requirements = Requirements(model.manifest, require)

    def propose(self, text: DocumentText) -> Proposals:
        return self._predictor.propose(text, self._backend)

    def settle(self, text: DocumentText, proposals: Proposals, date_order: DateOrder | None = None) -> Extraction:
        """`date_order` settles the dates that the document leaves open."""
        return self._resolver.resolve(text, proposals, date_order).extraction

    def extract(self, text: DocumentText, date_order: DateOrder | None = None) -> Extraction:
        return self.settle(text, self.propose(text), date_order)
