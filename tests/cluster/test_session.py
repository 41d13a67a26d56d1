import os
import sys
from ipaddress import ip_address

import pytest

from pipeline.cluster import session
from pipeline.cluster.environment import environment


def test_ray_listens_on_loopback_alone_and_workers_have_the_real_home(ray_session):
    import ray

    psutil = sys.modules["psutil"]  # Ray brings its own copy.
    with session.ray_session():
        assert ray.get(ray.remote(lambda: os.environ["HOME"]).remote()) == os.environ["HOME"]
    assert ray.is_initialized()
    listening = []
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        try:
            listening += [ip_address(c.laddr.ip) for c in process.net_connections("tcp") if c.status == "LISTEN"]
        except psutil.NoSuchProcess:
            continue
    assert len(listening) >= 3
    assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in listening), listening


@pytest.mark.parametrize("before", [None, "kept"])
def test_the_environment_is_restored(monkeypatch, before):
    if before:
        monkeypatch.setenv("TCPN_TEST", before)
    with environment({"TCPN_TEST": "changed"}):
        assert os.environ["TCPN_TEST"] == "changed"
    assert os.environ.get("TCPN_TEST") == before
