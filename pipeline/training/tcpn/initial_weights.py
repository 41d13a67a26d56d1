"""The weights that training begins with: random ones, or another model's."""

from collections.abc import Sequence

import numpy as np
import torch

from pipeline.models.common.examples import Example
from pipeline.models.file_names import WEIGHTS
from pipeline.models.folder import Model
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.batches import as_tensors
from pipeline.models.tcpn.inputs import Tile
from pipeline.models.tcpn.network import Network

TRIAL_DOCUMENTS = 24
USEFUL_DONOR = 0.1
NEW_TAG_ODDS = 4.0


def initial_weights(manifest: Manifest, base: Model | None, examples: Sequence[Example[Tile]]) -> bytes:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = Network(manifest)
        if base:
            _inherit(network, manifest, base, examples)
    return network.dump()


@torch.no_grad()
def _inherit(network: Network, manifest: Manifest, base: Model, examples: Sequence[Example[Tile]]) -> None:
    old = Network(base.manifest)
    (old.restore if base.manifest.format_version > 1 else old.restore_format_1)(base.files[WEIGHTS])
    donors = _donors(manifest, base.manifest, old, examples)
    old_choices = {value: i for i, (_, value) in enumerate(base.manifest.choices)}
    choices = {i: old_choices[value] for i, (_, value) in enumerate(manifest.choices) if value in old_choices}
    rows_by_layer = {
        "encoder.starts": donors,
        "encoder.ends": donors,
        "encoder.tags": {**donors, -1: -1},
        "encoder.choices": choices,
        "decoder.classes": donors,
    }
    for name, weight in network.named_parameters():
        inherited = old.get_parameter(name)
        rows = rows_by_layer.get(name.rpartition(".")[0])
        if rows is None:
            weight[: len(inherited)] = inherited  # New characters come after the old ones.
        else:
            # On trained features, random weights would give wild scores. A new field begins as absent everywhere.
            if name.startswith("encoder.tags"):
                weight[:] = inherited[-1] - NEW_TAG_ODDS * name.endswith("bias")
            elif name.startswith("encoder") and name.endswith("weight"):
                weight.zero_()
            weight[list(rows)] = inherited[list(rows.values())]


def _donors(manifest: Manifest, base: Manifest, old: Network, examples: Sequence[Example[Tile]]) -> dict[int, int]:
    """For each field, the old one that already finds most of its labels: `gross_amount` starts out as `total`."""
    found = np.zeros((len(manifest.fields), len(base.fields)))
    asked = np.zeros(len(manifest.fields))
    for example in examples[:: max(len(examples) // TRIAL_DOCUMENTS, 1)]:
        chances = []
        for tile in example.tiles:
            inputs = as_tensors([tile], torch.device("cpu"))
            inputs["tokens"][..., 0].clamp_(max=old.encoder.characters.num_embeddings - 1)
            chances.append(old.encoder(**inputs).spans[0].sigmoid().numpy())
        for target in example.targets:
            found[target.field] += np.max([chances[tile][span] for tile, span in target.places], axis=0)
            asked[target.field] += 1
    paths = [(field.path, field.type) for field in base.schema_fields]
    donors = {}
    for number, field in enumerate(manifest.schema_fields):
        merit = found[number] / max(asked[number], 1)
        merit += [1.0 * (path == field.path and type_ is field.type) for path, type_ in paths]
        merit *= [bool(entry.group) == bool(field.group) for entry in base.fields]
        if merit.max() > USEFUL_DONOR:
            donors[number] = int(merit.argmax())
    return donors
