import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.models.common.lattice import build_lattices
from pipeline.models.common.spans import PIECE
from pipeline.models.structext.linking import neighbours
from pipeline.models.structext.pretrained import load_encoders
from pipeline.models.structext.tokens import Tokens
from pipeline.models.structext.windows import POSITIONS, TEXT, bucket_for, cover
from tests.support.texts import document

ROWS = st.lists(st.text("ab 1.,:é发   ", min_size=1, max_size=230), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def tokens(encoders):
    return Tokens(load_encoders(encoders).tokenizer)


@settings(max_examples=25)
@given(ROWS, st.integers(1, 6))
def test_every_token_is_answered_for_once_in_a_window_that_is_served(tokens, rows, copies):
    text = document("\n".join(["Total", *rows] * copies))
    lattices = build_lattices(text)
    for lattice, covered in zip(lattices, cover(lattices, text, tokens), strict=True):
        laid = np.concatenate([window.sequence for window in covered.windows])[covered.slots]
        assert laid[:, 0].tolist() == [each for piece in PIECE.findall(lattice.text) for each in tokens.of(piece)]
        assert (laid[:, 3] == TEXT).all() and len(set(covered.slots)) == len(laid)
        for window in covered.windows:
            assert len(window.sequence) <= POSITIONS and len(window.segments) <= bucket_for(window) // 2
        first, end, _ = covered.spans.T
        assert (covered.pieces[first, 0] <= lattice.spans[:, 0]).all()
        assert (covered.pieces[end - 1, 1] >= lattice.spans[:, 1]).all()


def test_a_caption_shares_a_window_with_the_value_in_the_next_column(tokens):
    text = document("\n".join(f"postage{' ' * 30}{row}" for row in range(120)))
    (covered,) = cover(build_lattices(text), text, tokens)
    assert len(covered.windows) > 1
    for window in covered.windows:
        captions = (window.sequence[:, 0] == tokens.of("postage")[0]).sum()
        assert abs(2 * captions - (len(window.segments) - 1)) <= 2


def test_the_pairs_to_judge_grow_in_line_with_the_entities():
    boxes = np.array([[x, y, x + 4, y + 1] for y in range(0, 200, 2) for x in (0, 10, 50)], np.float32)
    pairs, geometry = neighbours(boxes)
    assert len(pairs) == len(geometry) < 40 * len(boxes) and np.isfinite(geometry).all()
    assert {(row, row + 2) for row in range(0, 300, 3)} <= set(map(tuple, pairs.tolist()))
