"""What the model last read in the documents that labels name, whatever reviewers have made of it since."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import duckdb

from pipeline.core.errors import TcpnError
from pipeline.core.fields import Extraction, Field
from pipeline.labels.label import Label, document_name
from pipeline.storage.current import open_inputs
from pipeline.storage.decisions import Pages
from pipeline.storage.originals import label_names
from pipeline.storage.results import DOCUMENTS, stored_extraction
from pipeline.storage.view_sql import define, literal
from pipeline.storage.view_tables import connect

_FILES = "SELECT source, document, sha256 FROM _stored WHERE NOT is_revision AND first_page = 1"
_FILE_NAME = r"parse_filename(nfc_normalize(document), 'both_slash')"


class Readings:
    def __init__(self, connection: duckdb.DuckDBPyConnection, fields: list[Field]) -> None:
        self._connection = connection
        self.fields = fields

    def names(self) -> dict[str, str]:
        """The content of every file, by its name in labels."""
        return label_names(self._connection.execute(f"{_FILES} ORDER BY extracted_at, stored_id").fetchall())

    def first_name(self) -> str:
        return str(self._connection.execute("SELECT coalesce(min(document), 'none') FROM _stored").fetchall()[0][0])

    def of(self, labels: Sequence[Label]) -> tuple[dict[str, Extraction], list[Label]]:
        """The extractions by name, and the labels, of which those for a row of a cut file are named by its pages."""
        wanted = sorted({posixpath.basename(label.document or "") for label in labels})
        sql = f"{_FILES} AND {_FILE_NAME} IN (SELECT unnest(?::VARCHAR[])) ORDER BY extracted_at, stored_id"
        files = label_names(self._connection.execute(sql, [wanted]).fetchall(), with_shared=True)
        contents = {document_name(name): sha256 for name, sha256 in files.items()}
        rows = self._latest({contents[label.document] for label in labels if label.document in contents})
        extractions, named = {}, []
        for label in labels:
            if parts := rows.get(contents.get(label.document or "", "")):
                pages = label.pages if label.pages in parts else min(parts)
                if len(parts) > 1 and label.pages == pages:
                    label = replace(label, document=f"{label.document}, p. {pages[0]}-{pages[1]}")
                extractions[label.document or ""] = parts[pages]
            named.append(label)
        return extractions, named

    def _latest(self, contents: set[str]) -> dict[str, dict[Pages, Extraction]]:
        sql = f"""SELECT sha256, first_page, last_page, review_reasons, fields, pairs FROM _stored
            WHERE sha256 IN ({", ".join(map(literal, ["", *contents]))})
            QUALIFY rank() OVER (PARTITION BY sha256 ORDER BY extracted_at DESC, source) = 1"""
        rows: dict[str, dict[Pages, Extraction]] = defaultdict(dict)
        for row in self._connection.sql(sql).to_arrow_table().to_pylist():
            rows[row["sha256"]][row["first_page"], row["last_page"]] = stored_extraction(row, self.fields)
        return rows


@contextmanager
def open_readings(dest: str) -> Iterator[Readings]:
    """It needs the stored rows alone, so no document is compared with another."""
    with open_inputs(dest) as inputs, connect(inputs) as connection:
        if not inputs.snapshot.paths(DOCUMENTS):
            raise TcpnError(f"{dest} holds no results: run tcpn extract with --out {dest} first.")
        define(connection, {"_stored": inputs.in_order().stored()})
        yield Readings(connection, inputs.fields)
