"""The extraction job: list, leave out what is done, extract the rest, commit."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice

from pipeline.batch.committer import Committer
from pipeline.batch.extract_step import ExtractStep
from pipeline.batch.pending import pending
from pipeline.batch.pool import run_step
from pipeline.batch.sources import Source
from pipeline.batch.summary import Summary
from pipeline.batch.text_step import Gone
from pipeline.cluster.session import ray_session
from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder
from pipeline.core.progress import Progress
from pipeline.files.base import FileInfo
from pipeline.ocr.settings import OcrSettings
from pipeline.serving.proposers import require_trained
from pipeline.storage.carrying import Carrier
from pipeline.storage.lease import Lease
from pipeline.storage.models import load_model, model_store
from pipeline.storage.result_writer import ResultWriter
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore, open_texts

WAVE = 200_000
"""The driver holds the names of at most this many documents at once."""


def run_extraction(
    location: str,
    out: str,
    *,
    model: str | None,
    text: str | None,
    date_order: DateOrder | None,
    retry_failed: bool,
    triton: str | None,
    address: str | None,
    ocr: OcrSettings,
    progress: Progress | None,
    on_wait: Callable[[str], None] | None,
) -> Summary:
    """See `pipeline.extract`."""
    dest = open_store(out)
    source = Source(location, dest)
    next(source.documents())  # An empty SOURCE is refused before DEST is made.
    loaded = load_model(model).for_serving()
    require_trained(loaded)
    if triton is not None:
        from pipeline.serving.triton.admission import await_model, require_agreement

        await_model(triton, loaded, model_store(model), on_wait)
    known = open_texts(text) if text else None
    make_step = partial(ExtractStep, source.store, dest, loaded, known, date_order, triton, ocr)
    summary = Summary(dest.uri)
    with Lease(dest, on_wait) as lease, ExitStack() as ray:
        started = time.monotonic()
        carrier = Carrier(open_store(text), dest, loaded.fields) if text and isinstance(known, TextStore) else None
        ledger = ResultWriter(dest, lease, loaded.fields, carrier)
        todo = pending(source, ledger.index, summary, retry_failed)
        finished = total = 0
        while wave := list(islice(todo, WAVE)):
            if triton is not None:
                require_agreement(triton, loaded)
            total += len(wave)
            if progress:
                progress(finished, total)
            if len(wave) > 1:
                ray.enter_context(ray_session(address))
            outcomes = run_step(make_step, wave, address, ocr.gpu_share)
            with closing(outcomes), Committer(ledger, summary) as committer:
                for outcome in outcomes:
                    if isinstance(outcome, Gone):
                        _confirm_gone(source, outcome.entry)
                        summary.gone += 1
                    else:
                        committer.add(outcome)
                    finished = min(finished + 1, total)
                    if progress:
                        progress(finished, total)
            ledger.save_index()
        ledger.save_index()
    if carrier:
        summary.decisions_carried, summary.decisions_left = carrier.carried, carrier.left
    summary.seconds = time.monotonic() - started
    return summary


def _confirm_gone(source: Source, entry: FileInfo) -> None:
    if source.store.stat(entry.key) == entry:
        raise TcpnError(f"Ray's workers cannot see {source.store.locate(entry.key)}: use S3 or a folder on every node.")
