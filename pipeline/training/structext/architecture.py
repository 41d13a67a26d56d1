"""A StrucTexT's first weights, and its examples."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from safetensors.torch import load

from pipeline.core.fields import Mode
from pipeline.core.text import DocumentText
from pipeline.labels.alignment import Place
from pipeline.models.common.examples import Example, LabelledPages
from pipeline.models.common.lattice import Lattice
from pipeline.models.file_names import TOKENIZER, WEIGHTS
from pipeline.models.folder import Model
from pipeline.models.manifest import ArchitectureName, Manifest
from pipeline.models.structext.examples import WindowedTile, windowed_tiles
from pipeline.models.structext.linking import KEY, ROLES, VALUE, Entity
from pipeline.models.structext.network import Network
from pipeline.models.structext.pair_alignment import align_pairs
from pipeline.models.structext.presets import Encoders
from pipeline.models.structext.pretrained import Start, load_encoders
from pipeline.models.structext.scores import Columns
from pipeline.models.structext.tokens import Tokens
from pipeline.models.structext.vision import Vision
from pipeline.models.structext.windows import cover
from pipeline.training.architecture import Architecture
from pipeline.training.loop import half_precision
from pipeline.training.structext.configs import BATCH_DOCUMENTS, LabelConfig

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
"""Where the frozen networks run, once for each page."""


class StructextArchitecture(Architecture):
    learns_pairs, replays_generated = True, False

    def __init__(self, origin: Model | Encoders) -> None:
        self.base = origin if isinstance(origin, Model) else None
        if isinstance(origin, Model):
            self.start = Start(origin.manifest.shape, origin.files[TOKENIZER], load(origin.files[WEIGHTS]))
        else:
            self.start = load_encoders(origin)
        self.tokens = Tokens(self.start.tokenizer)
        self.needs_images = self.start.shape.picture > 0

    def complete(self, manifest: Manifest, links: bool) -> None:
        manifest.architecture, manifest.vocabulary = ArchitectureName.STRUCTEXT, ""
        manifest.structext = self.start.shape.model_copy(update={"roles": list(ROLES) * links})
        for entry in manifest.fields:
            entry.mode = Mode.TAG

    def tiles(self, lattices: Sequence[Lattice], text: DocumentText, chosen: Sequence[int]) -> list[WindowedTile]:
        covers = cover(lattices, text, self.tokens)
        with half_precision(DEVICE):
            return windowed_tiles([covers[i] for i in chosen], text, self._vision, self.start.shape.picture)

    def example(self, pages: LabelledPages, manifest: Manifest) -> Example[WindowedTile]:
        aligned = align_pairs(pages, pages.label.pairs or ())
        if pages.label.pairs is not None:
            pairs = zip(pages.label.pairs, aligned, strict=True)
            pages.alignment.not_found += [("pairs", ": ".join(texts)) for texts, found in pairs if found is None]
        chosen = pages.training_tiles([key for key, _ in filter(None, aligned)])
        tiles = self.tiles(pages.lattices, pages.text, chosen)
        if pages.label.pairs is not None:
            for number, tile in zip(chosen, tiles, strict=True):
                _set_pairs(tile, [pair for pair in aligned if pair and pair[0].tile == number])
        return pages.example_of(chosen, tiles)

    def default_steps(self, examples: Sequence[Example[WindowedTile]]) -> int:
        return steps_for(len(examples), passes=12)

    def config(self, manifest: Manifest, examples: Sequence[Example[WindowedTile]], steps: int | None) -> LabelConfig:
        steps = steps or self.default_steps(examples)
        return LabelConfig(manifest, self.first_weights(manifest), self.start.tokenizer, self.tokens.mask, steps)

    @torch.no_grad()
    def first_weights(self, manifest: Manifest) -> bytes:
        """Each field keeps the rows of the heads that it had in the base."""
        weights = self.start.weights
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            network = Network(manifest, {k: v for k, v in weights.items() if not k.startswith(("scores.", "choices."))})
        if self.base and (self.base.fields or self.base.manifest.links):  # Pre-training leaves the heads untrained.
            for layer, names in (("scores", _score_names), ("choices", _choice_names)):
                old = {name: row for row, name in enumerate(names(self.base.manifest))}
                for row, name in enumerate(names(manifest)):
                    for kind in ("weight", "bias") if name in old else ():
                        network.get_parameter(f"{layer}.{kind}")[row] = weights[f"{layer}.{kind}"][old[name]]
        return network.dump()

    @cached_property
    def _vision(self) -> Vision | None:
        return Vision.of(self.start.weights).to(DEVICE) if self.start.shape.picture else None


def steps_for(documents: int, passes: int) -> int:
    """A number of passes over the data, within bounds that serve ten documents and a hundred thousand."""
    one_pass = documents / BATCH_DOCUMENTS
    return round(max(400, min(passes * one_pass, 1800), 2 * one_pass))


def _set_pairs(tile: WindowedTile, pairs: Sequence[tuple[Place, Place]]) -> None:
    numbers: dict[Entity, int] = {}

    def number(place: Place, role: int) -> int:
        first, end, _ = tile.cover.spans[place.span].tolist()
        return numbers.setdefault(Entity(first, end, role), len(numbers))

    tile.links = [(number(key, KEY), number(value, VALUE)) for key, value in pairs]
    tile.entities = list(numbers)


def _score_names(manifest: Manifest) -> list[str]:
    columns, paths = Columns.of(manifest), [field.path for field in manifest.schema_fields]
    names = np.full(columns.width, "begins", object)
    names[columns.starts], names[columns.ends] = ([f"{side} of {path}" for path in paths] for side in ("start", "end"))
    names[columns.tags] = [*(f"tag of {path}" for path in paths), "no tag"]
    names[columns.roles] = ["no role", *(f"role of {role}" for role in manifest.shape.roles)]
    return list(names)


def _choice_names(manifest: Manifest) -> list[str]:
    return [value for _, value in manifest.choices]
