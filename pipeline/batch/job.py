"""The extraction job: list, leave out what is done, extract the rest, commit. Then redo and publish, if asked to."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from pipeline.batch.backlog import Backlog, Listed
from pipeline.batch.committer import Commit, Committer
from pipeline.batch.extract_step import ExtractStep
from pipeline.batch.pending import pending
from pipeline.batch.redo_plan import due_for_redo
from pipeline.batch.redo_step import RedoStep, commit_redone
from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.sources import Source
from pipeline.batch.steps import MOST_WITHOUT_RAY, Step, open_pool
from pipeline.batch.summary import Summary
from pipeline.batch.tally import Tally
from pipeline.core.progress import Progress
from pipeline.extraction.invoices.required import Requirements
from pipeline.files.base import Store
from pipeline.models.folder import Model, require_trained
from pipeline.storage.carrying import Carrier
from pipeline.storage.lease import Lease
from pipeline.storage.models import load_model, model_store
from pipeline.storage.parcels import delete_parcels
from pipeline.storage.parties import remember_parties
from pipeline.storage.result_writer import ResultWriter
from pipeline.storage.results import DOCUMENTS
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
    source = Source(settings.source, dest, may_be_empty=_has_other_work(settings, dest))
    next(source.documents(), None)  # An empty SOURCE is refused before DEST is made.
    vendors = read_vendors(settings.vendors) if settings.vendors else None
    model = load_model(settings.model).for_serving()
    require_trained(model)
    Requirements(model.manifest, settings.require)  # Refuses an unknown name.
    if settings.triton is not None:
        from pipeline.serving.triton.admission import await_model

        await_model(settings.triton, model, model_store(settings.model), on_wait)
    given_text = open_texts(settings.text) if settings.text else None
    earlier = given_text.dest if isinstance(given_text, TextStore) else None
    summary, unlisted = Summary(dest.uri, was_redo=settings.redo), Summary(dest.uri)
    _log.info("Extracting %s into %s with model %s.", settings.source, dest.uri, model.version)
    with Lease(dest, on_wait) as lease:
        started = time.monotonic()
        delete_parcels(dest)
        carrier = Carrier(earlier, dest, model.fields) if earlier else None
        writer = ResultWriter(dest, lease, model.fields, carrier)
        parties = remember_parties(dest, settings.company, vendors, earlier)
        settings = settings.model_copy(update={"company": parties.company})
        run, index = _Run(settings, model, writer, address, progress), writer.index
        run.work_off(
            pending(source, writer, unlisted, settings.retry_failed, reopen=settings.redo),
            partial(ExtractStep, settings, source.store, dest, model, given_text, carrier.cuts() if carrier else {}),
            Tally(writer, source.store, summary),
        )
        has_other_models = bool(index.models - {model.version})
        if (settings.redo and index.models) or (settings.redo_waiting and has_other_models):
            run.work_off(
                due_for_redo(settings, source, model),
                partial(RedoStep, settings, dest, model, given_text),
                partial(commit_redone, writer, summary),
            )
            index.note_redo(model.version)
        writer.save_index()
        summary.seconds = time.monotonic() - started
        summary.published = _publish(settings)
    summary.add_listing(unlisted)
    summary.source_is_empty = source.is_empty
    summary.can_redo = has_other_models and index.redone_with != model.version
    summary.listed = count_listed(vendors) if vendors else {}
    if carrier:
        summary.decisions_carried, summary.decisions_left = carrier.carried, carrier.left
    return summary


def _has_other_work(settings: ExtractionSettings, dest: Store) -> bool:
    """Whether there is any though SOURCE is empty, as an inbox is whose files are moved on."""
    return bool((settings.redo or settings.redo_waiting or settings.publish) and next(dest.list(DOCUMENTS), None))


def _publish(settings: ExtractionSettings) -> int | None:
    """Called under the lease, so that no erasure comes between reading the view and writing its copy."""
    if settings.publish is None:
        return None
    from pipeline.storage.publishing import publish

    return publish(settings.out, settings.publish)


@dataclass(frozen=True, slots=True)
class _Run:
    settings: ExtractionSettings
    model: Model
    writer: ResultWriter
    address: str | None
    progress: Progress | None

    def work_off(self, listing: Iterator[Listed], make_step: Callable[[], Step], commit: Commit) -> None:
        progress = self.progress or (lambda *_: None)
        with Backlog(listing) as backlog:
            if not backlog.exceeds(0):
                return
            if self.settings.triton is not None:
                from pipeline.serving.triton.admission import require_agreement

                require_agreement(self.settings.triton, self.model)
            backlog.exceeds(MOST_WITHOUT_RAY)  # A small run knows its total from the start.
            progress(0, backlog.total)
            with (
                open_pool(make_step, backlog, self.address, self.settings.gpu_share) as pool,
                Committer(self.writer, commit, pool.call) as committer,
            ):
                for outcomes in pool.outcomes:
                    committer.add(outcomes)
                    progress(backlog.finished, backlog.total)
        delete_parcels(self.writer.dest)  # Of blocks that were done twice.
