"""The snapshot saves work, and never changes an answer."""

import shutil
from dataclasses import replace
from decimal import Decimal as D

import pytest

from pipeline import query
from pipeline.files.base import DeniedError
from pipeline.files.folder import FolderStore
from pipeline.storage import packs, view_tables
from pipeline.storage.current import open_current
from pipeline.storage.parties import remember_parties
from pipeline.storage.results import DOCUMENTS, encode_results
from pipeline.storage.snapshot import take_snapshot
from pipeline.storage.store import open_store
from pipeline.storage.vendor_lists import Vendor
from pipeline.synthetic.fields import FIELDS
from tests.support.books import clerk, invoice
from tests.support.proxy import s3_proxy
from tests.support.results import add_results, result, subject
from tests.support.s3 import s3  # noqa: F401

ROWS = [invoice(f"{number}.pdf", total=D(10**number)) for number in range(4)]
SUM = "SELECT sum(fields.total.value) AS total FROM invoices"


def total(dest):
    return query(dest, SUM)["total"][0].as_py()


def fill(dest):
    for row in ROWS[:3]:
        add_results(dest, [row])
    return dest


def test_every_change_shows_and_nothing_else_is_read_again(tmp_path, monkeypatch):
    dest, store, read = fill(tmp_path), open_store(str(tmp_path)), []
    assert total(dest) == 111
    real = FolderStore.read_versioned
    monkeypatch.setattr(FolderStore, "read_versioned", lambda self, key: read.append(key) or real(self, key))
    with monkeypatch.context() as patch:
        patch.setattr(view_tables, "update", lambda *_: pytest.fail("The view was worked out again."))
        assert total(dest) == 111
    add_results(dest, ROWS[3:])
    clerk(dest).correct(subject(ROWS[0]), {"total": D(2)})
    assert total(dest) == 1112
    assert [key.split("/")[0] for key in read if not key.startswith("_state/")] == ["documents", "labels"]

    shutil.rmtree(dest / "labels")
    (dest / "documents/000000/000000001.parquet").unlink()
    store.write(f"{DOCUMENTS}000000/000000002.parquet", encode_results([], FIELDS))
    assert total(dest) == 1001
    remember_parties(store, None, [Vendor(id="V1", names=["Acme GmbH"])])
    assert query(dest, "SELECT DISTINCT vendor_id FROM invoices").to_pylist() == [{"vendor_id": "V1"}]
    assert sorted(path.name[:5] for path in (dest / packs.SNAPSHOT).iterdir()) == ["index", "pack-", "view-", "views"]


@pytest.mark.parametrize("name", ["index-", "pack-", "view-", "views"])
def test_a_damaged_snapshot_is_built_anew(tmp_path, name):
    assert total(fill(tmp_path)) == 111
    [path] = (tmp_path / packs.SNAPSHOT).glob(f"{name}*")
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + bytes(20) + data[len(data) // 2 + 20 :])
    assert total(tmp_path) == 111


def test_a_reader_needs_no_write_access_and_keeps_its_view_while_the_dest_changes(tmp_path, monkeypatch):
    def refuse(*_):
        raise DeniedError("Read-only file system.")

    assert total(fill(tmp_path)) == 111
    add_results(tmp_path, ROWS[3:])
    monkeypatch.setattr(FolderStore, "write", refuse)
    monkeypatch.setattr(FolderStore, "delete", refuse)
    with open_current(str(tmp_path)) as current:
        shutil.rmtree(tmp_path / "_state")
        shutil.rmtree(tmp_path / "documents")
        assert current.connection.sql(SUM).fetchall() == [(1111,)]


def test_packs_stay_few_and_hold_each_row_once(tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "_FEW_ROWS", 1)
    monkeypatch.setattr(packs, "OWN_PACK_ROWS", 5)
    fields, row = FIELDS[:1], result("a", {})
    add_results(tmp_path, [replace(row, sha256=f"large {number}") for number in range(5)], fields)
    for number in range(40):
        add_results(tmp_path, [replace(row, sha256=str(number))], fields)
        with take_snapshot(open_store(str(tmp_path))) as snapshot:
            assert sum(each.pack.rows for each in snapshot.packs) == number + 6 and len(snapshot.packs) <= 5
    assert snapshot.packs[0].pack.key == f"{DOCUMENTS}000000/000000000.parquet"
    assert query(tmp_path, "SELECT sha256 FROM invoices").num_rows == 45


@pytest.mark.servers
def test_on_s3_only_what_is_new_is_downloaded(s3, monkeypatch):  # noqa: F811
    assert total(fill(s3)) == 111
    add_results(s3, ROWS[3:])
    with s3_proxy() as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        for may_write, downloads in [(False, 1), (True, 1), (False, 0)]:
            proxy.requests.clear()
            proxy.fault = lambda method, _, may_write=may_write: None if may_write or method == "GET" else "deny"
            assert total(s3) == 1111
            assert sum(path.endswith(".parquet") for _, path, _ in proxy.requests) == downloads
