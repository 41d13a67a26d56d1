"""The graphs in this process, on ONNX Runtime."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from pipeline.models.common.inputs import DECODER_INPUTS, DECODER_OUTPUTS, TAG_OUTPUTS, Tensors, Tile, pad
from pipeline.models.common.sizes import tight
from pipeline.models.folder import DECODER, ENCODER, Model
from pipeline.models.structext import windows as structext


def open_session(graph: bytes) -> onnxruntime.InferenceSession:
    """On one thread: the pipeline runs a process per core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every page size seen.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class EmbeddedBackend:
    """Runs each tile alone and with the least padding, which changes no result."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._encoder = open_session(model.files[ENCODER])

    @cached_property
    def _decoder(self) -> onnxruntime.InferenceSession:
        return open_session(self._model.files[DECODER])

    def run(self, tiles: Sequence[Tile], copy_fields: Sequence[int]) -> list[Tensors]:
        return [self._run(tile, copy_fields) for tile in tiles]

    def run_windows(self, windows: Sequence[structext.Window], picture: NDArray[np.float32]) -> list[Tensors]:
        batches = (structext.pad([each], len(each.sequence), len(each.segments)) for each in windows)
        answers = (self._encoder.run(structext.OUTPUTS, batch | {"picture": picture[None]}) for batch in batches)
        return [{name: batch[0] for name, batch in zip(structext.OUTPUTS, each, strict=True)} for each in answers]

    def _run(self, tile: Tile, copy_fields: Sequence[int]) -> Tensors:
        inputs = pad([tile], tight(tile.size)) | {"copy_fields": np.array([copy_fields or [0]], np.int32)}
        names = TAG_OUTPUTS + DECODER_INPUTS
        outputs = dict(zip(names, self._encoder.run(names, inputs), strict=True))
        windows = {name: outputs.pop(name) for name in DECODER_INPUTS}
        if copy_fields:
            outputs.update(zip(DECODER_OUTPUTS, self._decoder.run(DECODER_OUTPUTS, windows), strict=True))
        return {name: batch[0] for name, batch in outputs.items()}
