import os
import shutil
import sys
import threading
from itertools import count

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipeline
from pipeline.batch import backlog, committer, extract_step, fetching, job, steps
from pipeline.batch.reading import read_texts
from pipeline.storage.results import read_extractions
from tests.support.documents import encoded, receipt_image, receipt_pdf


def invoice(number):
    return receipt_pdf((("Corner Bakery Ltd",), ("Date", "25/12/2018"), ("Total", f"{number}.80")))


def rows(dest, columns="document", table="documents"):
    return duckdb.sql(f"SELECT {columns} FROM '{dest}/{table}/**/*.parquet' ORDER BY ALL").fetchall()


def forbidden(*_):
    raise AssertionError("This was not to be needed.")


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.pdf").write_bytes(invoice(1))
    return tmp_path / "in"


@pytest.fixture
def no_ray(monkeypatch):
    monkeypatch.setattr(steps, "ray_session", forbidden)


def test_a_mixed_folder_runs_in_actors_and_a_second_run_does_nothing(source, ray_session, request):
    (source / "März 1").mkdir()
    (source / "März 1/b.png").write_bytes(encoded(receipt_image()))
    shutil.copy(source / "a.pdf", source / "twin.pdf")
    (source / "bad.pdf").write_bytes(b"not a document")
    (source / "notes.txt").write_text("hello")
    (source / ".DS_Store").write_text("")
    dest = source / "out"
    first = pipeline.extract(source, dest)
    assert (first.done, first.failed, first.not_documents) == (3, 1, 1)
    assert rows(dest) == [("März 1/b.png",), ("a.pdf",), ("twin.pdf",)]
    assert rows(dest, "document, reason", "failures") == [("bad.pdf", "unreadable")]
    assert len(list(dest.glob("text/*/*"))) == 2
    assert read_extractions(str(dest))[1]["März 1/b.png"] == pipeline.extract_file(source / "März 1/b.png")

    request.getfixturevalue("no_ray")
    second = pipeline.extract(source, dest)
    assert (second.done, second.failed, second.skipped, second.failed_before, second.not_documents) == (0, 0, 3, 1, 1)
    assert pipeline.extract(source, dest, retry_failed=True).failed == 1


def test_touched_copied_and_changed_files(source, tmp_path, no_ray, monkeypatch):
    dest = tmp_path / "out"
    pipeline.extract(source, dest)
    with monkeypatch.context() as patched:
        patched.setattr("pipeline.ocr.isolated.IsolatedReader.read", forbidden)
        os.utime(source / "a.pdf", (1, 1))
        assert pipeline.extract(source, dest).skipped == 1
        assert pipeline.extract(source, tmp_path / "other", text=dest).done == 1
        assert read_extractions(str(tmp_path / "other")) == read_extractions(str(dest))
        with monkeypatch.context() as unfetched:
            unfetched.setattr(extract_step, "fetch", forbidden)
            assert pipeline.extract(source, dest).skipped == 1
        shutil.copy(source / "a.pdf", source / "copy.pdf")
        assert pipeline.extract(source, dest).done == 1
    (source / "a.pdf").write_bytes(invoice(2))
    pipeline.extract(source, dest)
    flagged = rows(dest, "document, 'new_content_under_old_name' IN review_reasons")
    assert flagged == [("a.pdf", False), ("a.pdf", True), ("copy.pdf", False)]


def test_rows_are_committed_while_the_run_waits_and_on_ctrl_c(source, tmp_path, no_ray, monkeypatch):
    def interrupt(finished, _):
        if finished:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pipeline.extract(source, tmp_path / "stopped", progress=interrupt)
    assert rows(tmp_path / "stopped") == [("a.pdf",)]

    committed = threading.Event()

    def wait(finished, _):
        assert not finished or committed.wait(30)

    monkeypatch.setattr(committer, "SECONDS", 0.05)
    monkeypatch.setattr(job.Summary, "count_results", lambda _, results: results and committed.set())
    pipeline.extract(source, tmp_path / "slow", progress=wait)


def test_a_store_that_cannot_be_written_is_not_the_documents_fault(source, tmp_path, no_ray):
    dest = tmp_path / "out"
    dest.mkdir()
    (dest / "text").write_text("in the way")
    with pytest.raises(pipeline.TcpnError, match="Cannot write"):
        pipeline.extract(source, dest)
    assert not (dest / "failures").exists()
    (dest / "text").unlink()
    assert pipeline.extract(source, dest).done == 1


