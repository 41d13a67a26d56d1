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
        "all.zip",
        "x.xml",
        "mail.eml",
        "mail.MSG",
    ],
    "ignored": ["a/.DS_Store", "Thumbs.db", "a/._b.jpg", "a/", "a_$folder$", "__MACOSX/a.pdf", "~$book.xlsx", ".keep"],
    "other": ["labels.jsonl", "a/notes.TXT", "ledger.xlsx", "all.rar", "x.pdf.part", "mail.pst"],
}


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for kind, names in NAMES.items() for name in names])
def test_names_are_sorted(name, kind):
    assert classify(name) == kind
