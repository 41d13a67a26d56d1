"""The loss of a batch: the encoder's on spans, tags and choices, and the decoder's on spellings."""

import numpy as np
from torch import Tensor

from pipeline.models.common.layers import IMPOSSIBLE
from pipeline.models.common.losses import value_loss
from pipeline.models.tcpn.batches import Batch, on_device
from pipeline.models.tcpn.encoder import Encoded
from pipeline.models.tcpn.network import Network
from pipeline.models.tcpn.sequence_loss import sequence_loss


def batch_loss(network: Network, batch: Batch, random: np.random.Generator) -> Tensor:
    """The mean loss per document."""
    device = network.encoder.barred.device
    inputs, targets = on_device(batch.inputs, device), batch.targets.to(device)
    ignored, mixing = batch.ignored.to(device), batch.mixing.to(device)
    encoded: Encoded = network.encoder(**inputs)
    characters = inputs["tokens"][..., 0]
    tags = encoded.tags.masked_fill(ignored[:, None], IMPOSSIBLE)
    choices = (mixing[..., None] * encoded.choices).sum(dim=1)
    loss, chosen = value_loss(targets, encoded.spans, tags, choices, inputs["spans"], characters > 0)
    spelling = sequence_loss(network.decoder, encoded, characters, chosen, batch.spellings, random)
    return loss / len(targets.supervised) + spelling
