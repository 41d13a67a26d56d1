"""Starts the whole stack in one folder, and stops it in reverse order."""

import fcntl
import os
import secrets
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from pydantic import BaseModel, Field

from pipeline.cluster.session import usable_cores
from pipeline.core.errors import TcpnError
from pipeline.core.versions import FORMAT_VERSION, check_version
from pipeline.serving.triton import access, local
from pipeline.stack.certificate import keep_certificate
from pipeline.stack.prefect_server import prefect_server, prefect_settings
from pipeline.stack.ray_cluster import ray_cluster
from pipeline.stack.s3_server import find_weed, make_bucket, s3_server, s3_settings
from pipeline.stack.service import HOST, Service, clean_environment, is_listening, port_or_free, python
from pipeline.storage.models import load_model

BUCKET = "tcpn"
INBOX = f"s3://{BUCKET}/inbox"
RESULTS = f"s3://{BUCKET}/results"

_SECRETS = "secrets.json"
_USUAL_PORTS = {"s3": 8333, "prefect": 4200, "ray": 8265, "triton": 8001}


def _secret() -> str:
    return secrets.token_hex(20)


class Secrets(BaseModel):
    format_version: int = FORMAT_VERSION
    s3_key: str = Field(default_factory=_secret)
    s3_secret: str = Field(default_factory=_secret)
    ray_token: str = Field(default_factory=_secret)
    prefect_password: str = Field(default_factory=_secret)


def run_stack(
    location: str,
    model: str | None,
    seconds: int,
    with_triton: bool,
    retraining: Sequence[str],
    log: Callable[[str], None],
) -> None:
    """Extracts `INBOX` into `RESULTS` every `seconds`, until this process is stopped or a service ends.

    `retraining` holds further options of `tcpn schedule`.
    """
    find_weed()
    if model is not None and "://" in model:  # The stack's services know no S3 but their own.
        raise TcpnError("The stack's model must be a folder on this machine.")
    loaded = load_model(model)
    folder = Path(location).expanduser().absolute()
    with _own_folder(folder) as keys, ExitStack() as running:
        stack = _Stack(folder, keys, running, with_triton)
        options: list[object] = [] if model is None else ["--model", Path(model).expanduser().absolute()]
        log(f"Starting, with logs in {stack.logs}")
        if with_triton:
            stack.start_triton(options)
        stack.start_servers()
        if with_triton:
            stack.run("triton-check", "triton", "check", stack.triton, "--wait", 600, *options)
            log(f"Triton at {stack.triton} agrees with model {loaded.version}.")
            options += ["--triton", stack.triton]
        stack.start_schedule(["--every", seconds, *options, *retraining])
        log(f"Prefect   http://{HOST}:{stack.ports['prefect']}")
        log(f"Ray       {stack.settings['RAY_API_SERVER_ADDRESS']}")
        log(f"S3        {stack.settings['AWS_ENDPOINT_URL']}")
        log(f"Settings  source {shlex.quote(str(folder / 'env'))}")
        log(f"Ready. Documents in {INBOX} go to {RESULTS} every {seconds} s. Ctrl-C stops the stack.")
        try:
            stack.watch()
        finally:
            log("Stopping.")


class _Stack:
    def __init__(self, folder: Path, keys: Secrets, running: ExitStack, with_triton: bool) -> None:
        self._folder = folder
        self._running = running
        self._services: list[Service] = []
        self.logs = folder / "logs"
        self.ports = {name: port_or_free(usual) for name, usual in _USUAL_PORTS.items()}
        self.triton = f"{access.TLS}{HOST}:{self.ports['triton']}"
        self.settings = {
            **s3_settings(self.ports["s3"], keys.s3_key, keys.s3_secret),
            **prefect_settings(folder / "prefect", self.ports["prefect"], keys.prefect_password),
            "RAY_API_SERVER_ADDRESS": f"http://{HOST}:{self.ports['ray']}",
            "RAY_AUTH_TOKEN": keys.ray_token,
        }
        self._certificate = folder / "triton.pem"
        if with_triton:
            keep_certificate(self._certificate, "triton")
            self.settings |= dict.fromkeys(access.FILES, str(self._certificate))
        self._environment = clean_environment() | self.settings
        self.logs.mkdir(exist_ok=True)
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in self.settings.items())
        _write_private(folder / "env", f"unset AWS_PROFILE AWS_SESSION_TOKEN AWS_ENDPOINT_URL_S3\n{exports}")

    def start_triton(self, options: list[object]) -> None:
        program, repository = self._folder / "triton", self._folder / "triton-models"
        local.install(program)
        follow = python("pipeline", "triton", "build", "--cpu", "--follow", "--out", repository, *options)
        self._keep(Service(self.logs / "triton-build.log", follow, self._environment)).wait_for_line("Wrote model")
        # Triton puts both paths in a shell command without quotes, so it gets plain names for them.
        links = Path(self._running.enter_context(tempfile.TemporaryDirectory(prefix="tcpn", dir="/tmp")))
        (links / "program").symlink_to(program)
        (links / "models").symlink_to(repository)
        command = local.server_command(links / "program", links / "models", self.ports["triton"], self._certificate)
        self._keep(Service(self.logs / "triton.log", *command, private=True))

    def start_servers(self) -> None:
        s3 = self._keep(s3_server(self.logs, self._folder / "s3", self.ports["s3"], self._environment))
        prefect = self._keep(prefect_server(self.logs, self.ports["prefect"], self._environment))
        ray = self._running.enter_context(ray_cluster(self.logs, self._environment))
        self._keep(ray.head(self.ports["ray"]))
        self._keep(ray.worker(usable_cores()))
        s3.wait_until(lambda: make_bucket(BUCKET, self.ports["s3"], self._environment))
        prefect.wait_until(lambda: is_listening(self.ports["prefect"]))

    def start_schedule(self, options: list[object]) -> None:
        command = python("pipeline", "schedule", INBOX, "--out", RESULTS, *options)
        self._keep(Service(self.logs / "schedule.log", command, self._environment)).wait_for_line("Serving ")

    def run(self, name: str, *arguments: object) -> None:
        """A `tcpn` command that must succeed."""
        with Service(self.logs / f"{name}.log", python("pipeline", *arguments), self._environment) as step:
            if step.process.wait():
                step.check()

    def watch(self) -> None:
        while True:
            for service in self._services:
                service.check()
            time.sleep(1)

    def _keep(self, service: AbstractContextManager[Service]) -> Service:
        self._services.append(self._running.enter_context(service))
        return self._services[-1]


@contextmanager
def _own_folder(folder: Path) -> Iterator[Secrets]:
    """Makes a private folder with new secrets, or opens that of an earlier start. One stack uses it at a time."""
    path = folder / _SECRETS
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            if any(entry.name != "triton" for entry in folder.iterdir()):
                raise TcpnError(f"{folder} holds other files: give the stack a folder of its own.")
            folder.chmod(0o700)
            _write_private(path, Secrets().model_dump_json())
        file = path.open()
    except OSError as error:
        raise TcpnError(f"Cannot use {folder}: {error.strerror}.") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TcpnError(f"A stack is already running in {folder}.") from None
        keys = Secrets.model_validate_json(file.read())
        check_version(keys.format_version, str(path))
        yield keys


def _write_private(path: Path, text: str) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
