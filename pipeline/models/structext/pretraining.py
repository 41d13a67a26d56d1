"""The four tasks that need no labels."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.models.structext.batching import Inputs
from pipeline.models.structext.network import Network
from pipeline.models.structext.windows import TEXT, VISUAL

_CHOSEN_TOKENS, CHOSEN_SEGMENTS = 0.15, 0.08
_LONGEST, _SECTORS = 16, 8


class Pretraining(nn.Module):
    """The network with a head for each task. The heads are dropped afterwards."""

    vocabulary: Tensor

    def __init__(self, network: Network, vocabulary: list[int], mask_token: int, masked_segments: float) -> None:
        """Masked tokens are guessed among `vocabulary`, the sorted tokens that the documents use."""
        super().__init__()
        self.network, self._mask_token, self._masked_segments = network, mask_token, masked_segments
        self.register_buffer("vocabulary", torch.tensor(vocabulary))
        width = network.own.in_features
        self.words = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))
        self.word_bias = nn.Parameter(torch.zeros(len(vocabulary)))
        self.lengths, self.directions = nn.Linear(width, _LONGEST), nn.Linear(width, _SECTORS, bias=False)

    def dump(self) -> bytes:
        return self.network.dump()

    def forward(self, inputs: Inputs, random: np.random.Generator) -> dict[str, Tensor]:
        """Each task's loss on one window. The picture is not masked."""
        token, _, segment, modality = inputs.sequence[0].unbind(dim=1)

        def chances(count: int) -> Tensor:
            return inputs.traits.new_tensor(random.random(count))

        words = (modality == TEXT) & (segment > 0)
        whole = words & (chances(inputs.segments.shape[1]) < self._masked_segments)[segment]
        single = words & ~whole & (chances(len(token)) < _CHOSEN_TOKENS)
        fate, other = chances(len(token)), self.vocabulary[(chances(len(token)) * (len(self.vocabulary) - 1)).long()]
        sequence, traits = inputs.sequence.clone(), inputs.traits.clone()
        sequence[0, :, 0] = torch.where(single & (fate > 0.9), other, token)
        sequence[0, whole | (single & (fate < 0.8)), 0] = self._mask_token
        traits[0, whole | single, 4:] = 0
        features = self.network.transformer(sequence, traits, inputs.segments, inputs.pooled)[0].float()

        visual = features[modality == VISUAL][1:]
        begins_word = inputs.traits[0, :, -2] * words
        counts = begins_word.new_zeros(len(visual) + 1).index_add(0, segment, begins_word)[1:]
        return {
            "tokens": self._restore(features[single], token[single]),
            "segments": self._restore(features[whole], token[whole]),
            "length": functional.cross_entropy(self.lengths(visual), counts.long().clamp(max=_LONGEST - 1)),
            "direction": self._direct(visual, inputs.segments[0, 1 : len(visual) + 1, 4:]),
        }

    def _restore(self, features: Tensor, tokens: Tensor) -> Tensor:
        table = self.network.transformer.embeddings.words[self.vocabulary].float()
        logits = self.words(features) @ table.T + self.word_bias
        wanted = torch.searchsorted(self.vocabulary, tokens.contiguous())
        return functional.cross_entropy(logits.float(), wanted, reduction="sum") / max(len(tokens), 1)

    def _direct(self, visual: Tensor, boxes: Tensor) -> Tensor:
        """The head is linear, so the difference of its answers is its answer to the difference of two vectors."""
        centres, answers = (boxes[:, :2] + boxes[:, 2:]) / 2, self.directions(visual).float()
        across, down = (centres[None] - centres[:, None]).unbind(dim=2)
        sectors = (torch.atan2(down, across) * _SECTORS / (2 * math.pi)).round().long() % _SECTORS
        losses = functional.cross_entropy(
            (answers[None] - answers[:, None]).permute(0, 2, 1), sectors, reduction="none"
        )
        return (losses.sum() - losses.diagonal().sum()) / max(len(visual) * (len(visual) - 1), 1)