def test_deleted_and_oversized_files(source, tmp_path, no_ray, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_BYTES", 10)
    assert pipeline.extract(source, tmp_path / "one").failure_reasons == {"too_large": 1}
    monkeypatch.setattr(fetching, "MAX_BYTES", 10**6)
    summary = pipeline.extract(source, tmp_path / "two", progress=lambda *_: (source / "a.pdf").unlink(missing_ok=True))
    assert (summary.gone, summary.failed, summary.done) == (1, 0, 0)


def test_training_reads_only_what_is_not_known_and_names_what_is_missing(source, tmp_path, no_ray):
    pipeline.extract(source, tmp_path / "out")
    (source / "cafe\u0301.pdf").write_bytes(invoice(7))
    texts, failures = read_texts(str(source), ["a.pdf", "café.pdf", "lost.pdf"], str(tmp_path / "out"))
    assert list(texts) == ["a.pdf", "café.pdf"]
    assert any("7.80" in line.text for line in texts["café.pdf"][1].pages[0].lines)
    assert failures == {"lost.pdf": f"There is no such document in {source}."}


def test_an_unexpected_error_fails_its_document_with_a_traceback_and_keeps_the_text(
    source, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("pipeline.extraction.resolver.Resolver.resolve", lambda *_: 1 / 0)
    assert pipeline.extract(source, tmp_path / "out").failure_reasons == {"model_error": 1}
    [failure] = pipeline.query(tmp_path / "out", "FROM failures").to_pylist()
    assert "in settle" in failure["traceback"] and "ZeroDivisionError" in failure["traceback"]
    assert failure["traceback"] in caplog.text
    assert list(tmp_path.glob("out/text/*/*"))


class Tagging:
    """Says which actor had each document."""

    def __call__(self, documents):
        return pa.Table.from_pylist([{"key": os.fsencode(each.key), "actor": os.getpid()} for each in documents])


def test_one_pool_works_while_the_listing_goes_on(ray_session, monkeypatch):
    import ray

    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    monkeypatch.setattr(backlog, "MOST_WAITING", 20)
    names, working = [f"caf\udce9 {number}" for number in range(300)], threading.Event()

    def listing():
        for name in names:
            assert name != names[10] or working.wait(300)
            yield backlog.Listed(name, 1, "1")

    outcomes = []
    with backlog.Backlog(listing()) as todo, steps.open_pool(Tagging, todo) as pool:
        for block in pool.outcomes:
            working.set()
            outcomes += block.to_pylist()
        assert pool.call(os.getpid) != os.getpid()
    assert sorted(os.fsdecode(each["key"]) for each in outcomes) == sorted(names)
    assert len({each["actor"] for each in outcomes}) <= ray.cluster_resources()["CPU"]


@pytest.mark.parametrize("documents", [1, 7, 300, 20_000])
def test_blocks_cover_every_document_follow_its_time_and_end_small(documents):
    blocks = []
    with backlog.Backlog(backlog.Listed(str(number), 1, "1") for number in range(documents)) as todo:
        assert not todo.exceeds(documents)
        while block := todo.take(slots=2, most_out=1):
            blocks.append([int(each.key) for each in block.documents])
            todo.finish(block.number, len(block.documents), seconds=0.02 * len(block.documents))
    assert [number for block in blocks for number in block] == list(range(documents))
    first, last, largest = len(blocks[0]), len(blocks[-1]), max(map(len, blocks))
    if documents < 20_000:
        assert first <= 5 and last <= 2 and largest <= 50
    else:
        assert first <= 16 and last <= 10 and 199 <= largest <= 200


@given(st.integers(1, 200), st.integers(1, 5), st.randoms())
def test_every_document_is_finished_once_though_blocks_are_cut_short_or_lost(documents, slots, dice):
    finished, out = [], []
    with backlog.Backlog(backlog.Listed(str(number), 1, "1") for number in range(documents)) as todo:
        todo.exceeds(documents)
        for turn in count():
            while len(out) < slots and len(finished) + sum(len(block.documents) for block in out) < documents:
                out.append(todo.take(slots, most_out=slots))
            if not out:
                break
            if turn < 20 and dice.random() < 0.1:
                todo.take_back()
                out.clear()
                continue
            block = out.pop(dice.randrange(len(out)))
            done = dice.randint(1, len(block.documents))
            finished += [int(each.key) for each in block.documents[:done]]
            todo.finish(block.number, done, seconds=0.01 * done)
        assert todo.take(slots, most_out=slots) is None
    assert sorted(finished) == list(range(documents))


def test_a_block_that_takes_too_long_is_cut_short():
    assert list(backlog.Block(0, ["slow", "next"], seconds=-1).in_time()) == ["slow"]
    assert list(backlog.Block(0, ["quick", "next"], seconds=60).in_time()) == ["quick", "next"]


def test_a_listing_that_breaks_off_stops_the_run():
    def listing():
        yield backlog.Listed("a", 1, "1")
        raise pipeline.TcpnError("Cannot list.")

    with (
        pytest.raises(pipeline.TcpnError, match="Cannot list"),
        backlog.Backlog(listing()) as todo,
        steps.open_pool(Tagging, todo) as pool,
    ):
        list(pool.outcomes)
