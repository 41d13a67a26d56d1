"""The network as it runs after training: two graphs, with nothing between them."""

import torch
from torch import Tensor, nn

from pipeline.models.common.layers import take
from pipeline.models.common.sizes import TOP_SPANS, WINDOW, WINDOW_MARGIN
from pipeline.models.common.vocabulary import END, PADDING
from pipeline.models.tcpn.decoder import STATE, Decoder, Window
from pipeline.models.tcpn.encoder import Encoder

WORTH_DECODING = -3.0
"""A span that scores below this will not be a result, so the decoder spends no steps on it."""


def cut_windows(features: Tensor, characters: Tensor, starts: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The (B, G * width) features and characters around (B, G) span starts."""
    places = (starts[..., None] + torch.arange(width, device=starts.device) - WINDOW_MARGIN).flatten(1)
    clamped = places.clamp(min=0, max=features.shape[1] - 1)
    return take(features, clamped), characters.gather(1, clamped) * (places == clamped)


class EncoderGraph(nn.Module):
    """Gives each field's best spans, and the decoder's inputs for the (B, G) `copy_fields`."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(
        self,
        tokens: Tensor,
        features: Tensor,
        cells: Tensor,
        grid: Tensor,
        spans: Tensor,
        segments: Tensor,
        copy_fields: Tensor,
    ) -> tuple[Tensor, ...]:
        tokens, spans, fields = tokens.long(), spans.long(), copy_fields.long()
        encoded = self.encoder(tokens, features, cells.long(), grid.long(), spans, segments)
        scores, indices = encoded.spans.transpose(1, 2).topk(TOP_SPANS, dim=2)
        best = take(spans, indices[..., 0].gather(1, fields))
        lengths = (best[..., 1] - best[..., 0]) * (scores[..., 0].gather(1, fields) > WORTH_DECODING)
        memory, characters = cut_windows(encoded.features, tokens[..., 0], best[..., 0], WINDOW)
        return (
            scores,
            indices.int(),
            encoded.choices,
            memory.reshape(fields.shape[0], -1, WINDOW, memory.shape[2]),
            characters.reshape(fields.shape[0], -1, WINDOW).int(),
            torch.stack([fields, lengths], dim=-1).int(),
        )


class Begin(nn.Module):
    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, features: Tensor, tokens: Tensor, fields: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.decoder.window(features, tokens, fields, lengths))


class Advance(nn.Module):
    """One greedy step. The LSTM's gates are written out, because its cell does not export inside a loop."""

    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(
        self,
        memory: Tensor,
        keys: Tensor,
        tokens: Tensor,
        classes: Tensor,
        token: Tensor,
        position: Tensor,
        coverage: Tensor,
        state: Tensor,
        cell: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
        window = Window(memory, keys, tokens, classes)
        input_weight, state_weight, input_bias, state_bias = self.decoder.rnn.parameters()
        gates = self.decoder.rnn_input(window, token, position) @ input_weight.T + state @ state_weight.T
        enter, forget, content, leave = (gates + input_bias + state_bias).split(STATE, dim=-1)
        cell = forget.sigmoid() * cell + enter.sigmoid() * content.tanh()
        state = leave.sigmoid() * cell.tanh()
        coverage = (coverage + (torch.arange(WINDOW, device=token.device) == position[..., None]).float()).clamp(max=2)
        step = self.decoder.attend(window, state, token, position, coverage)
        # TensorRT has no scatter that adds, so equal tokens are summed with a mask.
        characters = torch.arange(self.decoder.predict.out_features, device=token.device)
        copied = step.attention @ (tokens[..., None] == characters).float()
        chance, token = (step.copy * copied + (1 - step.copy) * step.predicted).max(dim=-1)
        position = (step.attention * ((tokens[:, None] == token[..., None]).float() + 0.05)).argmax(dim=-1)
        return token, position, coverage, state, cell, chance.log()


class DecoderGraph(nn.Module):
    """The whole decoding loop, which stops once every value has ended.

    Gives the (B, G, WINDOW) tokens and the window positions they came from, and each value's (B, G) log probability.
    """

    def __init__(self, begin: nn.Module, advance: nn.Module) -> None:
        super().__init__()
        self.begin, self.advance = begin, advance
        self.end, self.padding, self.margin, self.steps, self.width = END, PADDING, WINDOW_MARGIN, WINDOW, STATE

    def forward(self, features: Tensor, tokens: Tensor, spans: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fields, lengths = spans[:, :, 0].flatten().long(), spans[:, :, 1].flatten().long()
        memory, keys, characters, classes = self.begin(
            features.flatten(0, 1), tokens.flatten(0, 1).long(), fields, lengths
        )
        token = torch.full_like(fields, self.end).unsqueeze(1)
        position = torch.full_like(token, self.margin - 1)
        coverage = torch.zeros_like(characters).float().unsqueeze(1)
        state = torch.zeros_like(token).float().unsqueeze(2).repeat(1, 1, self.width)
        cell = torch.zeros_like(state)
        running = (lengths > 0).long().unsqueeze(1)
        written, positions = torch.zeros_like(characters), torch.zeros_like(characters)
        score = torch.zeros_like(token).float()
        slots = torch.ones_like(characters).cumsum(dim=1) - 1
        t = 0
        while t < self.steps and bool(running.float().sum() > 0):
            token, position, coverage, state, cell, log_chance = self.advance(
                memory, keys, characters, classes, token, position, coverage, state, cell
            )
            slot = (slots == t).long() * running
            written, positions = written + slot * token, positions + slot * position
            score = score + log_chance * running.float()
            running = running * (token != self.end).long()
            t += 1
        return written.reshape_as(tokens).int(), positions.reshape_as(tokens).int(), score.reshape_as(spans[:, :, 0])
