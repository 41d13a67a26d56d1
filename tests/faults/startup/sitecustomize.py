"""Python runs this at the start of every process of a run under test. It plants the faults that no real file causes."""

import hashlib
import os
import signal
import sys
import time
from pathlib import Path

if os.environ.get("FAULT") == "worker_dies" and any("default_worker.py" in word for word in sys.orig_argv):
    os._exit(1)

if "pipeline.ocr.isolated" in sys.orig_argv:
    import pipeline.documents.pdf
    import pipeline.ocr.pdf_page  # noqa: F401 (loaded now, so that the short deadline need not cover it)
    from pipeline.core.text import DocumentText
    from pipeline.ocr.reader import Reader

    real_read = Reader.read

    def read(self, data, on_page, outdated=None):
        if not data.startswith(b"%PDF"):  # The test page after a crash, whose OCR would take seconds.
            return DocumentText(())
        with Path(os.environ["READS"]).open("a") as log:
            log.write(f"{os.getppid()} {hashlib.sha256(data).hexdigest()}\n")
        if data.endswith(b"crash"):
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(3600 if data.endswith(b"hang") else 0.1)  # A pace at which a test can step in.
        return real_read(self, data, on_page, outdated)

    Reader.read = read
