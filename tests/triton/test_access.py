"""A real Triton server that asks for TLS, a client certificate and a key."""

import re
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from pipeline.core.errors import TcpnError
from pipeline.serving.triton import access, server
from pipeline.serving.triton.repository import build_repository
from pipeline.stack.certificate import keep_certificate
from pipeline.stack.service import clean_environment, is_listening
from tests.support.cluster import add_receipts, documents, finish, tcpn, wait_for
from tests.support.ports import is_open
from tests.support.triton import LocalTriton

pytestmark = pytest.mark.servers

KEY = "0123456789abcdef"
PROTOCOLS = "health,metadata,inference,shared-memory,model-config,model-repository,statistics,trace,logging"


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return keep_certificate(tmp_path_factory.mktemp("tls") / "triton.pem", "triton")


@pytest.fixture(scope="module")
def triton(models, certificate, tmp_path_factory):
    triton = LocalTriton(tmp_path_factory.mktemp("repository"), certificate)
    build_repository(models["tag"], triton.repository, cpu=True)
    triton.start(options=[f"--grpc-restricted-protocol={PROTOCOLS}:tcpn-key={KEY}"])
    try:
        wait_for(lambda: triton.process.poll() is not None or is_listening(triton.port))
        yield triton
    finally:
        triton.kill()


@pytest.fixture
def credentials(certificate):
    return {access.CA: str(certificate), access.CERT: str(certificate), access.KEY: f"{KEY}\r\n"}


def test_commands_and_workers_get_in_and_keep_no_key(triton, credentials, tmp_path):
    environment, address = clean_environment() | credentials, f"grpcs://{triton.address}"
    names = add_receipts(tmp_path / "in", 2)
    for command in (("triton", "load", triton.address), ("extract", "in", "--out", "out", "--triton", address)):
        status, output = finish(tcpn(tmp_path / "log", environment, *command))
        assert status == 0, output
    assert documents(tmp_path / "out") == names
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({access.CA: "", access.CERT: "", access.KEY: ""}, "write grpcs://"),
        ({access.CA: ""}, "CERTIFICATE_VERIFY_FAILED"),
        ({access.CERT: ""}, "the certificates in"),
        ({access.CERT: "other.pem"}, "the certificates in"),
        ({access.KEY: ""}, "asks for its key"),
        ({access.KEY: f"{KEY}0"}, "asks for its key"),
    ],
)
def test_a_client_that_lacks_a_credential_is_told(models, triton, credentials, tmp_path, monkeypatch, changes, advice):
    monkeypatch.setattr(server, "GREETING_SECONDS", 0.1)
    monkeypatch.chdir(tmp_path)
    keep_certificate("other.pem", "triton")
    for name, value in (credentials | changes).items():
        monkeypatch.setenv(name, value)
    with closing(server.Server(triton.address)) as connection, pytest.raises(TcpnError, match=advice) as refusal:
        connection.serves(models["tag"])
    assert KEY not in str(refusal.value)


def test_other_users_can_read_neither_the_port_nor_the_shared_memory(triton, certificate):
    assert not is_open(triton.port, certificate.read_bytes())
    maps = " ".join(region.path for region in psutil.Process(triton.process.pid).memory_maps())
    regions = [Path(path) for path in re.findall(r"/dev/shm/\S+", maps)]
    assert regions
    assert [path for path in (certificate, *regions) if path.stat().st_mode & 0o077] == []
