"""A SOURCE, a DEST, runs of the command on them, and a reader of the results who never stops looking."""

import hashlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.storage.store import open_store
from tests.support.containers import invoice, mail, zipped

HERE = Path(__file__).parent


def wait_for(condition, seconds=400):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "This did not happen in time."
        time.sleep(0.05)


class Scene:
    def __init__(self, root, scratch, address=None):
        self.source, self.dest = open_store(f"{root}/in"), open_store(f"{root}/out")
        self.good = {}
        """The sha256 of each document that must end up in the results."""
        self.seen = 0
        """How many rows the watcher saw last."""
        self._address = address
        self._reads = scratch / "reads"
        self._reads.touch()
        self._runs = []
        self._files = {}
        self._error = None
        self._ended = threading.Event()
        self._watcher = threading.Thread(target=self._watch)

    def __enter__(self):
        self._watcher.start()
        return self

    def __exit__(self, *_):
        for run in self._runs:
            run.kill()
            run.communicate()
        self._ended.set()
        self._watcher.join()
        if self._error:
            raise self._error

    def add(self, key, data):
        self.source.write(key, data)
        self.good[key] = hashlib.sha256(data).hexdigest()

    def add_invoices(self, count):
        for number in range(len(self.good), len(self.good) + count):
            self.add(f"März {number:03}.pdf", invoice(number))

    def add_mail(self, count):
        """With a zip of so many invoices."""
        members = {f"{number}.pdf": invoice(number) for number in range(len(self.good), len(self.good) + count)}
        self.source.write("März.eml", bytes(mail({"all.zip": zipped(members)})))
        self.good |= {f"März.eml/all.zip/{name}": hashlib.sha256(data).hexdigest() for name, data in members.items()}

    def start(self, own_ray=False, **settings):
        command = [sys.executable, "-P", HERE / "driver.py", "extract", self.source.uri, "--out", self.dest.uri]
        command += [] if own_ray else ["--address", self._address]
        environment = os.environ | {"PYTHONPATH": str(HERE / "startup"), "READS": str(self._reads)} | settings
        run = subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self._runs.append(run)
        return run

    def finish(self, run, status=0):
        output = run.communicate(timeout=400)[0]
        assert run.returncode == status, output
        assert "Traceback" not in output, output
        return output

    def wait_for_rows(self, run, count):
        wait_for(lambda: self.seen >= count or run.poll() is not None or self._error)
        assert run.poll() is None, run.communicate()[0]

    def reads(self):
        """The actor's process id and the sha256, for each time that a reader was given a document."""
        return [(int(pid), sha256) for pid, sha256 in map(str.split, self._reads.read_text().splitlines())]

    def rows(self, table="documents", detail="sha256"):
        """What a plain glob gives. A half-written file would raise. A file is read again whenever it changes."""
        if self.dest.uri.startswith("s3://"):
            files = [entry for entry in self.dest.list(f"{table}/") if entry.key.endswith(".parquet")]
        else:
            paths = Path(self.dest.uri).glob(f"{table}/**/*.parquet")
            files = [self.dest.stat(str(path.relative_to(self.dest.uri))) for path in paths]
        for file in set(files) - self._files.keys():
            content = pq.ParquetFile(pa.BufferReader(self.dest.read(file.key))).read(use_threads=False)
            self._files[file] = content.select(["document", detail]).to_pylist()
        return sorted(tuple(row.values()) for file in files for row in self._files[file])

    def check(self, **failures):
        assert self.rows() == sorted(self.good.items())
        assert self.rows("failures", "reason") == sorted((f"{name}.pdf", why) for name, why in failures.items())

    def _watch(self):
        try:
            while not self._ended.wait(0.2):
                rows = self.rows()
                assert len(set(rows)) == len(rows) >= self.seen, rows
                self.seen = len(rows)
        except Exception as error:
            self._error = error
