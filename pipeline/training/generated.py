"""Generated documents in the form that training takes."""

import hashlib
from collections.abc import Iterator

import numpy as np

from pipeline.labels.label import Label
from pipeline.models.common.examples import Roles
from pipeline.ocr.pictures import with_pictures
from pipeline.synthetic.generate import generate
from pipeline.synthetic.render import to_images
from pipeline.synthetic.scope import EVERYTHING, Scope
from pipeline.training.corpus import Labelled


def generated_documents(
    count: int, held_out_below: int, first_seed: int = 0, scope: Scope = EVERYTHING
) -> Iterator[tuple[Labelled, Roles]]:
    """Past the first `held_out_below` none is scored, so none need be held out."""
    for seed in range(first_seed, first_seed + count):
        sample = generate(seed, scope=scope)
        name = _name(seed)
        sha256 = name if seed - first_seed < held_out_below else f"{1:08x}{name[8:]}"
        yield Labelled(sha256, sample.text, Label(f"generated/{seed}", sample.fields, sample.groups)), sample.places


def generated_forms(count: int, pictures: bool) -> Iterator[Labelled]:
    """Labelled with their pairs alone."""
    for seed in range(count):
        sample = generate(seed)
        text = with_pictures(sample.text, map(np.asarray, to_images(sample, dpi=100))) if pictures else sample.text
        pairs = [(pair.key, " ".join(pair.value.split())) for pair in sample.pairs]
        yield Labelled(_name(seed), text, Label(f"generated/{seed}", {}, pairs=pairs))


def _name(seed: int) -> str:
    return hashlib.sha256(f"generated {seed}".encode()).hexdigest()
