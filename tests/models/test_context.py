"""What the encoder is told about a token by the rest of its document, and by the lexicon."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.models.common.lattice import build_lattices
from pipeline.models.tcpn import relations
from pipeline.models.tcpn.context import CONTEXT, RECURRENCE, token_context
from pipeline.models.tcpn.lexicon import lexicon_rows, meanings
from tests.support.texts import document

FIRST = """\
Zorvex Ltd          Blandon Ltd
Date 03.04.2024     Due 03.05.2024
Planks     4     25.00     100.00
Screws     2     10.50      21.00"""
SECOND = """\
Subtotal                   121.00
VAT 20%                     24.20
Total                      145.20
www.zorvex.com"""


def marks(features, word):
    lattices = build_lattices(document(FIRST, SECOND))
    tile = next(number for number, lattice in enumerate(lattices) if word in lattice.text)
    return features(lattices)[tile][lattices[tile].text.index(word)]


def related(word):
    return set(np.flatnonzero(marks(relations.value_relations, word)))


def test_sums_products_and_taxes_are_seen_across_pages():
    assert related("100.00") >= {relations.PRODUCT, relations.COLUMN_TERM}
    assert related("121.00") == {relations.COLUMN_SUM, relations.TAXED, relations.COLUMN_TERM}
    assert relations.TAX in related("24.20")
    assert relations.GROSS in related("145.20")


def test_a_date_and_its_due_date_are_told_apart():
    assert related("03.04.2024") == {relations.EARLIEST, relations.TERM_START}
    assert related("03.05.2024") == {relations.LATEST, relations.TERM_END}


def test_a_name_knows_of_its_web_address_on_another_page():
    vendor, customer = (marks(token_context, name)[RECURRENCE].sum() for name in ("Zorvex", "Blandon"))

    assert vendor > customer


def test_words_of_like_meaning_lie_close_in_any_language():
    seller, vendor, lieferant, banana, unknown = (
        meanings(lexicon_rows(word))[0, 1:] for word in ("seller", "Vendor", "LIEFERANT", "banana", "zorvexq")
    )

    assert min(seller @ vendor, vendor @ lieferant) > max(seller @ banana, vendor @ banana)
    assert not unknown.any()


@given(st.lists(st.text("aZé19.,%/-@ \n", max_size=80), min_size=1, max_size=3))
def test_every_token_of_any_text_has_a_context_within_bounds(layouts):
    lattices = build_lattices(document("x", *layouts))

    for lattice, context in zip(lattices, token_context(lattices), strict=True):
        assert context.shape == (len(lattice.text), CONTEXT)
        assert ((context >= 0) & (context <= 1)).all()
