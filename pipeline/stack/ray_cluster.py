"""A Ray head and its workers from `ray start`, with token authentication."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline.cluster.private import LOOPBACK_ONLY, NO_USAGE_REPORTS, private_home
from pipeline.stack.service import HOST, Service, free_ports, is_listening, python

_OBJECT_STORE_BYTES = 256 * 2**20  # Only names pass through it.


@dataclass(frozen=True)
class RayCluster:
    logs: Path
    home: Path
    address: str
    environment: Mapping[str, str]

    def head(self, dashboard_port: int) -> AbstractContextManager[Service]:
        """It offers no core: it runs each job's driver, which outlives the workers."""
        options = {
            "port": self.address.rpartition(":")[2],
            "dashboard-host": HOST,
            "dashboard-port": dashboard_port,
            "ray-client-server-port": free_ports(1)[0],
            "temp-dir": self.home / "r",
        }
        return self._node("ray-head", 0, "--head", "--no-monitor", *(f"--{k}={v}" for k, v in options.items()))

    def worker(self, cores: int, name: str = "ray-worker") -> AbstractContextManager[Service]:
        return self._node(name, cores, f"--address={self.address}")

    @contextmanager
    def _node(self, name: str, cores: int, *options: str) -> Iterator[Service]:
        """A node that is ready. Left to choose their own ports, its agents would get only seconds to start."""
        agent, agent_grpc, runtime_agent, metrics = free_ports(4)
        command = python(
            "pipeline.cluster.private",
            "start",
            "--block",
            "--disable-usage-stats",
            "--include-log-monitor=false",
            "--min-worker-port=0",
            "--max-worker-port=0",
            f"--node-ip-address={HOST}",
            f"--num-cpus={cores}",
            f"--object-store-memory={_OBJECT_STORE_BYTES}",
            f"--dashboard-agent-listen-port={agent}",
            f"--dashboard-agent-grpc-port={agent_grpc}",
            f"--runtime-env-agent-port={runtime_agent}",
            f"--metrics-export-port={metrics}",
            *options,
        )
        with Service(self.logs / f"{name}.log", command, self.environment) as node:
            node.wait_for_line("Ray runtime started")
            node.wait_until(lambda: is_listening(agent) and is_listening(runtime_agent))
            yield node


@contextmanager
def ray_cluster(logs: Path, environment: Mapping[str, str]) -> Iterator[RayCluster]:
    """A place for nodes. `environment` holds RAY_AUTH_TOKEN and the nodes' S3 settings."""
    # Under /tmp, because Ray's sockets lie below it and a socket's whole path has about 104 bytes.
    with tempfile.TemporaryDirectory(prefix="tcpn", dir="/tmp", ignore_cleanup_errors=True) as home:
        own = {
            **private_home(home),
            **LOOPBACK_ONLY,
            **NO_USAGE_REPORTS,
            "RAY_AUTH_MODE": "token",
            "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
            "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "300",
            "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "300",
            "RAY_enable_worker_prestart": "0",
        }
        yield RayCluster(logs, Path(home), f"{HOST}:{free_ports(1)[0]}", {**environment, **own})
