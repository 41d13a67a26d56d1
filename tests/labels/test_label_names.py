import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.labels.names import printed_name, shortens


@pytest.mark.parametrize(
    ("label", "line", "name", "cut"),
    [
        ("GRUENWALD MOEB.", "Grünwald Möbelbau GmbH & Co. KG", "Grünwald Möbelbau GmbH & Co. KG", True),
        ("ORION INTL", "Orion International Ltd · 4 Dock Road", "Orion International Ltd", True),
        ("PENA ABOGADOS", "Proveedor: Peña Abogados S.L. B1234567", "Peña Abogados S.L.", False),
        ("3M DEUTSCHL", "3M Deutschland GmbH", "3M Deutschland GmbH", True),
        ("ORION LTD", "Orion Ltd, 4 Dock Road", "ORION LTD", False),
    ],
)
def test_the_printed_name_is_found(label, line, name, cut):
    assert printed_name(label, ["Invoice", line]) == (name, cut)


@pytest.mark.parametrize(
    "line", ["Or Ltd", "Store 12 Ltd", "Store 1 thanks you for your order and hopes to see you again", ""]
)
def test_other_text_is_no_name(line):
    assert printed_name("STORE 1", [line]) is None


@given(st.lists(st.text("bcdfgüñ", min_size=4, max_size=9), min_size=2, max_size=5), st.integers(4, 30))
def test_a_name_cut_off_anywhere_is_short_for_it(words, width):
    name = " ".join(words)
    assert shortens(name[:width].upper(), name) == (width < len(name))
    assert not shortens(name, name[:width])
