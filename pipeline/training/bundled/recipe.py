"""The two stages of training: generated documents alone, then a short run for each fold of the real ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from safetensors.torch import load, save
from torch import Tensor

from pipeline.core.progress import StageProgress
from pipeline.files.base import Store
from pipeline.models.manifest import Manifest
from pipeline.training.bundled.sources import Copies, Generated, Mixture, Source
from pipeline.training.bundled.stream import Stream, StreamedConfig
from pipeline.training.corpus import Labelled
from pipeline.training.loop import fit_batches
from pipeline.training.state import dump_state, restore_state

FOLDS = 5
RATE, FOLD_RATE = 2e-3, 7e-4
FOLD_SHARE = 1 / 16
"""A fold's steps, as a share of the first stage's."""
TILES, FOLD_TILES = 96, 32
_SEEDS_APART = 10**8


def fold_of(document: Labelled) -> int:
    return int(document.sha256[:8], 16) % FOLDS


@dataclass(frozen=True)
class Recipe:
    manifest: Manifest
    steps: int
    generated: int
    """So many documents are made for the first stage."""
    first_seed: int
    work: Store
    """Holds each stage's checkpoint and then its weights, so that a run goes on where it stopped."""
    progress: StageProgress
    device: str = field(default_factory=lambda: "cuda" if torch.cuda.is_available() else "cpu")

    def first_stage(self, weights: bytes) -> bytes:
        new = max(round(self.generated / self.steps), 1)
        stream = Stream(self.manifest, Generated(self.manifest), TILES, new, self.first_seed, self.device)
        return self._train("generated", StreamedConfig(self.manifest, weights, self.steps, RATE), stream)

    def fold(self, weights: bytes, number: int, real: Sequence[tuple[Sequence[Labelled], float]]) -> bytes:
        """Trains without this fold. `real` has each set's documents, and its examples for each generated one."""
        sources: list[Source] = [Generated(self.manifest)]
        sources += [Copies(self.manifest, [each for each in set_ if fold_of(each) != number]) for set_, _ in real]
        mixture = Mixture(sources, [1, *(share for _, share in real)])
        seed = self.first_seed + (number + 1) * _SEEDS_APART
        stream = Stream(self.manifest, mixture, FOLD_TILES, FOLD_TILES // 3, seed, self.device)
        steps = max(round(self.steps * FOLD_SHARE), 1)
        return self._train(f"fold-{number}", StreamedConfig(self.manifest, weights, steps, FOLD_RATE), stream)

    def _train(self, stage: str, config: StreamedConfig, stream: Stream) -> bytes:
        key, checkpoints = f"{stage}.safetensors", _Checkpoints(self.work, f"{stage}.checkpoint")
        if not self.work.stat(key):

            def on_step(step: int, loss: float) -> None:
                self.progress(f"Training, {stage}", step, config.steps)

            self.work.write(key, fit_batches(config, stream.batches_from, checkpoints, on_step, self.device))
            self.work.delete(checkpoints.key)
        return self.work.read(key)


def averaged(weights: Sequence[bytes]) -> bytes:
    """Short runs from one start stay close enough together for their mean to be a model too."""
    loaded = [load(each) for each in weights]
    return save({name: torch.stack([each[name].float() for each in loaded]).mean(dim=0).half() for name in loaded[0]})


@dataclass(frozen=True)
class _Checkpoints:
    store: Store
    key: str
    seconds: float = 120

    def save(self, state: Sequence[Tensor], step: int) -> None:
        self.store.write(self.key, dump_state(state, step))

    def restore(self, state: Sequence[Tensor]) -> int:
        return restore_state(state, self.store.read(self.key)) if self.store.stat(self.key) else 0
