import subprocess
import sys

import pytest

import pipeline
from pipeline.batch.settings import ExtractionSettings
from pipeline.core.errors import TcpnError
from pipeline.serving.triton import access, server
from pipeline.stack.service import free_ports
from tests.support.documents import receipt_pdf


@pytest.mark.parametrize("address", ["", "localhost", "8001", "http://localhost:8001", "localhost:0", "a:70000"])
def test_an_address_is_a_host_and_a_port(address):
    with pytest.raises(TcpnError, match="HOST:PORT"):
        server.Server(address)


@pytest.mark.parametrize("address", ["grpcs://hidden@a:8001", "hidden@a:8001", "grpcs://a:8001?key=hidden"])
def test_a_key_in_the_address_is_neither_kept_nor_repeated(address):
    for call in (lambda: server.Server(address), lambda: ExtractionSettings(source="in", out="out", triton=address)):
        with pytest.raises(TcpnError, match=access.KEY) as refusal:
            call()
        assert "hidden" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        (access.KEY, "hidden\nkey", "one line of ASCII"),
        (access.CA, "hidden", "No such file"),
        (access.CERT, __file__, "no unencrypted certificate"),
        (access.CERT_KEY, __file__, "needs its certificate"),
    ],
)
def test_a_bad_credential_is_named_and_not_repeated(monkeypatch, name, value, cause):
    monkeypatch.setenv(name, value)
    with pytest.raises(TcpnError, match=cause) as refusal:
        server.Server("127.0.0.1:1")
    assert name in str(refusal.value) and "hidden" not in str(refusal.value)


def test_a_key_is_never_sent_without_tls(monkeypatch):
    assert access.tls_options("a:8001") == {}
    assert access.tls_options("grpcs://a:8001")["ssl"]
    monkeypatch.setenv(access.KEY, "key")
    assert access.tls_options("a:8001")["ssl"]


def test_a_run_without_its_server_stops_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "GREETING_SECONDS", 0.2)
    (tmp_path / "a.pdf").write_bytes(receipt_pdf())
    with pytest.raises(TcpnError, match="gave no answer"):
        pipeline.extract(tmp_path / "a.pdf", tmp_path / "out", triton=f"127.0.0.1:{free_ports(1)[0]}")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", [["build", "--cpu", "--out", "repository"], ["check", "127.0.0.1:0"]])
def test_a_missing_extra_is_named(tmp_path, command):
    code = "import sys; sys.modules['tritonclient'] = None; from pipeline.cli.main import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "triton", *command], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode == 2
    assert "pip install '.[triton]'" in done.stderr
