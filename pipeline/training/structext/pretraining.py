"""Pre-training on documents that have no labels."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np

from pipeline.core.errors import TcpnError
from pipeline.core.progress import StageProgress
from pipeline.core.text import DocumentText
from pipeline.files.base import Store
from pipeline.models.common.lattice import build_lattices
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest, TrainingRecord
from pipeline.models.structext.examples import WindowedTile
from pipeline.ocr.settings import DEFAULT_OCR
from pipeline.training.job import train_weights
from pipeline.training.structext.architecture import StructextArchitecture, steps_for
from pipeline.training.structext.configs import PretrainingConfig


def pretrain_model(
    texts: Mapping[str, DocumentText],
    architecture: StructextArchitecture,
    steps: int | None,
    workers: int,
    scratch: Store,
    progress: StageProgress,
) -> Model:
    """`texts` are by content hash. The model has no fields, and serves only to start training from."""
    tiles: list[WindowedTile] = []
    for done, (_, text) in enumerate(sorted(texts.items()), 1):
        lattices = build_lattices(text)
        tiles += architecture.tiles(lattices, text, range(len(lattices)))
        progress("Looking at pages", done, len(texts))
    if not tiles:
        raise TcpnError("None of the documents shows any text.")
    config = pretraining_config(architecture, tiles, steps)
    digest = hashlib.sha256("".join(sorted(texts)).encode()).hexdigest()[:16]
    config.manifest.trained_on = TrainingRecord(documents=len(texts), steps=config.steps, data_hash=digest)
    with train_weights(config, tiles, scratch, workers, progress) as weights:
        return Model.build(config.manifest, config.files(weights))


def pretraining_config(
    architecture: StructextArchitecture, tiles: Sequence[WindowedTile], steps: int | None
) -> PretrainingConfig:
    manifest = Manifest(fields=[], vocabulary="", ocr_engine=DEFAULT_OCR.version)
    architecture.complete(manifest, links=False)
    windows = [window for tile in tiles for window in tile.cover.windows]
    return PretrainingConfig(
        manifest,
        architecture.first_weights(manifest),
        architecture.start.tokenizer,
        architecture.tokens.mask,
        steps or steps_for(len(windows), passes=10),
        vocabulary=tuple(np.unique(np.concatenate([window.sequence[:, 0] for window in windows])).tolist()),
    )
