import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import typer
from typer.testing import CliRunner

from pipeline.cli.evaluate import evaluate
from pipeline.core.errors import TcpnError
from pipeline.core.fields import Extraction, Field, FieldType, FieldValue
from pipeline.core.text import DocumentText, Line, Page
from pipeline.ocr.stored import StoredText
from pipeline.storage.results import DOCUMENTS, Result, encode_results
from pipeline.storage.store import open_store
from pipeline.storage.texts import GIVEN, TextStore

FIELDS = [Field("shop", FieldType.TEXT), Field("total", FieldType.AMOUNT)]
HOSTILE = "[/bold]\x1b[2J:smile:"


@pytest.fixture
def run(tmp_path):
    dest = open_store(str(tmp_path / "out"))
    results = []
    for name, shop, total in [("a.jpg", "Acme", "9.50"), ("b.jpg", HOSTILE, "20.00")]:
        sha256 = name[0] * 64
        line = Line.evenly_spaced(f"INV-{name[0]}1 {total}", (0, 0, 90, 9), GIVEN)
        TextStore(dest).put(sha256, StoredText.encode(DocumentText((Page(99, 99, (line,)),)), GIVEN))
        pairs = {"shop": (shop, shop), "total": (total, Decimal(total))}
        values = Extraction({key: FieldValue(*pair, "read", 0.9, 1, None) for key, pair in pairs.items()})
        results.append(Result(name, name, "1", sha256, 1, 1, "m", datetime.now(UTC), values))
    dest.write(f"{DOCUMENTS}1.parquet", encode_results(results, FIELDS))
    app = typer.Typer()
    app.command()(evaluate)

    def invoke(labels, *options):
        (tmp_path / "labels.csv").write_text(labels)
        arguments = [str(tmp_path / "out"), "--labels", str(tmp_path / "labels.csv"), *options]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return invoke


LABELS = "document;shop;Gross\na.jpg;ACME;9,5\nb.jpg;Bolt;21\nc.jpg;Cog;1\n;;31,5\n"


def test_table_shows_scores_and_what_went_wrong(run):
    output = run(LABELS)
    assert ["shop", "3", *["50.0", "33.3", "40.0"] * 2] in [line.split() for line in output.splitlines()]
    for text in ("[/bold] [2J:smile:", "Row 4: c.jpg", "Row 5 names no document", "gross: use --rename"):
        assert text in output
    assert "\x1b[2J" not in output


def test_json(run):
    report = json.loads(run(LABELS, "--json", "--rename", "gross=total"))
    assert [report["fields"]["total"][kind]["f1"] for kind in ("exact", "value")] == [0, 0.4]
    miss = {"document": "b.jpg", "row": 3, "field": "total", "label": "21", "text": "20.00", "value": "20.00"}
    assert miss in report["misses"]
    assert report["missing"] == [{"document": "c.jpg", "row": 4}]


def test_match_on_stored_text(run):
    report = json.loads(run("number,total\nINV-a1,9.5\nINV-z1,20\n", "--json", "--match-on", "number,total"))
    assert (report["overall"]["value"]["f1"], report["left_out"]) == (1, ["Row 3 matches no document."])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("file,total\na.jpg,9\n", "--match-on"),
        ("document,gross\na.jpg,9\n", "gross: use --rename"),
        ("document,total\nscans/a.jpg,9\n", "'scans/a.jpg', and results 'a.jpg'"),
    ],
)
def test_nothing_to_score_is_an_error(run, labels, message):
    with pytest.raises(TcpnError, match=message):
        run(labels)
