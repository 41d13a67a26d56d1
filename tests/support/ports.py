"""What a client without credentials gets from the ports of processes that a test has started."""

from contextlib import suppress

import grpc
import httpx
import psutil

from pipeline.stack.service import HOST

_PATH = "/api/version"
_METHODS = [
    "/inference.GRPCInferenceService/ServerMetadata",
    "/master_pb.Seaweed/Ping",
    "/volume_server_pb.VolumeServer/Ping",
    "/filer_pb.SeaweedFiler/Ping",
    "/ray.rpc.NodeInfoGcsService/GetAllNodeInfo",
    "/ray.rpc.NodeManagerService/GetSystemConfig",
    "/ray.rpc.ObjectManagerService/Pull",
    "/ray.rpc.CoreWorkerService/GetCoreWorkerStats",
    "/ray.rpc.ReporterService/HealthCheck",
    "/ray.rpc.RayletDriver/ClusterInfo",
]
_SECONDS = 30


def listening(processes):
    """Each port, with its process."""
    ports = {}
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            ports |= {c.laddr.port: process for c in process.net_connections() if c.status == psutil.CONN_LISTEN}
    return ports


def is_open(port, certificate=None):
    """Whether HTTP or gRPC gets any answer but a refusal. The client trusts `certificate`, and presents none."""
    for scheme in ("http", "https"):
        with suppress(httpx.TransportError):
            reply = httpx.get(f"{scheme}://{HOST}:{port}{_PATH}", verify=False, trust_env=False, timeout=_SECONDS)
            if reply.status_code not in (401, 403) and "to an HTTPS server" not in reply.text:
                return True
    target, options = f"{HOST}:{port}", [("grpc.enable_http_proxy", 0)]
    channels = [grpc.insecure_channel(target, options)]
    channels += [grpc.secure_channel(target, grpc.ssl_channel_credentials(certificate), options)] if certificate else []
    for channel in channels:
        with channel:
            answers = {channel.unary_unary(method).future(b"", _SECONDS).code().name for method in _METHODS}
        if answers == {"UNIMPLEMENTED"} or answers - {"UNIMPLEMENTED", "UNAVAILABLE", "UNAUTHENTICATED"}:
            return True
    return False
