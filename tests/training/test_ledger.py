"""A ledger of invoices, with its short names and posting dates, must not cost the bundled model what it knows."""

import hashlib
import random
from dataclasses import replace
from datetime import date, timedelta

import pytest
from safetensors.torch import load
from typer.testing import CliRunner

from pipeline.cli.main import app
from pipeline.core.fields import Field, FieldType
from pipeline.extraction.extractor import Extractor
from pipeline.labels.field_settings import resolve_fields
from pipeline.labels.label import Label
from pipeline.models.file_names import WEIGHTS
from pipeline.storage.models import load_model
from pipeline.training.architectures import starting_from
from pipeline.training.base_fields import is_another_kind, with_base_fields
from pipeline.training.corpus import Labelled
from pipeline.training.label_checks import check_labels
from pipeline.training.trainer import Settings, prepare
from tests.support import shop
from tests.support.documents import receipt_pdf
from tests.support.texts import document

BUNDLED = load_model()
VENDORS = {
    "GRUENWALD MOEB.": "Grünwald Möbelbau GmbH",
    "ORION": "Orion Consulting Ltd",
    "TALBOT LOG": "Talbot Logistics Ltd",
}
SHORT = list(VENDORS)


def invoice(seed, title="Invoice"):
    """Rows of cells, and a ledger's row. Half are posted on the day that they are dated."""
    dice, short = random.Random(seed), SHORT[seed % 3]
    day, net = date(2025, dice.randint(1, 11), dice.randint(13, 22)), 5 * dice.randint(20, 900)
    rows = [
        (VENDORS[short],),
        ("14 King Street",),
        ("Manchester M2 6AG",),
        (title,),
        (f"{title} number:", f"INV-{4100 + seed}"),
        (f"{title} date:", f"{day:%d/%m/%Y}"),
        *[("Project:", f"PRJ-{7300 + seed}")] * (seed % 2),
        ("Subtotal", f"{net:.2f} GBP"),
        ("VAT 20%", f"{net * 0.2:.2f} GBP"),
        ("Total", f"{net * 1.2:.2f} GBP"),
    ]
    posted = day + timedelta(seed % 2 * 3)
    return rows, {
        "vendor_name": short,
        "date": posted.isoformat(),
        "total": f"{net * 1.2:.2f}",
        "project": f"PRJ-{7300 + seed}",
    }


def text_of(rows):
    return document("\n".join("".join(f"{cell:<28}" for cell in row) for row in rows))


def ledger(**renames):
    documents = []
    for seed in range(6):
        rows, values = invoice(seed)
        label = Label(f"{seed}.pdf", {renames.get(name, name): text for name, text in values.items()})
        documents.append(Labelled(hashlib.sha256(bytes([seed])).hexdigest(), text_of(rows), label))
    return documents


def fields_of(documents):
    return resolve_fields([each.label for each in documents])[0]


def checked(documents, base=BUNDLED):
    return check_labels(documents, fields_of(documents), base, None)


def column(documents, name):
    return [each.label.fields.get(name) for each in documents]


def relabelled(documents, name, texts):
    pairs = zip(documents, texts, strict=True)
    return [replace(each, label=replace(each.label, fields={name: text})) for each, text in pairs]


@pytest.mark.parametrize(("name", "base"), [("vendor_name", BUNDLED), ("creditor", BUNDLED), ("vendor_name", None)])
def test_short_names_teach_the_printed_ones(name, base):
    assert column(checked(ledger(vendor_name=name), base).documents, name) == [*VENDORS.values()] * 2


def test_a_new_field_may_be_the_first_words_of_a_phrase():
    brands = ["Grünwald", "Orion", "Talbot"] * 2
    assert column(checked(relabelled(ledger(), "brand", brands)).documents, "brand") == brands


def test_a_reviewers_value_stands():
    first, *rest = ledger()
    label = checked([replace(first, reviewed=frozenset({"vendor_name", "date"})), *rest]).documents[0].label
    assert label == first.label


@pytest.mark.parametrize("name", ["date", "posted"])
def test_posting_dates_teach_nothing(name):
    result = checked(ledger(date=name))
    assert column(result.documents, name) == [None] * 6
    assert any(note.startswith(f"{name} was not used") for note in result.notes)


