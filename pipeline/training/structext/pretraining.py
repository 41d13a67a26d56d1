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
from pipeline.models.structext.examples import Sheet
from pipeline.ocr.settings import DEFAULT_OCR
from pipeline.training.job import train_weights
from pipeline.training.structext.maker import StructextMaker, default_steps
from pipeline.training.structext.plans import PretrainingPlan


def pretrain_model(
    texts: Mapping[str, DocumentText],
    maker: StructextMaker,
    steps: int | None,
    workers: int,
    scratch: Store,
    progress: StageProgress,
) -> Model:
    """`texts` are by content hash. The model has no fields: it is one to start from."""
    sheets: list[Sheet] = []
    for done, (_, text) in enumerate(sorted(texts.items()), 1):
        lattices = build_lattices(text)
        sheets += maker.sheets(lattices, text, range(len(lattices)))
        progress("Looking at pages", done, len(texts))
    if not sheets:
        raise TcpnError("None of the documents shows any text.")
    plan = pretraining_plan(maker, sheets, steps)
    digest = hashlib.sha256("".join(sorted(texts)).encode()).hexdigest()[:16]
    plan.manifest.trained_on = TrainingRecord(documents=len(texts), steps=plan.steps, data_hash=digest)
    with train_weights(plan, sheets, scratch, workers, progress) as weights:
        return Model.build(plan.manifest, plan.files(weights))


def pretraining_plan(maker: StructextMaker, sheets: Sequence[Sheet], steps: int | None) -> PretrainingPlan:
    manifest = Manifest(fields=[], vocabulary="", ocr_engine=DEFAULT_OCR.version)
    maker.complete(manifest, links=False)
    windows = [window for sheet in sheets for window in sheet.cover.windows]
    return PretrainingPlan(
        manifest,
        maker.first_weights(manifest),
        maker.start.tokenizer,
        maker.tokens.mask,
        steps or default_steps(len(windows), passes=10),
        vocabulary=tuple(np.unique(np.concatenate([window.sequence[:, 0] for window in windows])).tolist()),
    )
