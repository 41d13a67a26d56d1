import pytest

from pipeline.labels.label import Label
from pipeline.synthetic.copies import copy_of
from pipeline.synthetic.generate import generate
from pipeline.values.identifiers import tax_number_holds
from tests.support.texts import document

TEXT = document("""\
Zorvex Timber Ltd                       Invoice number: INV-00417
Bill to:                                Date: 14 March 2025
Blandon Homes Inc
Total                                   1,264.00""")
LABEL = Label("a.pdf", {"vendor_name": "Zorvex Timber Ltd", "invoice_number": "INV-00417", "total": "1264.00"})


@pytest.mark.parametrize("seed", range(12))
def test_a_copy_keeps_the_geometry_and_prints_its_own_labels(seed):
    text, label = copy_of(TEXT, LABEL, str(seed))

    lines = text.pages[0].lines
    assert [line.box[:2] for line in lines] == [line.box[:2] for line in TEXT.pages[0].lines]
    assert all(len(line.edges) == len(line.text) + 1 and list(line.edges) == sorted(line.edges) for line in lines)
    assert lines[0].text == label.fields["vendor_name"]
    assert lines[1].text.endswith(label.fields["invoice_number"])
    assert lines[-1].text in ("1,264.00", "1.264,00")


def test_copies_differ_in_names_and_captions():
    copies = [copy_of(TEXT, LABEL, str(seed))[0].pages[0].lines for seed in range(12)]

    assert min(len({lines[number].text for lines in copies}) for number in (0, 2)) > 3


def test_generated_tax_numbers_have_right_check_digits():
    checked = [tax_number_holds(generate(seed).fields.get("vendor_tax_id") or "") for seed in range(40)]

    assert True in checked
    assert False not in checked
