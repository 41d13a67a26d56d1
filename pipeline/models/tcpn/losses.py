"""The loss of a batch: the encoder's on spans, tags and choices, and the decoder's on spellings."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pipeline.models.common.examples import Example
from pipeline.models.common.layers import IMPOSSIBLE
from pipeline.models.common.losses import value_loss
from pipeline.models.common.sizes import Size, tight
from pipeline.models.manifest import Manifest
from pipeline.models.tcpn.encoder import Encoded
from pipeline.models.tcpn.inputs import Tile, choice_weights, pad
from pipeline.models.tcpn.network import Network
from pipeline.models.tcpn.sequence_loss import sequence_loss


def batch_loss(
    network: Network, manifest: Manifest, examples: Sequence[Example[Tile]], random: np.random.Generator
) -> Tensor:
    """The mean loss per document."""
    inputs = as_tensors([tile for example in examples for tile in example.tiles], network.encoder.barred.device)
    encoded: Encoded = network.encoder(**inputs)
    characters = inputs["tokens"][..., 0]
    ignored = [[tag in e.ignored for tag in range(encoded.tags.shape[-1])] for e in examples for _ in e.tiles]
    tags = encoded.tags.masked_fill(torch.tensor(ignored, device=characters.device)[:, None], IMPOSSIBLE)
    loss, chosen = value_loss(
        manifest, examples, encoded.spans, tags, _pooled(encoded.choices, examples), inputs["spans"], characters > 0
    )
    spellings = [target.spelling for example in examples for target in example.targets]
    return loss / len(examples) + sequence_loss(network.decoder, encoded, characters, chosen, spellings, random)


def _pooled(choices: Tensor, examples: Sequence[Example[Tile]]) -> Tensor:
    """Each tile's scores replaced by its document's."""
    weights = [torch.from_numpy(choice_weights(len(each.tiles))).expand(len(each.tiles), -1) for each in examples]
    mixing: Tensor = torch.block_diag(*weights)
    return (mixing.to(choices.device)[..., None] * choices).sum(dim=1)


def as_tensors(tiles: Sequence[Tile], device: torch.device) -> dict[str, Tensor]:
    """The encoder's inputs, with the least padding."""
    size = tight(Size(*np.max([tile.size for tile in tiles], axis=0).tolist()))
    inputs = {name: torch.from_numpy(array).to(device) for name, array in pad(tiles, size).items()}
    return {name: tensor if tensor.is_floating_point() else tensor.long() for name, tensor in inputs.items()}
