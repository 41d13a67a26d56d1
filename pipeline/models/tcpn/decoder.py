"""The Copy-or-Predict decoder, which spells a value out from a window around its best span.

The paper feeds each step the soft context and coverage of the one before. Here a step is fed the one position that
the step before settled on. In training that position comes from the label's alignment, so all steps run at once.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pipeline.models.common.layers import IMPOSSIBLE, take
from pipeline.models.common.sizes import WINDOW_MARGIN
from pipeline.models.common.vocabulary import END, PADDING
from pipeline.models.tcpn.encoder import DEPTH

STATE = 128
ATTENTION = 24


class Window(NamedTuple):
    """What M values are decoded from."""

    memory: Tensor
    """(M, W, DEPTH)"""
    keys: Tensor
    """(M, W, ATTENTION) the terms of the attention that no step changes."""
    tokens: Tensor
    classes: Tensor
    """(M, DEPTH) class embeddings."""


class Step(NamedTuple):
    attention: Tensor
    """(M, T, W)"""
    predicted: Tensor
    """(M, T, V)"""
    copy: Tensor
    """(M, T, 1) the copy gate."""


class Decoder(nn.Module):
    def __init__(self, characters: int, fields: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(characters, DEPTH)
        self.classes = nn.Embedding(fields, DEPTH)
        self.inside = nn.Embedding(3, DEPTH)
        self.rnn = nn.LSTM(2 * DEPTH, STATE, batch_first=True)
        self.key = nn.Linear(DEPTH, ATTENTION)
        self.class_key = nn.Linear(DEPTH, ATTENTION, bias=False)
        self.query = nn.Linear(STATE, ATTENTION, bias=False)
        self.location = nn.Linear(4, ATTENTION, bias=False)
        self.energy = nn.Linear(ATTENTION, 1, bias=False)
        self.nearness = nn.Linear(4, 1, bias=False)
        self.predict = nn.Linear(DEPTH + STATE, characters)
        self.gate = nn.Linear(2 * DEPTH + STATE, 1)
        # Start as a plain copier: attend to the token after the last one.
        self.nearness.weight.data = torch.tensor([[-1.0, 4.0, 8.0, 3.0]])

    def window(self, features: Tensor, tokens: Tensor, fields: Tensor, lengths: Tensor) -> Window:
        """`lengths` are those of the spans, which begin at WINDOW_MARGIN."""
        places = torch.arange(tokens.shape[1], device=tokens.device) - WINDOW_MARGIN
        side = (places >= 0).long() + (places >= lengths[:, None]).long()
        tokens = tokens * (places < lengths[:, None] + WINDOW_MARGIN)
        memory = features + self.characters(tokens) + self.inside(side)
        classes = self.classes(fields)
        return Window(memory, self.key(memory) + self.class_key(classes)[:, None], tokens, classes)

    def rnn_input(self, window: Window, tokens: Tensor, positions: Tensor) -> Tensor:
        """From the (M, T) tokens and positions of the steps before. It holds the next token too, to look ahead."""
        ahead = take(window.memory, (positions + 1).clamp(max=window.tokens.shape[1] - 1))
        context = take(window.memory, positions) + window.classes[:, None]
        return torch.cat([context + self.characters(tokens), ahead], dim=-1)

    def attend(self, window: Window, states: Tensor, tokens: Tensor, positions: Tensor, coverage: Tensor) -> Step:
        offsets = torch.arange(window.tokens.shape[1], device=tokens.device) - positions[..., None]
        where = torch.stack([coverage, (offsets == 0).float(), (offsets == 1).float(), (offsets == 2).float()], -1)
        hidden = torch.tanh(window.keys[:, None] + self.query(states)[:, :, None] + self.location(where))
        energies = (self.energy(hidden) + self.nearness(where))[..., 0].float()
        attention = (energies + IMPOSSIBLE * (window.tokens == PADDING).float()[:, None]).softmax(dim=-1)
        both = torch.cat([attention @ window.memory, states], dim=-1)
        copy = torch.sigmoid(self.gate(torch.cat([both, self.characters(tokens)], dim=-1)).float())
        return Step(attention, self.predict(both).float().softmax(dim=-1), copy)

    def forward(self, window: Window, tokens: Tensor, positions: Tensor) -> Step:
        """All steps at once, given the (M, T) tokens to write and the positions they align with."""
        tokens = functional.pad(tokens[:, :-1], (1, 0), value=END)
        positions = functional.pad(positions[:, :-1], (1, 0), value=WINDOW_MARGIN - 1)
        coverage = functional.one_hot(positions, window.tokens.shape[1]).float().cumsum(dim=1).clamp(max=2)
        states, _ = self.rnn(self.rnn_input(window, tokens, positions))
        return self.attend(window, states, tokens, positions, coverage)
