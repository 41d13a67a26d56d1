"""What release 0.1.0 stored opens whole.

That release wrote `dest/` from the example documents, and `views.json` is what its own views gave for it.
"""

import json
import shutil
from pathlib import Path

import duckdb
import pytest

import pipeline
from pipeline.storage.current import VIEW_SQL
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore

HERE = Path(__file__).parent
VIEWS = json.loads((HERE / "views.json").read_text())


@pytest.fixture
def dest(tmp_path):
    return shutil.copytree(HERE / "dest", tmp_path / "dest")


@pytest.mark.parametrize("view", VIEWS)
def test_its_views_give_what_they_gave(dest, view):
    rows = pipeline.query(dest, f"SELECT {', '.join(VIEWS[view][0])} FROM {view} ORDER BY ALL").to_pylist()
    assert json.loads(json.dumps(rows, default=str)) == VIEWS[view]


def test_the_sql_runs_on_its_files_alone(dest):
    found = duckdb.connect().execute(VIEW_SQL.replace("DEST/", f"{dest}/") + "SELECT count(*) FROM invoices")
    assert found.fetchone() == (len(VIEWS["invoices"]),)


def test_its_text_opens(dest):
    texts = TextStore(open_store(str(dest)))
    for row in VIEWS["documents"]:
        pages = texts.find(row["document"], row["sha256"]).decode().pages
        assert len(pages) == row["last_page"] and pages[0].lines


def test_a_run_adds_to_it_and_a_new_dest_takes_its_decisions(dest, tmp_path):
    receipt = HERE / "receipt-en.jpg"
    total = "SELECT source, fields.total.value::DOUBLE AS total FROM invoices WHERE document = 'receipt-en.jpg'"
    for out in (dest, tmp_path / "new"):
        assert pipeline.extract(receipt, out, text=dest).done == 1
        assert pipeline.query(out, total).to_pylist() == [{"source": str(receipt), "total": 9.5}]
