"""Which finished documents are to be read again."""

from collections.abc import Iterator

from pydantic import BaseModel

from pipeline.batch.backlog import Listed
from pipeline.batch.row_maker import Names
from pipeline.batch.settings import ExtractionSettings
from pipeline.batch.sources import Source, printable
from pipeline.models.folder import Model
from pipeline.ocr.settings import SUCCESSORS
from pipeline.storage.carrying import are_whole
from pipeline.storage.results import Options
from pipeline.storage.texts import GIVEN

_MOST_COPIES = 5
_SQL = f"""
WITH due AS (
    SELECT sha256, bool_or(is_changed) AS is_changed, any_value(reader) AS reader, any_value(options) AS options
    FROM (
        SELECT sha256, reader, options, model <> $model OR ($all AND (
                coalesce($order IS NOT NULL AND $order IS DISTINCT FROM options.date_order, false)
                OR coalesce($require IS NOT NULL AND $require IS DISTINCT FROM options.require, false))) AS is_changed
        FROM _states WHERE NOT is_confirmed AND ($all OR needs_review))
    WHERE is_changed OR ($all AND NOT coalesce(list_contains($readers, reader), false))
    GROUP BY sha256
), copies AS (
    SELECT sha256, list_distinct(max_by(source, extracted_at, {_MOST_COPIES})) AS sources,
        arg_min((source, document, source_version, sha256, container), extracted_at) AS names
    FROM documents SEMI JOIN due USING (sha256) WHERE starts_with(source || '/', $under) GROUP BY sha256
), decided AS (
    SELECT sha256, list([first_page, last_page] ORDER BY first_page) AS pages FROM _ranges
    SEMI JOIN (FROM decisions WHERE source IS NULL) USING (sha256) GROUP BY sha256
)
SELECT names[1] AS source, names[2] AS document, names[3] AS source_version, sha256, names[5] AS container,
    sources, is_changed, reader, options, pages
FROM due JOIN copies USING (sha256) LEFT JOIN decided USING (sha256) ORDER BY source
"""


class Redo(BaseModel):
    """One content. Its new reading serves all its copies."""

    names: Names
    sources: list[str]
    """Where the file may still be."""
    is_changed: bool
    """Whether the model or an option is. If not, only newer text is worth a new reading."""
    reader: str | None
    options: Options
    pages: list[tuple[int, int]] | None
    """Reviewers' decisions name their rows by pages, so a file that has any keeps its cuts."""


def due_for_redo(settings: ExtractionSettings, source: Source, model: Model) -> Iterator[Listed]:
    """The contents from SOURCE, whether or not they are still there, that have a row which is not confirmed.

    Each keeps the options that it was read with, except those that this run gives.
    """
    from pipeline.storage.current import open_current  # DuckDB is slow to import.

    parameters = {
        "model": model.version,
        "all": settings.redo,
        "order": settings.date_order,
        "require": settings.require,
        "readers": [GIVEN, *(reader for reader in settings.ocr_settings.as_good if reader not in SUCCESSORS)],
        "under": printable(source.store.locate(f"{source.file.key}/" if source.file else "")),
    }
    with open_current(settings.out) as current:
        due = current.connection.sql(_SQL, params=parameters).to_arrow_table()
    known = {name for field in model.fields for name in (field.path, field.group)}
    for row in (row for batch in due.to_batches(1000) for row in batch.to_pylist()):
        earlier, pages = Options(**row["options"] or {}), row["pages"]
        require = settings.require or [name for name in earlier.require or () if name in known] or None
        redo = Redo.model_validate(
            row
            | {
                "names": [row[name] for name in Names._fields],
                "options": Options(settings.date_order or earlier.date_order, require),
                "pages": pages if pages and are_whole(pages) else None,
            }
        )
        yield Listed(row["document"], 0, row["source_version"], redo=redo.model_dump_json())
