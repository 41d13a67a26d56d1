"""A TCPN as extraction and serving use it."""

from collections.abc import Iterator

import numpy as np

from pipeline.core.text import DocumentText
from pipeline.models.backend import Backend, Tensors
from pipeline.models.common.candidates import Proposals
from pipeline.models.common.decoding import propose
from pipeline.models.common.lattice import Lattice, build_lattices
from pipeline.models.common.sizes import BUCKETS, Size
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.file_names import DECODER, ENCODER
from pipeline.models.manifest import Manifest
from pipeline.models.predictor import Agreement, Graph
from pipeline.models.tcpn.comparison import compare_tiles
from pipeline.models.tcpn.inputs import DECODER_INPUTS, DECODER_OUTPUTS, choice_weights, encode, for_format, pad
from pipeline.models.tcpn.requests import run_tiles


class TcpnPredictor:
    ensemble = "ensemble"

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._vocabulary = manifest, Vocabulary(manifest.vocabulary)
        self._latest: tuple[object, object, list[Tensors]] = None, None, []

    @property
    def graphs(self) -> list[Graph]:
        buckets = [{name: batch.shape[1:] for name, batch in self._blank(bucket).items()} for bucket in BUCKETS]
        encoder = Graph(ENCODER, "encoder", buckets, half_precision=True)
        # The decoder stays in float32: its steps are too small to gain, and each feeds on the last one's choice.
        decoder = Graph(DECODER, "decoder", [{}], half_precision=False)
        return [encoder, decoder] if self._manifest.copy_fields else [encoder]

    @property
    def dimensions(self) -> dict[str, tuple[int, ...] | None]:
        manifest = self._manifest
        blank = self._blank(BUCKETS[0])
        return {
            **{
                name: (-1, blank[name].shape[-1]) if name in blank else None
                for name in ("tokens", "features", "segments")
            },
            **dict.fromkeys(("span_scores", "span_indices"), (len(manifest.fields),)),
            "choice_scores": (max(len(manifest.choices), 1),),
            **dict.fromkeys(("copy_fields", *DECODER_INPUTS, *DECODER_OUTPUTS), (max(len(manifest.copy_fields), 1),)),
        }

    def propose(self, text: DocumentText, backend: Backend) -> Proposals:
        lattices = build_lattices(text)
        return propose(self._manifest, lattices, self._outputs(lattices, backend))

    def _outputs(self, lattices: list[Lattice], backend: Backend) -> list[Tensors]:
        """The network does not see confidences, so it need not run again when a closer look changed only those."""
        seen = backend, [(each.page, each.text, each.boxes.tobytes()) for each in lattices]
        confidences = [each.confidences.tobytes() for each in lattices]
        seen_before, confidences_before, outputs = self._latest
        if seen == seen_before and confidences != confidences_before:
            return outputs
        outputs = run_tiles(backend, encode(lattices, self._vocabulary), self._manifest)
        if outputs and self._manifest.format_version > 1:
            choices = np.stack([output["choice_scores"] for output in outputs])
            outputs[0] = outputs[0] | {"choice_scores": choice_weights(len(outputs)) @ choices}
        self._latest = seen, confidences, outputs
        return outputs

    def require_batchable(self) -> None:
        """A TCPN's scores never depend on what shares its batch."""

    def compare(self, reference: Backend, backend: Backend) -> Iterator[Agreement]:
        return compare_tiles(self._manifest, reference, backend)

    def _blank(self, size: Size) -> Tensors:
        return for_format(pad([], size), self._manifest.format_version)
