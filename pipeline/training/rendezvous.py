"""How TorchTrainer's workers find each other without listening beyond Ray's own address.

The stock rendezvous gives torch a port, and torch then listens on every interface, without a password. No setting of
either changes that, but torch also takes a socket that is already bound.
"""

import os
import socket
from datetime import timedelta
from ipaddress import ip_address
from typing import Any

import ray
from ray.train.backend import Backend
from ray.train.torch import TorchConfig
from torch import distributed


class NodeAddressConfig(TorchConfig):
    """Listens only on the address of the first worker's node, which is loopback on a private Ray."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _NodeAddressBackend


class _NodeAddressBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        if len(worker_group) > 1:
            worker_group.execute(_join, backend_config, *worker_group.execute_single(0, _listen))


def _listen() -> tuple[str, int, int]:
    """The host, the port, and the socket's descriptor in this process."""
    host = ray.util.get_node_ip_address()
    listener = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    return host, listener.getsockname()[1], listener.detach()


def _join(config: TorchConfig, host: str, port: int, descriptor: int) -> None:
    context, timeout = ray.train.get_context(), timedelta(seconds=config.timeout_s)
    rank, workers = context.get_world_rank(), context.get_world_size()
    if ip_address(host).is_loopback:
        os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = socket.if_nameindex()[0][1]
    store = distributed.TCPStore(  # type: ignore[attr-defined]
        host, port, workers, is_master=rank == 0, master_listen_fd=None if rank else descriptor
    )
    distributed.init_process_group(config.backend, store=store, rank=rank, world_size=workers, timeout=timeout)
