"""The extraction job: list, leave out what is done, extract the rest, commit."""

import logging
import time
from collections.abc import Callable
from functools import partial

from pipeline.batch.backlog import Backlog
from pipeline.batch.committer import Commit, Committer
from pipeline.batch.extract_step import ExtractStep
from pipeline.batch.pending import pending
from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.sources import Source
from pipeline.batch.steps import MOST_WITHOUT_RAY, Step, open_pool
from pipeline.batch.summary import Summary
from pipeline.batch.tally import Tally
from pipeline.core.progress import Progress
from pipeline.extraction.invoices.required import Requirements
from pipeline.models.folder import require_trained
from pipeline.storage.carrying import Carrier
from pipeline.storage.lease import Lease
from pipeline.storage.models import load_model, model_store
from pipeline.storage.parcels import delete_parcels
from pipeline.storage.parties import remember_parties
from pipeline.storage.result_writer import ResultWriter
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore, open_texts
from pipeline.storage.vendor_lists import count_listed, read_vendors

_log = logging.getLogger(__name__)


def run_extraction(
    settings: ExtractionSettings,
    address: str | None = None,
    progress: Progress | None = None,
    on_wait: Callable[[str], None] | None = None,
) -> Summary:
    """See `pipeline.extract`."""
    dest = open_store(settings.out)
    source = Source(settings.source, dest)
    next(source.documents())  # An empty SOURCE is refused before DEST is made.
    vendors = read_vendors(settings.vendors) if settings.vendors else None
    model = load_model(settings.model).for_serving()
    require_trained(model)
    Requirements(model.manifest, settings.require)  # Refuses an unknown name.
    if settings.triton is not None:
        from pipeline.serving.triton.admission import await_model, require_agreement

        await_model(settings.triton, model, model_store(settings.model), on_wait)
    given_text = open_texts(settings.text) if settings.text else None
    earlier = given_text.dest if isinstance(given_text, TextStore) else None
    summary, unlisted = Summary(dest.uri), Summary(dest.uri)  # The listing counts in a thread of its own.
    _log.info("Extracting %s into %s with model %s.", settings.source, dest.uri, model.version)
    with Lease(dest, on_wait) as lease:
        started = time.monotonic()
        delete_parcels(dest)
        carrier = Carrier(earlier, dest, model.fields) if earlier else None
        writer = ResultWriter(dest, lease, model.fields, carrier)
        parties = remember_parties(dest, settings.company, vendors, earlier)
        settings = settings.model_copy(update={"company": parties.company})
        make_step = partial(ExtractStep, settings, source.store, dest, model, given_text)
        with Backlog(pending(source, writer, unlisted, settings.retry_failed)) as backlog:
            if backlog.exceeds(0):
                if settings.triton is not None:
                    require_agreement(settings.triton, model)
                work_off(
                    backlog,
                    make_step,
                    writer,
                    Tally(writer, source.store, summary),
                    address,
                    settings.gpu_share,
                    progress,
                )
        writer.save_index()
        if backlog.total:
            delete_parcels(dest)  # Of blocks that were done twice.
    summary.add_listing(unlisted)
    summary.listed = count_listed(vendors) if vendors else {}
    if carrier:
        summary.decisions_carried, summary.decisions_left = carrier.carried, carrier.left
    summary.seconds = time.monotonic() - started
    return summary


def work_off(
    backlog: Backlog,
    make_step: Callable[[], Step],
    writer: ResultWriter,
    commit: Commit,
    address: str | None,
    gpu_share: float,
    progress: Progress | None,
) -> None:
    backlog.exceeds(MOST_WITHOUT_RAY)  # A small run knows its total from the start.
    if progress:
        progress(0, backlog.total)
    with (
        open_pool(make_step, backlog, address, gpu_share) as pool,
        Committer(writer, commit, pool.call) as committer,
    ):
        for outcomes in pool.outcomes:
            committer.add(outcomes)
            if progress:
                progress(backlog.finished, backlog.total)
