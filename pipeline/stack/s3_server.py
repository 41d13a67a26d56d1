"""SeaweedFS as an S3 server with one account."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from pipeline.core.errors import TcpnError
from pipeline.stack.certificate import keep_certificate
from pipeline.stack.service import HOST, Service, free_ports, is_listening

# A second guard on the files, for a release of SeaweedFS that lacks one of the TLS settings.
_SIGNING_KEYS = [f"WEED_JWT_{server}SIGNING_{use}KEY" for server in ("", "FILER_") for use in ("", "READ_")]


def s3_settings(port: int, key: str, secret: str) -> dict[str, str]:
    """What a client needs. The user's own AWS files are shut out."""
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def mutual_tls_settings(certificate: Path) -> dict[str, str]:
    """Closes every port but S3's own. These are the entries of SeaweedFS's security.toml, as variables."""
    grpc = [f"GRPC_{part}" for part in ("MASTER", "VOLUME", "FILER", "S3", "CLIENT")]
    https = [f"HTTPS_{part}" for part in ("MASTER", "VOLUME", "FILER", "CLIENT")]
    files = [f"{part}_{file}" for part in grpc + https for file in ("CERT", "KEY")]
    files += [f"{part}_CA" for part in ("GRPC", *https)]
    return {f"WEED_{name}": str(certificate) for name in files} | {"WEED_HTTPS_CLIENT_ENABLED": "true"}


def find_weed() -> str:
    weed = shutil.which("weed")
    if weed is None:
        raise TcpnError("The stack needs SeaweedFS: put its `weed` program, from conda-forge for one, on PATH.")
    return str(Path(weed).absolute())


@contextmanager
def s3_server(logs: Path, data: Path, port: int, environment: Mapping[str, str]) -> Iterator[Service]:
    """`environment` holds the `s3_settings`, whose keys become the account."""
    data.mkdir(exist_ok=True)
    ports = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    with tempfile.TemporaryDirectory(prefix="tcpn", dir="/tmp") as private:
        options = dict(zip([*ports, "s3.port.grpc"], free_ports(len(ports) + 1), strict=True)) | {
            "ip": HOST,
            "ip.bind": HOST,
            "dir": data,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 1000,
            "volume.preStopSeconds": 0,
            "filer.localSocket": f"{private}/filer",
            "s3.localSocket": f"{private}/s3",
            "s3.port": port,
            "s3.port.iceberg": 0,
        }
        command = [find_weed(), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        own = {name: secrets.token_hex(32) for name in _SIGNING_KEYS} | {"HOME": str(data)}
        own |= mutual_tls_settings(keep_certificate(Path(private, "s3.pem"), "s3"))
        with Service(logs / "s3.log", command, {**environment, **own}, private=True) as service:
            yield service


def make_bucket(bucket: str, port: int, environment: Mapping[str, str]) -> bool:
    """Whether the bucket now exists and takes writes."""
    if not is_listening(port):
        return False
    client = boto3.session.Session().client(
        "s3",
        environment["AWS_DEFAULT_REGION"],
        endpoint_url=environment["AWS_ENDPOINT_URL"],
        aws_access_key_id=environment["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=environment["AWS_SECRET_ACCESS_KEY"],
        config=Config(retries={"total_max_attempts": 1}, proxies={}),
    )
    with suppress(BotoCoreError, ClientError):
        with suppress(ClientError):  # It is there from an earlier start.
            client.create_bucket(Bucket=bucket)
        client.put_object(Bucket=bucket, Key=".ready", Body=b"ready")
        client.delete_object(Bucket=bucket, Key=".ready")
        return True
    return False
