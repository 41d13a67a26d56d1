"""What training asks of an architecture. What extraction and serving ask is in `models/predictor.py`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from pipeline.core.progress import Progress
from pipeline.models.common.examples import Example, LabelledPages
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest
from pipeline.training.loop import TrainingConfig


class WarmStart(NamedTuple):
    config: TrainingConfig
    """For training the whole network on from `weights`."""
    weights: bytes
    steps: int
    """The number of steps that it took to reach `weights`."""


class Architecture(ABC):
    """An architecture together with the weights that its training starts from."""

    learns_pairs: ClassVar[bool]
    replays_generated: ClassVar[bool]
    """Whether it is trained, and compared with its base, on generated invoices as well as on the user's."""
    base: Model | None
    """The model to start from, if there is one."""
    needs_images: bool
    """Whether it also takes the page image."""

    @abstractmethod
    def complete(self, manifest: Manifest, links: bool) -> None:
        """Fills in this architecture's part of an initial manifest. `links` says whether the labels give pairs."""

    @abstractmethod
    def example(self, pages: LabelledPages, manifest: Manifest) -> Example[Any]:
        """One labelled document as the network takes it."""

    @abstractmethod
    def default_steps(self, examples: Sequence[Example[Any]]) -> int: ...

    @abstractmethod
    def config(self, manifest: Manifest, examples: Sequence[Example[Any]], steps: int | None) -> TrainingConfig:
        """How to train on these examples. Without `steps`, it takes the default."""

    def warm_start(
        self, config: TrainingConfig, examples: Sequence[Example[Any]], lr_multiplier: float, progress: Progress
    ) -> WarmStart | None:
        """Fits the fields that the base lacks without changing its own. None if the architecture cannot."""
        return None
