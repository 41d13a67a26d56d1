"""A document's text to its values."""

from pipeline.fields.schema import DateOrder, Extraction
from pipeline.models.candidates import Proposals
from pipeline.models.folder import Model
from pipeline.models.tcpn.decoding import propose
from pipeline.models.tcpn.inputs import encode
from pipeline.models.tcpn.lattice import build_lattices
from pipeline.models.tcpn.vocabulary import Vocabulary
from pipeline.ocr.text import DocumentText
from pipeline.serving.backend import Backend
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.serving.resolver import Resolver


class Extractor:
    def __init__(self, model: Model, backend: Backend | None = None) -> None:
        self._manifest = model.manifest
        self._vocabulary = Vocabulary(model.manifest.vocabulary)
        self._backend = backend or EmbeddedBackend(model)
        self._resolver = Resolver(model.manifest)

    def propose(self, text: DocumentText) -> Proposals:
        lattices = build_lattices(text)
        outputs = self._backend.run(encode(lattices, self._vocabulary), self._manifest.copy_fields)
        return propose(self._manifest, lattices, outputs)

    def extract(self, text: DocumentText, date_order: DateOrder | None = None) -> Extraction:
        """`date_order` settles the dates that the document leaves open."""
        return self._resolver.resolve(text, self.propose(text), date_order).extraction
