import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipeline.core.text import DocumentText, Line, Page
from pipeline.models.common.lattice import build_lattices
from pipeline.models.common.sizes import bucket_for
from pipeline.models.common.spans import Kind
from pipeline.models.common.vocabulary import Vocabulary
from pipeline.models.tcpn.inputs import encode, pad
from tests.support.texts import document

coordinates = st.floats(0, 3000)
lines = st.builds(
    lambda text, x, y, width, height: Line.evenly_spaced(text, (x, y, x + width, y + height), "given"),
    st.text("ab1.,€İß发 \t\u00a0", max_size=30) | st.sampled_from(["x" * 700, "1," * 150]),
    coordinates,
    coordinates,
    coordinates,
    st.floats(0, 80),
)


def span_texts(lattice, *kinds):
    return [lattice.text[start:end] for start, end, kind in lattice.spans.tolist() if not kinds or kind in kinds]


@given(st.lists(lines, max_size=12))
def test_every_character_has_a_cell_of_its_own_in_a_size_that_is_served(page_lines):
    lattices = build_lattices(DocumentText((Page(6000, 4000, tuple(page_lines)),)))

    placed = {}
    for lattice, tile in zip(lattices, encode(lattices, Vocabulary()), strict=True):
        batch = pad([tile], bucket_for(tile.size))
        assert np.count_nonzero(batch["grid"]) == len(lattice.text)
        assert np.isfinite(batch["features"]).all()
        assert all(text and text == text.strip() for text in span_texts(lattice))
        placed |= {(lattice.row(i), lattice.cells[i, 1]): character for i, character in enumerate(lattice.text)}
    printed = "".join("".join(line.text.split()) for line in page_lines)
    assert sorted("".join(placed.values()).replace(" ", "")) == sorted(printed)


@given(st.permutations(document("Seller:       Client:\nAcme Ltd      Bolt GmbH\nTotal   9.00").pages[0].lines))
def test_the_order_in_which_lines_were_read_does_not_matter(shuffled):
    (lattice,) = build_lattices(DocumentText((Page(300, 100, tuple(shuffled)),)))

    assert lattice.text == "Seller: Acme Ltd Total Client: Bolt GmbH 9.00 "


def test_an_address_beside_another_is_one_span():
    (lattice,) = build_lattices(document("1 High St          2 Low Rd\nLeeds LS1          York YO1"))

    assert {"1 High St Leeds LS1", "2 Low Rd York YO1"} <= set(span_texts(lattice))
    assert "1 High St 2 Low Rd" not in span_texts(lattice)


def test_a_description_that_nearly_touches_the_next_column_stays_apart_from_it():
    layout = "Tea                 2\nScones with butter  6\nand jam\nCake                1"

    (lattice,) = build_lattices(document(layout))

    assert "Scones with butter and jam" in span_texts(lattice)


def test_a_row_stays_a_row_and_a_column_a_column():
    (lattice,) = build_lattices(document("Net        10.00\nTotal      12.00"))

    net, total, ten, twelve = (lattice.cells[lattice.text.index(word)] for word in ("Net", "Total", "10.", "12."))
    assert net[0] == ten[0] < total[0] == twelve[0]
    assert net[1] == total[1] < ten[1] == twelve[1]


def test_a_long_page_is_tiled_and_each_amount_is_a_candidate_once():
    amounts = [f"{number}.50" for number in range(400)]

    lattices = build_lattices(document("\n".join(f"Item      {amount}" for amount in amounts)))

    assert len(lattices) > 3
    assert [text for lattice in lattices for text in span_texts(lattice, Kind.AMOUNT)] == amounts


def test_blank_pages_have_no_lattice_and_keep_their_numbers():
    assert [lattice.page for lattice in build_lattices(document("", "Total 9.00", ""))] == [1]
