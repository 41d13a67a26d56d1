import json

import pypdfium2
import pytest
from PIL import Image

from pipeline.synthetic.examples import write_examples
from pipeline.synthetic.generate import generate
from pipeline.synthetic.render import to_pdf
from pipeline.synthetic.scope import Scope


@pytest.mark.parametrize("seed", [0, 1, 3, 11, 24])
def test_the_pdf_shows_the_total_at_its_place(seed):
    sample = generate(seed, noise=False, scope=Scope(document_types=["invoice", "receipt"]))
    index, (x0, y0, x1, y1) = sample.places["total"][0]
    page = pypdfium2.PdfDocument(to_pdf(sample))[index]
    height = page.get_height()
    shown = page.get_textpage().get_text_bounded(x0 + 1, height - y1 + 1, x1 - 1, height - y0 - 1)
    assert shown.strip(" €") == sample.fields["total"]


@pytest.mark.parametrize("language", ["pl", "cs"])
def test_the_pdf_keeps_central_european_letters(language):
    sample = generate(0, noise=False, scope=Scope(languages=[language]))
    shown = "".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(to_pdf(sample)))
    printed = {letter for page in sample.text.pages for line in page.lines for letter in line.text if letter > "ÿ"}
    assert len(printed) > 3 and printed <= set(shown)


def test_examples_are_written_with_their_labels(tmp_path):
    write_examples(tmp_path)
    labels = [json.loads(line) for line in (tmp_path / "labels.jsonl").read_text(encoding="utf-8").splitlines()]
    assert {label["document"] for label in labels} == {path.name for path in tmp_path.iterdir()} - {"labels.jsonl"}
    assert all(float(label["fields"]["total"]) > 0 for label in labels)
    assert len(pypdfium2.PdfDocument(tmp_path / "invoice-de-two-pages.pdf")) == 2
    formats = {Image.open(path).format for path in tmp_path.iterdir() if path.suffix not in (".pdf", ".jsonl")}
    assert formats == {"JPEG", "PNG", "TIFF"}
