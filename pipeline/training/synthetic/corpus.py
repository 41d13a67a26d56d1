"""Generated documents in the form that training takes."""

import hashlib
from collections.abc import Iterator

from pipeline.fields.labels import Label
from pipeline.models.tcpn.examples import Roles
from pipeline.training.corpus import Labelled
from pipeline.training.synthetic.generate import generate


def generated_documents(count: int, held_out_below: int, first_seed: int = 0) -> Iterator[tuple[Labelled, Roles]]:
    """Past the first `held_out_below` none is scored, so none need be held out."""
    for seed in range(first_seed, first_seed + count):
        sample = generate(seed)
        name = hashlib.sha256(f"generated {seed}".encode()).hexdigest()
        sha256 = name if seed - first_seed < held_out_below else f"{1:08x}{name[8:]}"
        yield Labelled(sha256, sample.text, Label(f"generated/{seed}", sample.fields, sample.groups)), sample.places
