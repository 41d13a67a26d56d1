"""`tcpn train` on the real Ray Train, from a ledger export to results."""

import csv
from datetime import date
from decimal import Decimal

import pytest
from typer.testing import CliRunner

import pipeline
from pipeline.cli.main import app
from pipeline.core.errors import TcpnError
from pipeline.storage.models import load_model
from pipeline.training.api import train
from tests.support.documents import receipt_pdf
from tests.support.shop import slip


@pytest.fixture
def books(tmp_path):
    (tmp_path / "slips").mkdir()
    rows = []
    for seed in range(40):
        cells, values = slip(seed)
        (tmp_path / "slips" / f"{seed}.pdf").write_bytes(receipt_pdf(cells))
        rows.append({"document": f"{seed}.pdf", **values, "booked_by": "Quentin Zwolle"})
    rows[1]["postage"] = "12345.67"
    rows.append({**rows[0], "document": "lost.pdf"})
    with (tmp_path / "books.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return str(tmp_path / "slips"), str(tmp_path / "books.csv")


def extracted(tmp_path, seed):
    (tmp_path / "new.pdf").write_bytes(receipt_pdf(slip(seed)[0]))
    fields = pipeline.extract_file(str(tmp_path / "new.pdf"), model=str(tmp_path / "model")).fields
    return {name: found and found.value for name, found in fields.items()}


def expected(seed):
    values = slip(seed)[1]
    return values | {"shipped": date.fromisoformat(values["shipped"]), "postage": Decimal(values["postage"])}


@pytest.mark.usefixtures("ray_session")
def test_a_ledger_trains_new_fields_and_what_was_not_found_is_named(books, tmp_path):
    arguments = ["train", books[0], "--labels", books[1], "--out", str(tmp_path / "model"), "--steps", "60"]

    result = CliRunner().invoke(app, [*arguments, "--no-keep-fields"], catch_exceptions=False)

    assert result.exit_code == 0
    assert "Row 3, 1.pdf: postage '12345.67' was not found" in result.output
    assert "Row 42, lost.pdf: There is no such document" in result.output
    assert "do not show them: booked_by" in result.output
    assert extracted(tmp_path, 500) == expected(500)
    record = load_model(str(tmp_path / "model")).manifest.trained_on
    assert (record.documents + record.validation_documents, record.started_from) == (40, load_model().version)
    assert not list((tmp_path / "model").glob("checkpoint*"))


@pytest.mark.servers
@pytest.mark.usefixtures("ray_session")
def test_two_workers_train_one_model(books, tmp_path):
    train(*books, str(tmp_path / "model"), steps=60, workers=2, keep_fields=False)

    assert extracted(tmp_path, 501) == expected(501)


def test_an_existing_model_is_not_overwritten(books, tmp_path):
    (tmp_path / "manifest.json").write_text("{}")

    with pytest.raises(TcpnError, match="already holds a model"):
        train(*books, str(tmp_path))


def test_labels_without_file_names_ask_for_match_on(books, tmp_path):
    (tmp_path / "plain.csv").write_text("parcel_no,postage\n0012345,4.50\n")

    with pytest.raises(TcpnError, match="--match-on"):
        train(books[0], str(tmp_path / "plain.csv"), str(tmp_path / "model"))
