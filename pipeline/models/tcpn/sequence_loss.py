"""The decoder's losses."""

from collections.abc import Sequence

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from pipeline.models.common.layers import take
from pipeline.models.common.losses import Chosen
from pipeline.models.common.sizes import WINDOW_MARGIN
from pipeline.models.common.vocabulary import END, PADDING
from pipeline.models.tcpn.decoder import Decoder
from pipeline.models.tcpn.encoder import Encoded
from pipeline.models.tcpn.graphs import cut_windows

VALUES_PER_BATCH = 10
"""The decoder costs as much as the encoder for a few dozen values, and learns from fewer: this many, or one a tile."""
WEIGHT = 4.0


def sequence_loss(
    decoder: Decoder,
    encoded: Encoded,
    characters: Tensor,
    chosen: Chosen,
    spellings: Sequence[list[int]],
    random: np.random.Generator,
) -> Tensor:
    """Per token: the paper's sequence and tag losses, and attention on the token that the label aligns with."""
    if not spellings:
        return encoded.tags.new_zeros(())
    odds = np.array([6.0 if len(spelling) else 1.0 for spelling in spellings])
    count = min(max(VALUES_PER_BATCH, len(characters)), len(odds))
    picked = random.choice(len(odds), count, replace=False, p=odds / odds.sum()).tolist()
    tile, field, start, end = (column[picked] for column in chosen)
    width = _rounded(int((end - start).max()) + 2 * WINDOW_MARGIN)
    features, tokens = cut_windows(encoded.features[tile], characters[tile], start[:, None], width)
    window = decoder.window(features, tokens, field, end - start)
    wanted, positions = _scripts(tokens, (end - start).tolist(), [spellings[i] for i in picked])
    step = decoder(window, wanted, positions)

    copy = step.copy[..., 0]
    copied = (step.attention * (window.tokens[:, None] == wanted[..., None])).sum(dim=-1)
    chance = copy * copied + (1 - copy) * step.predicted.gather(2, wanted[..., None])[..., 0]
    attended = step.attention.gather(2, positions[..., None])[..., 0]
    most_attended = (start[:, None] - WINDOW_MARGIN + step.attention.argmax(dim=-1)).clamp(0, characters.shape[1] - 1)
    tags = take(encoded.tags[tile], most_attended).log_softmax(dim=-1)
    tagged = tags.gather(2, field[:, None, None].expand(-1, tags.shape[1], 1))[..., 0] * (copy > 0.5) * (wanted != END)
    per_token: Tensor = -(chance + 1e-9).log() - (attended + 1e-9).log() - 0.1 * tagged
    return WEIGHT * per_token[wanted != PADDING].mean()


def align_spelling(read: Sequence[int], spelling: Sequence[int]) -> list[int]:
    """For each token of the spelling, the position in `read` that it copies or mends. An added one stays behind."""
    positions: list[int] = []
    for edit in Levenshtein.opcodes(read, spelling):
        if edit.tag == "insert":
            positions += [edit.src_start - 1] * (edit.dest_end - edit.dest_start)
        elif edit.tag != "delete":
            positions += range(edit.src_start, edit.src_end)
    return positions


def _scripts(tokens: Tensor, lengths: list[int], spellings: list[list[int]]) -> tuple[Tensor, Tensor]:
    """The (M, T) tokens to write, ending with END, and their positions in the window."""
    scripts = []
    for window, length, spelling in zip(tokens.tolist(), lengths, spellings, strict=True):
        read = window[WINDOW_MARGIN : WINDOW_MARGIN + length]
        wanted = spelling or read
        scripts.append([[*wanted, END], [WINDOW_MARGIN + p for p in (*align_spelling(read, wanted), length)]])
    table = np.zeros((2, len(scripts), _rounded(max(len(wanted) for wanted, _ in scripts))), np.int64)
    for i, script in enumerate(scripts):
        table[:, i, : len(script[0])] = script
    both = torch.from_numpy(table).to(tokens.device)
    return both[0], both[1]


def _rounded(size: int) -> int:
    """Every new shape compiles new kernels, so sizes are kept to a few."""
    return size + -size % 16
