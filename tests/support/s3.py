"""A real S3 server on loopback, started when a test first needs it. Import the fixture `s3` to use it.

Its address and keys enter the environment on import, which is before any fixture runs. So the workers of the shared
Ray inherit them whichever of the two starts first, and no test can reach the developer's own AWS account.
"""

import atexit
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from pipeline.stack.service import free_ports

BUCKET = "tcpn-tests"
_TOOLS = Path(__file__).parents[2] / ".tools/seaweedfs/bin"


def _set_environment():
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    # Bound and not listening: the port is kept from others until the server takes it.
    _RESERVED.bind(("127.0.0.1", 0))
    os.environ.update(
        TCPN_TEST_S3="1",
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{_RESERVED.getsockname()[1]}",
        AWS_ACCESS_KEY_ID=secrets.token_hex(10),
        AWS_SECRET_ACCESS_KEY=secrets.token_hex(20),
        AWS_DEFAULT_REGION="us-east-1",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
    )


if "TCPN_TEST_S3" not in os.environ:  # A child process that imports this keeps its parent's server.
    _RESERVED = socket.socket()
    _set_environment()
ENVIRONMENT = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
PORT = int(ENVIRONMENT["AWS_ENDPOINT_URL"].rpartition(":")[2])


@cache
def server():
    """Starts the server once, makes `BUCKET`, and returns a boto3 client. The server stops with this process."""
    weed = shutil.which("weed", path=f"{_TOOLS}{os.pathsep}{os.environ['PATH']}")
    assert weed, "SeaweedFS is missing: run .ci/install-seaweedfs"
    folder = Path(tempfile.mkdtemp(prefix="weed"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    keys = {"accessKey": ENVIRONMENT["AWS_ACCESS_KEY_ID"], "secretKey": ENVIRONMENT["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "tests", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = _options(folder)
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    for part in ("master", "volume", "filer", "s3"):  # No option moves these sockets.
        atexit.register(Path(f"/tmp/seaweedfs-{part}-grpc-{options[f'{part}.port.grpc']}.sock").unlink, missing_ok=True)
    _RESERVED.close()
    environment = {"HOME": str(folder), "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}  # A second volume takes 10 s to come.
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    atexit.register(lambda: (process.kill(), process.wait()))
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        if _is_ready():
            return _client(tries=5)
        time.sleep(0.2)
    raise RuntimeError(f"SeaweedFS did not start:\n{(folder / 'log').read_text()[-3000:]}")


@pytest.fixture
def s3():
    """A fresh `s3://bucket/prefix`."""
    server()
    return f"s3://{BUCKET}/{secrets.token_hex(6)}"


def _options(folder):
    ports = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    return dict(zip([*ports, "s3.port.grpc"], free_ports(len(ports) + 1), strict=True)) | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": folder,
        "master.telemetry": "false",
        "master.peers": "none",  # A single master need not wait for an election.
        "master.volumeSizeLimitMB": 256,
        "volume.max": 100,
        "volume.minFreeSpace": "10MiB",
        "filer.localSocket": folder / "filer.sock",
        "s3.localSocket": folder / "s3.sock",
        "s3.config": folder / "s3.json",
        "s3.port": PORT,
        "s3.port.iceberg": 0,
    }


def _client(tries):
    config = Config(retries={"total_max_attempts": tries}, max_pool_connections=16)
    return boto3.session.Session().client("s3", endpoint_url=ENVIRONMENT["AWS_ENDPOINT_URL"], config=config)


def _is_ready():
    with suppress(OSError, BotoCoreError, ClientError):
        socket.create_connection(("127.0.0.1", PORT)).close()
        client = _client(tries=1)
        with suppress(ClientError):
            client.create_bucket(Bucket=BUCKET)
        client.put_object(Bucket=BUCKET, Key="ready", Body=b"ready")
        return True
    return False
