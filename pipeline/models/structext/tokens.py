"""Text as the tokens of a public text encoder."""

from functools import lru_cache

from pipeline.core.errors import TcpnError

_LONGEST_PIECE = 8
"""Tokens. A longer run of letters or digits keeps its first ones, and is still labelled as a whole."""
_SPECIAL = (("[CLS]", "[SEP]", "[MASK]", "[UNK]"), ("<s>", "</s>", "<mask>", "<unk>"))


class Tokens:
    """Each piece is tokenised by itself, so that every candidate span begins and ends between two tokens."""

    def __init__(self, definition: bytes) -> None:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(definition.decode())
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        found = ([self._tokenizer.token_to_id(name) for name in names] for names in _SPECIAL)
        special = next((ids for ids in found if None not in ids), None)
        if special is None:
            raise TcpnError("The text encoder's tokenizer has no [CLS], [SEP], [MASK] and [UNK]: it is not a BERT's.")
        self.first, self.last, self.mask, self._unknown = (int(each or 0) for each in special)
        self._word_start = self._tokenizer.token_to_id("▁")
        self.of = lru_cache(50_000)(self._of)

    def _of(self, piece: str) -> list[int]:
        ids = self._tokenizer.encode(piece, add_special_tokens=False).ids
        return [each for each in ids if each != self._word_start][:_LONGEST_PIECE] or [self._unknown]
