import pytest

from pipeline.documents.formats import classify

NAMES = {
    "document": [
        "a/b.JPG",
        "x.pdf",
        "x.HEIC",
        "scan",
        "fax.001",
        "fax.123",
        "Invoice 3.2.2024",
        "ACME Inc. May",
        "csv",
    ],
    "ignored": ["a/.DS_Store", "Thumbs.db", "a/._b.jpg", "a/", "a_$folder$", "__MACOSX/a.pdf", "~$book.xlsx", ".keep"],
    "other": ["labels.jsonl", "a/notes.TXT", "ledger.xlsx", "all.zip", "x.xml", "x.pdf.part", "mail.eml"],
}


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for kind, names in NAMES.items() for name in names])
def test_names_are_sorted(name, kind):
    assert classify(name) == kind
