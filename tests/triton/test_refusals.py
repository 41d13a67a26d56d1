import subprocess
import sys

import pytest

import pipeline
from pipeline.errors import TcpnError
from pipeline.serving.triton import server
from pipeline.stack.service import free_ports
from tests.support.documents import receipt_pdf


@pytest.mark.parametrize("address", ["", "localhost", "8001", "http://localhost:8001", "localhost:0", "a:70000"])
def test_an_address_is_a_host_and_a_port(address):
    with pytest.raises(TcpnError, match="HOST:PORT"):
        server.Server(address)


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
