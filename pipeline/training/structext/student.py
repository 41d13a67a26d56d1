"""A slim StrucTexT: every other layer of its teacher and a smaller picture, taught by the teacher's answers."""

import re
from collections.abc import Sequence

import torch

from pipeline.core.text import DocumentText
from pipeline.models.common.lattice import Lattice
from pipeline.models.folder import WEIGHTS, Model
from pipeline.models.manifest import Manifest
from pipeline.models.structext.batching import run
from pipeline.models.structext.examples import Sheet
from pipeline.models.structext.network import Network
from pipeline.models.structext.pretrained import Start
from pipeline.training.loop import half_precision
from pipeline.training.structext.maker import DEVICE, StructextMaker

_PICTURE_SHARE = 0.5


class StudentMaker(StructextMaker):
    def __init__(self, teacher: Model, int8: bool) -> None:
        super().__init__(teacher)
        self._manifest, self._eyes = teacher.manifest, StructextMaker(teacher)
        self._teacher = Network.restore(teacher.manifest, teacher.files[WEIGHTS]).to(DEVICE).eval()
        shape, tokenizer, weights = self.start
        kept = list(range((shape.layers - 1) % 2, shape.layers, 2))
        slim = {}
        for name, weight in weights.items():
            layer = re.match(r"transformer\.layers\.(\d+)", name)
            if not layer:
                slim[name] = weight
            elif int(layer[1]) in kept:
                slim[f"transformer.layers.{kept.index(int(layer[1]))}{name[layer.end() :]}"] = weight
        smaller = {"layers": len(kept), "picture": round(shape.picture * _PICTURE_SHARE), "int8": int8}
        self.start = Start(shape.model_copy(update=smaller), tokenizer, slim)

    def complete(self, manifest: Manifest, links: bool) -> None:
        """The student answers exactly what its teacher does, whatever the labels speak of."""
        teacher = self._manifest.model_copy(deep=True)
        super().complete(manifest, links)
        manifest.fields, manifest.shape.roles = teacher.fields, teacher.shape.roles
        manifest.date_order, manifest.calibration = teacher.date_order, teacher.calibration

    @torch.no_grad()
    def sheets(self, lattices: Sequence[Lattice], text: DocumentText, kept: Sequence[int]) -> list[Sheet]:
        """The teacher is frozen, so it answers once for each page."""
        sheets = super().sheets(lattices, text, kept)
        for sheet, seen in zip(sheets, self._eyes.sheets(lattices, text, kept), strict=True):
            with half_precision(DEVICE):
                answer = run(self._teacher, seen)
            scores, features, choices = (
                each.half().cpu().numpy() for each in (answer.scores, answer.features, answer.choice_scores)
            )
            sheet.teacher = scores, features, choices
        return sheets
