"""FUNSD as its papers use it: the entities' words and boxes are given, and the model names and links them."""

import json
import time
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from pipeline.core.text import DocumentText, Line, Page
from pipeline.documents.images import image_pages
from pipeline.labels.scoring import Counts
from pipeline.models.common.examples import Example
from pipeline.models.common.lattice import Lattice
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest
from pipeline.models.structext.decoding import link_odds
from pipeline.models.structext.linking import ROLES, Entity
from pipeline.models.structext.predictor import StructextPredictor
from pipeline.models.structext.scores import Columns
from pipeline.models.structext.windows import Cover
from pipeline.ocr.order import in_rows
from pipeline.ocr.pictures import with_pictures
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.training.structext.architecture import StructextArchitecture

CLASSES = ["other", "question", "answer", "header"]


@dataclass
class Form:
    text: DocumentText
    lattice: Lattice
    """With a segment for each entity that has words."""
    roles: list[int]
    links: set[tuple[int, int]]

    def entities(self, cover: Cover) -> list[Entity]:
        edges = np.searchsorted(self.lattice.segments[cover.pieces[:, 0]], range(len(self.roles) + 1)).tolist()
        return [Entity(*each) for each in zip(edges, edges[1:], self.roles, strict=False)]


def read_forms(folder: Path) -> list[Form]:
    files = sorted((folder / "annotations").iterdir())
    return [_form(json.loads(file.read_bytes())["form"], folder / "images" / f"{file.stem}.png") for file in files]


def manifest_for(architecture: StructextArchitecture) -> Manifest:
    manifest = Manifest(fields=[], vocabulary="")
    architecture.complete(manifest, links=True)
    manifest.shape.roles = [*ROLES, "header"]
    return manifest


def examples_of(forms: list[Form], architecture: StructextArchitecture) -> list[Example]:
    examples = []
    for form in forms:
        (tile,) = architecture.tiles([form.lattice], form.text, [0])
        tile.entities, tile.links = form.entities(tile.cover), sorted(form.links)
        examples.append(Example([tile], [], [], []))
    return examples


def measure(model: Model, forms: list[Form]) -> tuple[dict[str, float], float]:
    """F1 of entities (micro and macro, without "other") and of links, and the seconds that the model took.

    Linking is not told the entities' true classes.
    """
    predictor, backend = StructextPredictor(model.manifest, model.files), EmbeddedBackend(model)
    columns = Columns.of(model.manifest)
    seen, links, started = Counter(), Counts(), time.process_time()
    for form in forms:
        ((cover, output),) = predictor.answers([form.lattice], form.text, backend)
        entities = form.entities(cover)
        seen.update(
            (role, output["scores"][first:end, columns.roles].mean(0).argmax()) for first, end, role in entities
        )
        found = {pair for pair, odds in link_odds(cover, output, entities, predictor.link).items() if odds > 0}
        links += Counts(len(found & form.links), len(found), len(form.links))
    table = np.array([[seen[truth, guess] for guess in range(4)] for truth in range(4)])
    classes = [Counts(table[role, role], table[:, role].sum(), table[role].sum()) for role in (1, 2, 3)]
    scores = {"entities": sum(classes, Counts()).f1, "macro": np.mean([each.f1 for each in classes]), "links": links.f1}
    return scores, time.process_time() - started


def _form(entities: list[dict], image: Path) -> Form:
    (pixels,) = image_pages(image.read_bytes())
    whole = {}
    for entity in entities:
        entity["words"] = [word for word in entity["words"] if word["text"].strip()]
        if entity["words"]:
            whole[Line.evenly_spaced(str(entity["id"]), tuple(entity["box"]), "given")] = entity
    # By position, since the file's order of entities would give their links away.
    placed = [(row, whole[line]) for row, lines in enumerate(in_rows(whole)) for line in lines]
    text, cells, boxes, segments = "", [], [], []
    for number, (row, entity) in enumerate(placed):
        for word in entity["words"]:
            line = Line.evenly_spaced(word["text"].strip(), word["box"], "given")
            edges = [*line.edges, line.edges[-1]]
            text += line.text + " "
            boxes += [(left, line.box[1], right, line.box[3]) for left, right in pairwise(edges)]
        cells += [(row, entity["box"][0])] * (len(text) - len(cells))
        segments += [number] * (len(text) - len(segments))
    arrays = np.array(cells, np.int32), np.array(boxes, np.float32), np.ones(len(text), np.float32)
    lattice = Lattice(0, 0, text, *arrays, np.array(segments, np.int32), np.zeros((0, 3), np.int32))
    numbers = {entity["id"]: number for number, (_, entity) in enumerate(placed)}
    links = {(numbers[a], numbers[b]) for entity in entities for a, b in entity["linking"] if {a, b} <= numbers.keys()}
    page = Page(pixels.shape[1], pixels.shape[0], tuple(whole))
    roles = [CLASSES.index(entity["label"]) for _, entity in placed]
    return Form(with_pictures(DocumentText((page,)), [pixels]), lattice, roles, links)
