"""A StrucTexT as extraction and serving use it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from pipeline.core.errors import TcpnError
from pipeline.core.text import DocumentText
from pipeline.models.backend import Backend, Tensors
from pipeline.models.common.candidates import Link, Proposals
from pipeline.models.common.decoding import propose
from pipeline.models.common.lattice import Lattice, build_lattices
from pipeline.models.common.probes import TOLERANCE, probe_page
from pipeline.models.common.sessions import open_session
from pipeline.models.file_names import ENCODER, LINKER, TOKENIZER
from pipeline.models.manifest import Manifest
from pipeline.models.predictor import Agreement, Graph, Shapes
from pipeline.models.structext import decoding
from pipeline.models.structext.pictures import pixels
from pipeline.models.structext.scores import Columns
from pipeline.models.structext.tokens import Tokens
from pipeline.models.structext.windows import BUCKETS, OUTPUTS, Cover, Window, bucket_for, cover, pad


class StructextPredictor:
    """A back end runs the encoder. The linker is small, so it always runs in this process."""

    ensemble = None

    def __init__(self, manifest: Manifest, files: Mapping[str, bytes]) -> None:
        self._manifest, self._files = manifest, files
        self._picture_shape = (max(manifest.shape.picture, 1),) * 2

    @property
    def graphs(self) -> list[Graph]:
        buckets = [{name: batch.shape[1:] for name, batch in pad([], size, size // 2).items()} for size in BUCKETS]
        return [Graph(ENCODER, "structext", buckets, half_precision=True)]

    @property
    def dimensions(self) -> Shapes:
        return {
            "picture": self._picture_shape,
            "scores": (-1, Columns.of(self._manifest).width),
            "choice_scores": (max(len(self._manifest.choices), 1),),
        }

    def propose(self, text: DocumentText, backend: Backend) -> Proposals:
        manifest, lattices = self._manifest, build_lattices(text)
        spans: list[Tensors] = []
        links: list[Link] = []
        for lattice, (covered, output) in zip(lattices, self.answers(lattices, text, backend), strict=True):
            spans.append(decoding.best_spans(manifest, covered, output))
            if manifest.links:
                links += decoding.links(manifest, lattice, covered, output, self.link)
        found = propose(manifest, lattices, spans)
        return Proposals(found.candidates, found.choices, links if manifest.links else None)

    def answers(self, lattices: list[Lattice], text: DocumentText, backend: Backend) -> Iterator[tuple[Cover, Tensors]]:
        """What the encoder says of each token, one lattice at a time."""
        for covered in cover(lattices, text, self._tokens):
            picture = pixels(text.pages[covered.page], self._manifest.shape.picture)
            yield covered, decoding.by_token(covered, run_windows(backend, covered.windows, picture))

    def link(self, inputs: Tensors) -> NDArray[np.float32]:
        odds: NDArray[np.float32] = self._linker.run(None, inputs)[0]
        return odds

    def require_batchable(self) -> None:
        if self._manifest.shape.int8:
            raise TcpnError(
                "An INT8 model's scores would depend on what shares its batch: serve one made without --int8."
            )

    def compare(self, reference: Backend, backend: Backend) -> Iterator[Agreement]:
        picture = np.random.default_rng(0).choice(np.array([0, 255], np.float32), self._picture_shape, p=[0.1, 0.9])
        page = probe_page(100, 0)
        texts = (DocumentText((replace(page, lines=page.lines[:count]),)) for count in range(2, 200, 6))
        covers = (each for text in texts for each in cover(build_lattices(text), text, self._tokens))
        windows = [window for each in covers for window in each.windows]
        for bucket in BUCKETS:
            probes = [window for window in windows if bucket_for(window) == bucket][:2]
            answers = zip(run_windows(reference, probes, picture), run_windows(backend, probes, picture), strict=True)
            gaps = [np.abs(one[name] - other[name][: len(one[name])]).max() for one, other in answers for name in one]
            gap = float(np.max(gaps))
            yield Agreement(f"Windows up to {bucket} positions", gap, [] if gap <= TOLERANCE else ["scores differ"])

    @cached_property
    def _tokens(self) -> Tokens:
        return Tokens(self._files[TOKENIZER])

    @cached_property
    def _linker(self) -> InferenceSession:
        return open_session(self._files[LINKER])


def run_windows(backend: Backend, windows: Sequence[Window], picture: NDArray[np.float32]) -> list[Tensors]:
    """The encoder's outputs for each window of one page. They may be padded."""

    def request(window: Window) -> Tensors:
        bucket = bucket_for(window)
        sizes = (bucket, bucket // 2) if backend.needs_buckets else (len(window.sequence), len(window.segments))
        return pad([window], *sizes) | {"picture": picture[None]}

    return backend.run(map(request, windows), OUTPUTS)
