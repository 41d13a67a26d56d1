"""The text of many documents at once, for training."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from pipeline.batch.pending import identify
from pipeline.batch.pool import run_step
from pipeline.batch.sources import Source, printable
from pipeline.batch.text_step import Gone, Read, TextStep
from pipeline.core.progress import Progress
from pipeline.core.text import DocumentText
from pipeline.files.base import FileInfo, Store
from pipeline.labels.label import document_name
from pipeline.storage.texts import Texts, normal_name, open_texts


def read_texts(
    source: str,
    documents: Sequence[str] | None,
    text: str | None = None,
    progress: Progress | None = None,
    pictures: bool = False,
) -> tuple[dict[str, tuple[str, DocumentText]], dict[str, str]]:
    """Each document's sha256 and text, and why the others have none, both under the names that were asked for.

    `documents` of None means all. Text comes from `text` where it is there; only the rest is read, in Ray actors.
    """
    files = Source(source)
    listed = {normal_name(printable(entry.key)): entry for entry in files.documents()}
    names = list(listed if documents is None else dict.fromkeys(documents))
    listed |= {document_name(printable(files.store.locate(entry.key))): entry for entry in listed.values()}
    wanted = list(dict.fromkeys(listed[name] for name in map(normal_name, names) if name in listed))
    outcomes = _read(files.store, wanted, open_texts(text) if text else None, progress, pictures)
    texts, failures = {}, {}
    for name in names:
        entry = listed.get(normal_name(name))
        outcome = outcomes[normal_name(printable(entry.key))] if entry else f"There is no such document in {source}."
        if isinstance(outcome, Read):
            texts[name] = outcome.sha256, outcome.text.decode()
        else:
            failures[name] = outcome
    return texts, failures


def _read(
    store: Store, entries: list[FileInfo], known: Texts | None, progress: Progress | None, pictures: bool
) -> dict[str, Read | str]:
    outcomes: dict[str, Read | str] = {}

    def note(document: str, outcome: Read | str) -> None:
        outcomes[normal_name(printable(document))] = outcome
        if progress:
            progress(len(outcomes), len(entries))

    if known:
        with ThreadPoolExecutor(4) as threads:
            for read in filter(None, threads.map(partial(_look_up, store, known), entries)):
                if not (read.text.is_outdated or (pictures and read.text.decode().lacks_pictures)):
                    note(read.entry.key, read)
    if progress:
        progress(len(outcomes), len(entries))
    rest = [entry for entry in entries if normal_name(printable(entry.key)) not in outcomes]
    with closing(run_step(partial(TextStep, store, known, pictures=pictures), rest)) as results:
        for result in results:
            if isinstance(result, Read):
                note(result.entry.key, result)
            elif isinstance(result, Gone):
                note(result.entry.key, "The file was deleted while the others were being read.")
            else:
                note(result.document, result.message)
    return outcomes


def _look_up(store: Store, known: Texts, entry: FileInfo) -> Read | None:
    identity = identify(store, entry)
    text = identity and known.find(entry.key, identity[0])
    return Read(entry, identity[0], text) if identity and text else None
