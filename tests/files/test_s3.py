import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import pipeline
from pipeline.core.errors import TcpnError
from pipeline.files.base import DeniedError, NotFoundError, StoreError
from pipeline.storage.label_files import read_labels
from pipeline.storage.lease import Lease
from pipeline.storage.models import load_model, save_model
from pipeline.storage.results import read_extractions
from pipeline.storage.store import open_store
from tests.support.documents import receipt_pdf
from tests.support.proxy import s3_proxy
from tests.support.s3 import s3  # noqa: F401

pytestmark = pytest.mark.servers


@pytest.fixture
def proxy(monkeypatch):
    with s3_proxy() as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.fixture
def store(s3):  # noqa: F811
    return open_store(s3)


def in_turn(*faults):
    faults = iter(faults)
    return lambda *_: next(faults, None)


def test_odd_keys_come_back_as_they_were_written(store):
    keys = ["a b/Müller & Söhne.pdf", "a+b.pdf", "100%20.pdf", "e\u0301.pdf", "é.pdf", "q?x=1#2.pdf", "請求書.pdf"]
    for key in keys:
        store.write(key, key.encode())
    listed = list(store.list())
    assert sorted(entry.key for entry in listed) == sorted(keys)
    for entry in listed:
        assert store.read_versioned(entry.key) == (entry.key.encode(), entry.version)
        assert store.stat(entry.key) == entry
    assert store.stat("a b") is None
    store.delete("a+b.pdf")
    with pytest.raises(NotFoundError):
        store.read("a+b.pdf")


def test_a_listing_has_every_page_and_jumps_over_what_is_skipped(store, request):
    inside = [f"out/text/{number % 7}/é {number}" for number in range(2100)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda key: store.write(key, b""), ["a", *inside, "outer/b", "z"]))
    assert sorted(entry.key for entry in store.list()) == sorted(["a", *inside, "outer/b", "z"])
    proxy = request.getfixturevalue("proxy")
    assert [entry.key for entry in open_store(store.uri).list(skip=("out/",))] == ["a", "outer/b", "z"]
    assert len(proxy.requests) == 2


def test_one_of_many_writers_wins(store):
    contents = [b"%d" % number for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        created = list(threads.map(lambda data: store.create("key", data), contents))
        first = store.read("key")
        swapped = list(threads.map(lambda data: store.swap("key", first, data + b"!"), contents))
    assert created == [data == first for data in contents]
    assert swapped == [data + b"!" == store.read("key") for data in contents]
    assert sum(swapped) == 1
    assert not store.swap("missing", b"", b"x")


def test_throttling_a_lost_answer_and_a_broken_download_are_ridden_out(store, proxy):
    proxy.fault = in_turn("throttle", "lose_answer")
    assert store.create("key", b"content")
    proxy.fault = in_turn("lose_answer")
    assert not store.create("key", b"other")
    proxy.fault = in_turn("throttle", "cut", "cut")
    assert store.read("key") == b"content"


@pytest.mark.parametrize("fault", ["throttle", "too_many", "down", "cut"])
def test_a_lasting_outage_is_not_taken_for_a_missing_file(store, proxy, monkeypatch, fault):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    store.write("key", b"content")
    proxy.fault = lambda *_: fault
    with pytest.raises(StoreError, match=r"Cannot read s3://.*/key") as caught:
        store.read("key")
    assert type(caught.value) is StoreError


def test_a_second_write_of_a_key_within_a_second_is_tried_again(store, proxy):
    proxy.fault = in_turn("too_many", None, "too_many")
    assert store.create("key", b"first")
    assert not store.create("key", b"second")


def test_a_server_that_matches_only_bare_etags_holds_run_after_run(store, proxy):
    proxy.fault = lambda *_: "bare_etags"
    for _ in range(2):
        with Lease(open_store(store.uri), on_wait=pytest.fail) as lease:
            lease.renew()
    assert [fault for *_, fault in proxy.requests].count("mismatch") == 2
    store.write("key", b"old")
    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(lambda number: store.swap("key", b"old", b"%d" % number), range(4))) == 1


def test_a_server_that_matches_no_etag_is_named(store, proxy):
    with Lease(store):
        pass
    proxy.fault = lambda method, _: "mismatch" if method == "PUT" else None
    with pytest.raises(StoreError, match="refuses If-Match"), Lease(store):
        pass


def test_a_denial_names_the_permissions_of_a_kms_key(store, proxy):
    proxy.fault = lambda *_: "deny"
    with pytest.raises(DeniedError, match="needs kms:Decrypt"):
        store.read("key")
    with pytest.raises(DeniedError, match="needs kms:GenerateDataKey"):
        store.write("key", b"")


def test_a_server_that_ignores_conditions_is_refused(store):
    def drop_condition(params, **_):
        params.pop("IfNoneMatch", None)

    store._client.meta.events.register("before-parameter-build.s3.PutObject", drop_condition)
    with pytest.raises(TcpnError, match="ignores conditional writes"), Lease(store):
        pass


def test_wrong_keys_and_a_wrong_bucket_are_named(store, monkeypatch):
    with pytest.raises(TcpnError, match="bucket does not exist"):
        pipeline.extract("s3://no-such-bucket/in", store.uri)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(TcpnError, match="signature") as caught:
        pipeline.extract(store.locate("in"), store.locate("out"))
    assert "not-the-secret" not in str(caught.value)


def test_source_results_text_labels_and_model_are_all_on_s3(store, proxy, monkeypatch):
    document = "März 2024/reçu 1.pdf"
    source, first, second, model = map(store.locate, ("in", "in/results", "second", "model"))
    store.write(f"in/{document}", receipt_pdf())
    store.write("labels.csv", f"document,total\n{document},9.00\n".encode())
    save_model(load_model(None), model)
    assert pipeline.extract(source, first, model=model).done == 1

    proxy.requests.clear()
    assert pipeline.extract(source, first).skipped == 1
    assert proxy.requests
    assert not [path for _, path, _ in proxy.requests if path.endswith(".pdf")]

    monkeypatch.setattr("pipeline.ocr.isolated.IsolatedReader.read", lambda *_: pytest.fail("The text is stored."))
    assert pipeline.extract(store.locate("in/März 2024/"), second, text=first).done == 1
    assert read_extractions(first)[1][document] == read_extractions(second)[1]["reçu 1.pdf"]
    assert [label.document for label in read_labels(store.locate("labels.csv"))] == [document]


def test_extraction_needs_no_permission_to_delete(store, proxy):
    store.write("in/a.pdf", receipt_pdf())
    proxy.fault = lambda method, _: "deny" if method == "DELETE" else None
    assert pipeline.extract(store.locate("in"), store.locate("out")).done == 1
    assert [file.size for file in store.list("out/_state/parcels/")] == [0]


def test_the_metadata_service_is_not_asked_when_there_are_keys(store, monkeypatch):
    with s3_proxy() as metadata:  # A stand-in on loopback that answers nothing.
        metadata.fault = lambda *_: "down"
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", metadata.url)
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        monkeypatch.delenv("AWS_DEFAULT_REGION")
        store.write("key", b"content")
        assert not metadata.requests

        for name in [name for name in os.environ if name.endswith(("ACCESS_KEY", "ACCESS_KEY_ID"))]:
            monkeypatch.delenv(name)
        with pytest.raises(StoreError, match="credentials"):
            open_store(store.uri).read("key")
        assert metadata.requests  # Without keys, an instance's role is looked for.
