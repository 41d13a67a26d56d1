"""A real Triton server on loopback, which .ci/install-triton installs."""

import os
import re
import signal
import subprocess
from pathlib import Path

from pipeline.core.fields import Mode
from pipeline.models.common.sizes import BUCKETS
from pipeline.models.folder import Model
from pipeline.serving.triton.local import server_command
from pipeline.stack.service import free_ports

TOOLS = Path(__file__).parents[2] / ".tools" / "triton"
PROBES = 4 * len(BUCKETS)
"""Requests with which a run checks the server."""


def in_copy_mode(model):
    """Another version of the model, whose decoder spells out three fields."""
    fields = [
        entry.model_copy(update={"mode": Mode.COPY}) if entry.name in ("vendor_name", "date", "total") else entry
        for entry in model.manifest.fields
    ]
    return Model.build(model.manifest.model_copy(update={"fields": fields}), model.files)


class LocalTriton:
    def __init__(self, repository, certificate=None):
        assert TOOLS.exists(), "Run .ci/install-triton first."
        self.repository = repository
        self._certificate = certificate
        (self.port,) = free_ports(1)
        self.address = f"127.0.0.1:{self.port}"

    def start(self, control="poll", options=()):
        arguments, environment = server_command(TOOLS, self.repository, self.port, self._certificate)
        arguments = [argument.replace("mode=poll", f"mode={control}") for argument in arguments]
        self.process = subprocess.Popen([*arguments, *options], env=environment, start_new_session=True)

    def kill(self):
        """As a crash would, with the Python back end's processes."""
        maps = Path(f"/proc/{self.process.pid}/maps").read_text()
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        for region in map(Path, set(re.findall(r"/dev/shm/triton\S+", maps))):  # A killed server leaves them.
            region.unlink(missing_ok=True)
