"""A slim StrucTexT: every other layer of its teacher and a smaller picture, trained on the teacher's answers."""

import re
from collections.abc import Sequence

import torch

from pipeline.core.text import DocumentText
from pipeline.models.common.lattice import Lattice
from pipeline.models.file_names import WEIGHTS
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest
from pipeline.models.structext.batching import run
from pipeline.models.structext.examples import WindowedTile
from pipeline.models.structext.network import Network
from pipeline.models.structext.pretrained import Start
from pipeline.training.loop import half_precision
from pipeline.training.structext.architecture import DEVICE, StructextArchitecture

_PICTURE_SHARE = 0.5


class StudentArchitecture(StructextArchitecture):
    def __init__(self, teacher: Model, int8: bool) -> None:
        super().__init__(teacher)
        self._manifest, self._teacher_inputs = teacher.manifest, StructextArchitecture(teacher)
        self._teacher = Network.restore(teacher.manifest, teacher.files[WEIGHTS]).to(DEVICE).eval()
        shape, tokenizer, weights = self.start
        layers = list(range((shape.layers - 1) % 2, shape.layers, 2))
        slim = {}
        for name, weight in weights.items():
            layer = re.match(r"transformer\.layers\.(\d+)", name)
            if not layer:
                slim[name] = weight
            elif int(layer[1]) in layers:
                slim[f"transformer.layers.{layers.index(int(layer[1]))}{name[layer.end() :]}"] = weight
        smaller = {"layers": len(layers), "picture": round(shape.picture * _PICTURE_SHARE), "int8": int8}
        self.start = Start(shape.model_copy(update=smaller), tokenizer, slim)

    def complete(self, manifest: Manifest, links: bool) -> None:
        """The student answers exactly what its teacher does, whatever the labels speak of."""
        teacher = self._manifest.model_copy(deep=True)
        super().complete(manifest, links)
        manifest.fields, manifest.shape.roles = teacher.fields, teacher.shape.roles
        manifest.date_order, manifest.calibration = teacher.date_order, teacher.calibration

    @torch.no_grad()
    def tiles(self, lattices: Sequence[Lattice], text: DocumentText, chosen: Sequence[int]) -> list[WindowedTile]:
        """The teacher is frozen, so it answers once for each page."""
        tiles = super().tiles(lattices, text, chosen)
        for tile, full_size in zip(tiles, self._teacher_inputs.tiles(lattices, text, chosen), strict=True):
            with half_precision(DEVICE):
                answer = run(self._teacher, full_size)
            scores, features, choices = (
                each.half().cpu().numpy() for each in (answer.scores, answer.features, answer.choice_scores)
            )
            tile.teacher = scores, features, choices
        return tiles
