from dataclasses import replace

import pytest

from pipeline.storage import erasing
from pipeline.storage.erasing import erase_rows
from pipeline.storage.lease import Lease
from pipeline.storage.result_writer import ResultWriter
from pipeline.storage.results import Failure, encode_results, read_table, table_files
from pipeline.storage.store import open_store
from pipeline.synthetic.fields import FIELDS
from tests.support.results import START, commit, result


@pytest.mark.parametrize("writes", range(5))
def test_erasing_can_be_killed_at_any_write_and_leaves_the_rest(tmp_path, monkeypatch, writes):
    dest = open_store(str(tmp_path))
    gone, kept = replace(result("m.eml/a", {}), container="/in/m.eml"), result("b", {})

    def without(name, container=None):
        return Failure(f"/in/{name}", name, "1", "empty", "", START, None, container)

    def encode(*arguments, left=iter(range(writes))):  # noqa: B008
        next(left)
        return encode_table(*arguments)

    with Lease(dest) as lease:
        writer = ResultWriter(dest, lease, FIELDS)
        commit(writer, [gone, kept])
        dest.write("revisions/000000/000000000.parquet", encode_results([gone], FIELDS))
        writer.commit_failures([without("m.eml/a", "/in/m.eml"), without("m.eml/c", "/in/m.eml"), without("d")])
        writer.commit_skips([without("m.eml/logo", "/in/m.eml"), without("e")])
        writer.save_index()
        encode_table = erasing.encode_table
        with monkeypatch.context() as patched:
            patched.setattr(erasing, "encode_table", encode)
            try:
                erased = erase_rows(dest, lease, {gone.sha256}, {"/in/d"})
            except StopIteration:
                erased = 0
        assert erased + erase_rows(dest, lease, {gone.sha256}, {"/in/d"}) == 1
        left = [
            [read_table(dest, file.key)[0]["document"].to_pylist() for file in table_files(dest, table)]
            for table in ("documents/", "revisions/", "failures/", "skipped/")
        ]
        assert left == [[["b"]], [[]], [["m.eml/c"]], [["e"]]]
        assert commit(ResultWriter(dest, lease, FIELDS), [gone, kept]) == [gone.source]
