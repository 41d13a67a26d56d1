"""Each architecture's way from a document's text to proposals."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pipeline.core.text import DocumentText
from pipeline.models.common.candidates import Link, Proposals
from pipeline.models.common.decoding import propose
from pipeline.models.common.inputs import Tensors, encode
from pipeline.models.common.lattice import Lattice, build_lattices
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.folder import LINKER, TOKENIZER, Model, require_trained
from pipeline.models.structext import decoding
from pipeline.models.structext.pictures import pixels
from pipeline.models.structext.tokens import Tokens
from pipeline.models.structext.windows import Cover, cover
from pipeline.serving.backend import Backend
from pipeline.serving.embedded import open_session


class TcpnProposer:
    def __init__(self, model: Model, backend: Backend) -> None:
        self._manifest, self._backend = model.manifest, backend
        self._vocabulary = Vocabulary(model.manifest.vocabulary)

    def __call__(self, text: DocumentText) -> Proposals:
        lattices = build_lattices(text)
        outputs = self._backend.run(encode(lattices, self._vocabulary), self._manifest.copy_fields)
        return propose(self._manifest, lattices, outputs)


class StructextProposer:
    def __init__(self, model: Model, backend: Backend) -> None:
        require_trained(model)
        self._manifest, self._backend = model.manifest, backend
        self._tokens = Tokens(model.files[TOKENIZER])
        self._linker = open_session(model.files[LINKER])

    def __call__(self, text: DocumentText) -> Proposals:
        manifest, lattices = self._manifest, build_lattices(text)
        spans: list[Tensors] = []
        links: list[Link] = []
        for lattice, (covered, output) in zip(lattices, self.answers(lattices, text), strict=True):
            spans.append(decoding.best_spans(manifest, covered, output))
            if manifest.links:
                links += decoding.links(manifest, lattice, covered, output, self.link)
        found = propose(manifest, lattices, spans)
        return Proposals(found.candidates, found.choices, links if manifest.links else None)

    def answers(self, lattices: list[Lattice], text: DocumentText) -> Iterator[tuple[Cover, Tensors]]:
        """What the encoder says of each token, one lattice at a time."""
        for covered in cover(lattices, text, self._tokens):
            picture = pixels(text.pages[covered.page], self._manifest.shape.picture)
            yield covered, decoding.by_token(covered, self._backend.run_windows(covered.windows, picture))

    def link(self, inputs: Tensors) -> NDArray[np.float32]:
        odds: NDArray[np.float32] = self._linker.run(None, inputs)[0]
        return odds
