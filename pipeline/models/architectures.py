"""The architectures that a stored model can have. Each one's code is imported only for a model that has it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from pipeline.models.file_names import DECODER, ENCODER, LINKER, TOKENIZER, WEIGHTS
from pipeline.models.manifest import ArchitectureName, Manifest
from pipeline.models.predictor import Predictor


class Registration(NamedTuple):
    files: tuple[str, ...]
    """Those that a model's folder has beside its manifest."""
    predictor: Callable[[Manifest, Mapping[str, bytes]], Predictor]


def _tcpn(manifest: Manifest, files: Mapping[str, bytes]) -> Predictor:
    from pipeline.models.tcpn.predictor import TcpnPredictor

    return TcpnPredictor(manifest)


def _structext(manifest: Manifest, files: Mapping[str, bytes]) -> Predictor:
    from pipeline.models.structext.predictor import StructextPredictor

    return StructextPredictor(manifest, files)


ARCHITECTURES = {
    ArchitectureName.TCPN: Registration((ENCODER, DECODER, WEIGHTS), _tcpn),
    ArchitectureName.STRUCTEXT: Registration((ENCODER, LINKER, TOKENIZER, WEIGHTS), _structext),
}
