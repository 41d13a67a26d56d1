"""Which documents of a SOURCE a DEST does not hold yet."""

from collections.abc import Iterator
from datetime import UTC, datetime

from pipeline.batch.backlog import Listed
from pipeline.batch.sources import Source, printable
from pipeline.batch.summary import Summary
from pipeline.documents.skips import SYSTEM_FILE
from pipeline.files.base import FileInfo
from pipeline.storage.result_writer import ResultWriter
from pipeline.storage.results import Failure

_SKIPS_PER_FILE = 10_000


def pending(
    source: Source, writer: ResultWriter, counts: Summary, retry_failed: bool, reopen: bool = False
) -> Iterator[Listed]:
    """Streams what is to do, records the files of other kinds, and counts the rest.

    Nothing is downloaded: workers tell if a touched file has changed. With `reopen`, finished PDFs are listed too if
    they have never been searched for attachments.
    """
    index, skips = writer.index, list[Failure]()

    def skip(file: FileInfo, reason: str, message: str) -> None:
        name = printable(source.store.locate(file.key))
        if index.is_listed(name):
            counts.skipped_before += reason != SYSTEM_FILE
        else:
            skips.append(Failure(name, printable(file.key), file.version, reason, message, datetime.now(UTC)))
        if len(skips) >= _SKIPS_PER_FILE:
            commit()

    def commit() -> None:
        counts.count_skips(writer.commit_skips(skips))
        skips.clear()

    for file in source.documents(skip):
        name = printable(source.store.locate(file.key))
        if index.has_version(name, file.version) and not (reopen and index.may_hide_attachments(name, file.version)):
            counts.skipped += 1
        elif index.was_skipped(name, file.version):
            counts.skipped_before += 1
        elif not retry_failed and index.has_failed(name, file.version):
            counts.failed_before += 1
        else:
            yield Listed(file.key, file.size, file.version, index.contents(name) + index.inside(name))
    commit()
    counts.not_documents = source.others
