"""The CPU form on a real Triton server."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tritonclient.grpc import InferenceServerClient, InferenceServerException

import pipeline
from pipeline.core.errors import TcpnError
from pipeline.core.text import DocumentText
from pipeline.extraction.extractor import Extractor
from pipeline.models.common.sizes import BUCKETS
from pipeline.models.file_names import ENCODER
from pipeline.models.folder import Model
from pipeline.models.tcpn.comparison import probe_tiles
from pipeline.models.tcpn.requests import run_tiles
from pipeline.serving.embedded import EmbeddedBackend
from pipeline.serving.triton import served_name, server
from pipeline.serving.triton.client import IN_FLIGHT, TritonBackend, require_served
from pipeline.serving.triton.comparison import differing_values
from pipeline.serving.triton.repository import build_repository
from pipeline.stack.service import Service, clean_environment, python
from pipeline.storage.models import save_model
from pipeline.storage.store import open_store
from pipeline.synthetic.generate import generate
from pipeline.training.registry import Registry
from tests.support.documents import receipt_pdf
from tests.support.s3 import s3  # noqa: F401
from tests.support.shop import slip
from tests.support.triton import PROBES, LocalTriton

pytestmark = pytest.mark.servers

START_SECONDS = 240


@pytest.fixture(scope="module")
def triton(models, tmp_path_factory):
    triton = LocalTriton(tmp_path_factory.mktemp("repository"))
    for model in models.values():
        build_repository(model, triton.repository, cpu=True)
    (triton.repository / ".staging" / "left by a killed build").mkdir(parents=True)
    triton.start()
    try:
        require_served(triton.address, models["copy"], START_SECONDS)
        yield triton
    finally:
        triton.kill()


@pytest.fixture
def promoted(models, tmp_path):
    """A version that the server has not seen, saved in `tmp_path / "model"`.

    No test takes a model out again: if the server is just loading it, it never loads another.
    """
    model = Model.build(models["tag"].manifest.model_copy(update={"ocr_engine": tmp_path.name}), models["tag"].files)
    save_model(model, str(tmp_path / "model"))
    return model


def tcpn(*arguments):
    return subprocess.run([sys.executable, "-m", "pipeline", *map(str, arguments)], capture_output=True, text=True)


def statistics(triton, name):
    with InferenceServerClient(triton.address) as client:
        return client.get_inference_statistics(name).model_stats[0]


def stored(dest, table):
    store = open_store(str(dest))
    keys = [entry.key for entry in store.list() if entry.key.startswith(f"{table}/")]
    return [row for key in keys for row in pq.read_table(pa.BufferReader(store.read(key))).to_pylist()]


def write_receipts(folder, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"{number:02}.pdf").write_bytes(receipt_pdf() + b"%%%d\n" % number)
    return folder


@pytest.mark.parametrize("mode", ["tag", "copy"])
def test_values_are_those_of_the_embedded_model(models, triton, mode):
    model = models[mode]
    with closing(TritonBackend(triton.address, model)) as backend:
        embedded, served = Extractor(model), Extractor(model, backend)
        for text in [*(generate(seed).text for seed in range(8)), DocumentText(())]:
            expected, given = embedded.extract(text), served.extract(text)
            assert not differing_values(expected, given)
            assert given.review_reasons == expected.review_reasons
            for name, found in expected.fields.items():
                assert not found or given.fields[name].confidence == pytest.approx(found.confidence, abs=1e-3)


def test_tiles_share_batches_and_each_gets_its_own_answer(models, triton):
    model = models["copy"]
    tiles = (probe_tiles(model.manifest, BUCKETS[0]) * IN_FLIGHT)[: IN_FLIGHT + 1] + probe_tiles(
        model.manifest, BUCKETS[1]
    )
    names = [f"{served_name(model)}_{part}" for part in ("encoder", "decoder")]
    before = [statistics(triton, name) for name in names]
    with closing(TritonBackend(triton.address, model)) as backend:
        given = run_tiles(backend, tiles, model.manifest)
    for name, old in zip(names, before, strict=True):
        new = statistics(triton, name)
        assert new.execution_count - old.execution_count < new.inference_count - old.inference_count == len(tiles)
    for expected, output in zip(run_tiles(EmbeddedBackend(model), tiles, model.manifest), given, strict=True):
        assert output["span_scores"][:, 0] == pytest.approx(expected["span_scores"][:, 0], abs=1e-2)
        assert expected["copy_tokens"].any()
        assert (output["copy_tokens"] == expected["copy_tokens"]).all()


def test_the_check_passes_on_every_bucket_and_on_documents(models, triton, tmp_path):
    save_model(models["copy"], str(tmp_path / "model"))
    done = tcpn("triton", "check", triton.address, "--model", tmp_path / "model", write_receipts(tmp_path / "in", 2))
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": same") == len(BUCKETS)
    assert "2 documents" in done.stdout


def test_a_structext_passes_the_check_with_the_embedded_values_and_pairs(triton, structext, tmp_path):
    save_model(structext, str(tmp_path / "model"))
    build_repository(structext, triton.repository, cpu=True)
    (tmp_path / "slip.pdf").write_bytes(receipt_pdf(slip(1)[0]))
    done = tcpn("triton", "check", triton.address, "--model", tmp_path / "model", tmp_path / "slip.pdf", "--wait", 120)
    assert (done.returncode, done.stdout.count("positions: same")) == (0, 3), done.stdout + done.stderr


def test_other_weights_fail_the_check_and_get_no_work(triton, promoted, tmp_path):
    import onnx

    graph = onnx.load_from_string(promoted.files[ENCODER])
    bias = next(weights for weights in graph.graph.initializer if weights.name == "encoder.starts.bias")
    bias.raw_data = (onnx.numpy_helper.to_array(bias) + 1).tobytes()
    build_repository(Model(promoted.files | {ENCODER: graph.SerializeToString()}), triton.repository, cpu=True)
    with closing(server.Server(triton.address)) as connection:
        connection.load(promoted)
    done = tcpn("triton", "check", triton.address, "--model", tmp_path / "model")
    assert (done.returncode, done.stdout.count("scores differ")) == (1, len(BUCKETS))
    with pytest.raises(TcpnError, match="gets no work"):
        source = write_receipts(tmp_path / "in", 1)
        pipeline.extract(source, tmp_path / "out", model=tmp_path / "model", triton=triton.address)
    assert stored(tmp_path / "out", "documents") == stored(tmp_path / "out", "failures") == []


def test_a_version_that_the_server_lacks_is_refused(triton, promoted, tmp_path):
    with pytest.raises(TcpnError, match=f"does not serve model {promoted.version}"):
        source = write_receipts(tmp_path / "in", 1)
        pipeline.extract(source, tmp_path / "out", model=tmp_path / "model", triton=triton.address)
    assert not (tmp_path / "out").exists()
    with closing(server.Server(triton.address)) as connection, pytest.raises(TcpnError, match="tcpn triton build"):
        connection.load(promoted)


def test_a_promotion_is_followed_under_traffic_and_awaited_by_a_run(models, triton, promoted, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "OUTAGE_SECONDS", 0)  # No retry may hide a failed request.
    old, registry = models["tag"], Registry(str(tmp_path / "registry"))
    for model in (old, promoted):
        registry.add(model)
    registry.promote(old.version, instead_of=None)
    source, tiles, stop = write_receipts(tmp_path / "in", 1), probe_tiles(old.manifest, BUCKETS[0])[:1], Event()
    options = {"model": registry.store.uri, "triton": triton.address}
    command = python("pipeline", "triton", "build", "--cpu", "--follow", "--model=registry", "--out", triton.repository)

    def traffic():
        answered = 0
        with closing(TritonBackend(triton.address, old)) as backend:
            while not stop.wait(0.02):
                answered += len(run_tiles(backend, tiles, old.manifest))
        return answered

    def promote_and_run_again(done, total):
        if not done:
            registry.promote(promoted.version, instead_of=old.version)
            pipeline.extract(source, tmp_path / "next", **options, on_wait=let_the_follower_go)

    def let_the_follower_go(message):
        waits.append(message)
        follower.process.send_signal(signal.SIGCONT)

    waits = []
    with ThreadPoolExecutor() as pool, Service(tmp_path / "log", command, clean_environment()) as follower:
        running = pool.submit(traffic)
        try:
            follower.wait_for_line(old.version)
            follower.process.send_signal(signal.SIGSTOP)
            pipeline.extract(source, tmp_path / "begun", **options, progress=promote_and_run_again)
        finally:
            stop.set()
        assert running.result() > 5
    assert len(waits) == 1 and promoted.version in waits[0]
    assert [row["model"] for run in ("begun", "next") for row in stored(tmp_path / run, "documents")] == [
        old.version,
        promoted.version,
    ]
    assert tcpn("triton", "load", triton.address, "--model", registry.store.uri).returncode == 0


def test_callers_cannot_load_or_unload_models(models, triton):
    with InferenceServerClient(triton.address) as client:
        for call in (client.load_model, client.unload_model):
            with pytest.raises(InferenceServerException, match="not allowed"):
                call(served_name(models["tag"]))


def test_load_tells_a_server_under_explicit_control(models, tmp_path):
    build_repository(models["tag"], tmp_path, cpu=True)
    other = LocalTriton(tmp_path)
    other.start("explicit")
    try:
        with closing(server.Server(other.address)) as connection:
            with pytest.raises(TcpnError, match="does not serve"):
                connection.require(models["tag"], 5)
            connection.load(models["tag"])
            connection.require(models["tag"])
    finally:
        other.kill()


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_a_run_outlasts_a_restart_of_the_server(models, triton, ray_session, tmp_path, place, request):
    dest = request.getfixturevalue("s3") if place == "s3" else tmp_path / "out"
    source, name, ended = write_receipts(tmp_path / "in", 40), served_name(models["tag"]), Event()
    require_served(triton.address, models["tag"], START_SECONDS)
    before = statistics(triton, name).inference_count + PROBES

    def crash_after_two_answers():
        while statistics(triton, name).inference_count < before + 2:
            if ended.wait(0.02):
                return
        triton.kill()
        ended.wait(2)
        triton.start()

    with ThreadPoolExecutor() as pool:
        crash = pool.submit(crash_after_two_answers)
        try:
            summary = pipeline.extract(source, dest, triton=triton.address)
        finally:
            ended.set()
        crash.result()
    assert 0 < statistics(triton, name).inference_count < 40, "The crash was not in the middle of the run."
    rows = stored(dest, "documents")
    assert (summary.done, summary.failed, stored(dest, "failures")) == (40, 0, [])
    assert sorted(row["document"] for row in rows) == sorted(path.name for path in source.iterdir())
    assert {row["fields"]["total"]["value"] for row in rows} == {
        pipeline.extract_file(source / "00.pdf").fields["total"].value
    }


def test_a_long_outage_ends_the_run_and_blames_no_document(models, triton, tmp_path, monkeypatch):
    monkeypatch.setattr(server, "OUTAGE_SECONDS", 1)
    document, dest = write_receipts(tmp_path / "in", 1) / "00.pdf", tmp_path / "out"
    require_served(triton.address, models["tag"], START_SECONDS)
    with pytest.raises(TcpnError, match="gave no answer"):
        pipeline.extract(document, dest, triton=triton.address, progress=lambda *_: triton.kill())
    triton.start()
    assert stored(dest, "failures") == stored(dest, "documents") == []
    require_served(triton.address, models["tag"], START_SECONDS)
    assert pipeline.extract(document, dest, triton=triton.address).done == len(stored(dest, "documents")) == 1