def test_printed_dates_are_taught():
    days = [invoice(seed)[0][5][1] for seed in range(6)]
    assert column(checked(relabelled(ledger(), "date", days)).documents, "date") == days


def test_an_amount_booked_in_another_currency_is_not_scored():
    rows, values = invoice(7)
    foreign = text_of([[cell.replace("GBP", "USD") for cell in row] for row in rows])
    documents = [*ledger(), Labelled("1" * 64, foreign, Label("7.pdf", values | {"total": "77.31"}))]
    assert column(checked(documents).documents, "total") == [*column(ledger(), "total"), None]


def test_a_ledgers_own_type_codes_do_not_replace_the_categories():
    result = checked(relabelled(ledger(), "document_type", ["KR", "KG"] * 3))
    assert column(result.documents, "document_type") == [None] * 6


def test_a_column_that_repeats_a_field_is_pointed_out():
    assert "gross holds the same as total: to teach that, add --rename gross=total." in (
        checked(ledger(total="gross")).notes
    )


def test_invoices_under_other_column_names_are_not_another_kind_but_slips_are():
    invoices = ledger(vendor_name="creditor", date="posted", total="gross")
    assert not is_another_kind(BUNDLED, invoices, fields_of(invoices))
    assert is_another_kind(BUNDLED, [shop.labelled(seed) for seed in range(6)], shop.FIELDS)


def test_a_column_with_a_groups_name_takes_its_place():
    paths = [field.path for field in with_base_fields([Field("taxes", FieldType.AMOUNT)], BUNDLED)]
    assert [path for path in paths if path.startswith("taxes")] == ["taxes"]


@pytest.mark.parametrize(
    ("keep", "optional", "expected"),
    [
        (True, {}, {"date", "total"}),
        (True, {"gross": False, "date": True}, {"total", "gross"}),
        (False, {"vendor_name": True}, {"gross"}),
    ],
)
def test_which_fields_every_document_must_have(keep, optional, expected):
    documents = ledger(total="gross")
    fields = with_base_fields(fields_of(documents), BUNDLED) if keep else fields_of(documents)

    manifest, _ = prepare(
        documents, fields, Settings(architecture=starting_from(BUNDLED), preserve_base=keep, optional=optional), print
    )

    assert {entry.name for entry in manifest.fields if entry.expected} == expected
    assert {entry.name for entry in manifest.fields if entry.optional} == {name for name in optional if optional[name]}


@pytest.mark.usefixtures("ray_session")
def test_training_on_a_ledger_keeps_the_bundled_fields_signs_and_names(tmp_path):
    (tmp_path / "in").mkdir()
    lines = ["document;vendor_name;date;total;project"]
    for seed in range(12):
        rows, values = invoice(seed)
        (tmp_path / "in" / f"{seed}.pdf").write_bytes(receipt_pdf(rows))
        lines.append(";".join([f"{seed}.pdf", *values.values()]))
    (tmp_path / "ledger.csv").write_text("\n".join(lines))
    arguments = ["train", tmp_path / "in", "--labels", tmp_path / "ledger.csv", "--out", tmp_path / "model"]

    result = CliRunner().invoke(app, [*map(str, arguments), "--steps", "40"], catch_exceptions=False)

    assert result.exit_code == 0, result.output
    assert "too few to tell" in result.output and "On generated documents" in result.output
    model = load_model(str(tmp_path / "model"))
    assert [field.path for field in model.fields] == [*(field.path for field in BUNDLED.fields), "project"]
    assert {value for entry in model.manifest.fields for value in entry.known_values} == set(VENDORS.values())
    assert model.manifest.calibration.doubt == pytest.approx(BUNDLED.manifest.calibration.doubt, abs=1)
    assert "left as they are" in result.output
    old, new = (load(each.files[WEIGHTS]) for each in (BUNDLED, model))
    assert all(new[name].equal(old[name]) for name in old if new[name].shape == old[name].shape)
    projects = [Extractor(model).extract(text_of(invoice(seed)[0])).fields["project"] for seed in (101, 102)]
    assert [found and found.value for found in projects] == ["PRJ-7401", None]
    rows, values = invoice(100, "Credit note")
    fields = Extractor(model).extract(text_of(rows)).fields
    assert (fields["vendor_name"].value, str(fields["total"].value)) == ("Orion Consulting Ltd", f"-{values['total']}")
