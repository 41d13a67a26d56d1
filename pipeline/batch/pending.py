"""Which documents of a SOURCE a DEST does not hold yet."""

from collections.abc import Iterator

from pipeline.batch.backlog import Listed
from pipeline.batch.sources import Source, printable
from pipeline.batch.summary import Summary
from pipeline.storage.index import Index


def pending(source: Source, index: Index, counts: Summary, retry_failed: bool) -> Iterator[Listed]:
    """Streams what is to do and counts the rest. Nothing is downloaded: workers tell if a touched file has changed."""
    for file in source.documents():
        name = printable(source.store.locate(file.key))
        done = index.contents(name)
        if done and index.has_version(name, file.version):
            counts.skipped += 1
        elif not retry_failed and index.has_failed(name, file.version):
            counts.failed_before += 1
        else:
            yield Listed(file.key, file.size, file.version, done)
    counts.not_documents = source.others
