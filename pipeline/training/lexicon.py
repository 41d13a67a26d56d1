"""Distils the lexicon: `python -m pipeline.training.lexicon`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from faker import Faker
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from pipeline.models.common.vocabulary import plain
from pipeline.models.structext.presets import Encoders
from pipeline.models.structext.pretrained import load_encoders
from pipeline.models.structext.tokens import Tokens
from pipeline.models.structext.transformer import Transformer
from pipeline.models.tcpn.lexicon import FILE, MEANING, SCALE, word_key
from pipeline.synthetic.wording import regions
from pipeline.training.loop import half_precision

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VOCABULARIES = ("google-bert/bert-base-uncased", "google-bert/bert-base-multilingual-cased")
"""Their whole words are the commonest of English, and of a hundred languages."""
MOST_WORDS = 100_000
_BATCH = 512


def main() -> None:
    trade = _distinct(word for region in regions().values() for texts in region.values() for word in _words(texts))
    words = _distinct([*trade, *_names(), *_common_words()])[:MOST_WORDS]
    vectors = _reduce(_embed(words), len(trade))
    keys, rows = np.unique(np.array([0, *map(word_key, words)], np.uint32), return_index=True)
    table = np.vstack([np.zeros(MEANING), np.column_stack([np.ones(len(words)), vectors])])[rows]
    np.savez(FILE, keys=keys, vectors=(table * SCALE).round().clip(-127, 127).astype(np.int8))
    print(f"{len(words):,} words in {FILE}")


def _words(texts: Iterable[str]) -> list[str]:
    return re.findall(r"[^\W\d_]{2,}", " ".join(texts))


def _distinct(words: Iterable[str]) -> list[str]:
    """The first spelling of each word in Latin letters."""
    first: dict[str, str] = {}
    for word in words:
        if max(word) < "ɐ":
            first.setdefault(plain(word), word)
    return list(first.values())


def _names() -> Iterator[str]:
    for locale in sorted({region["faker"][0] for region in regions().values()}):
        faker = Faker(locale)
        faker.seed_instance(0)
        yield from _words(f"{faker.first_name()} {faker.last_name()}" for _ in range(400))


def _common_words() -> Iterator[str]:
    for name in VOCABULARIES:
        vocabulary = json.loads(Path(hf_hub_download(name, "tokenizer.json")).read_bytes())["model"]["vocab"]
        yield from (word for word in vocabulary if word.isalpha() and len(word) > 1)
    pieces = json.loads(Path(hf_hub_download(TEACHER, "tokenizer.json")).read_bytes())["model"]["vocab"]
    yield from (piece[1:] for piece, _ in pieces if piece[0] == "▁" and piece[1:].isalpha() and len(piece) > 3)


@torch.no_grad()
def _embed(words: Sequence[str]) -> NDArray[np.float32]:
    """The teacher's sentence vector for each word alone, written as a caption or a name would be."""
    start = load_encoders(Encoders(TEACHER, None, 0))
    teacher = Transformer(start.shape, 0).eval()
    teacher.load_state_dict({name.partition(".")[2]: weight for name, weight in start.weights.items()}, strict=False)
    tokens, embeddings = Tokens(start.tokenizer), teacher.embeddings
    pieces = [[tokens.first, *tokens.of(word[0].upper() + word[1:]), tokens.last] for word in words]
    vectors = np.zeros((len(words), start.shape.width), np.float32)
    for length, alike in groupby(sorted(range(len(words)), key=lambda i: len(pieces[i])), lambda i: len(pieces[i])):
        for rows in torch.tensor(list(alike)).split(_BATCH):
            x = embeddings.words[torch.tensor([pieces[row] for row in rows.tolist()])].float()
            x = embeddings.norm(x + embeddings.positions.weight[:length] + embeddings.modalities.weight[0])
            no_layout = torch.zeros(len(rows), 1, length, 1)
            with half_precision("cpu"):
                for layer in teacher.layers:
                    x = layer(x, torch.zeros(len(rows), 1, 1, 32), no_layout, no_layout)
            vectors[rows] = x.float().mean(dim=1)
    return vectors


def _reduce(vectors: NDArray[np.float32], trade: int) -> NDArray[np.float32]:
    """Principal components, for which the first `trade` words, those of invoices, count as much as all others."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    weights = np.where(np.arange(len(unit)) < trade, 1 / trade, 1 / (len(unit) - trade))
    variances, axes = np.linalg.eigh(np.cov(unit.T, aweights=weights))
    kept = slice(-1, -MEANING, -1)
    reduced: NDArray[np.float32] = (unit - np.average(unit, 0, weights)) @ axes[:, kept] / np.sqrt(variances[kept]) / 2
    return reduced


if __name__ == "__main__":
    main()
