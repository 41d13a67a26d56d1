"""Joins the labels that a model was trained on with what label files, e-invoices and reviewers have added since."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder, Field, FieldType, Mode
from pipeline.core.text import DocumentText
from pipeline.extraction.exact.e_invoices import is_bare
from pipeline.labels.field_settings import FieldSettings, resolve_fields, with_blanks_absent
from pipeline.labels.label import Label, document_name
from pipeline.labels.matching import match_labels
from pipeline.labels.targets import LabelReader
from pipeline.storage import decisions
from pipeline.storage.current import open_current
from pipeline.storage.standing import verdicts
from pipeline.storage.store import open_store
from pipeline.storage.texts import TextStore
from pipeline.training.records import Cell, LabelRecord, Number, Values, settled
from pipeline.training.xml_labels import xml_contents, xml_labels

Pages = tuple[int, int]


class LabelMerger:
    """Merges labels from several sources. Later additions win, field by field."""

    def __init__(self, dest: str, old: Iterable[LabelRecord], fields: Sequence[Field]) -> None:
        self._dest = open_store(dest)
        self.texts = TextStore(self._dest)
        self._records = {record.key: record.model_copy(deep=True) for record in old}
        self._contents: dict[str, set[str]] = defaultdict(set)
        self._by_source: dict[str, set[str]] = defaultdict(set)
        self.sources: dict[str, list[str]] = defaultdict(list)
        """By sha256, the files that had this content when they were extracted."""
        self._whole: dict[str, Pages] = {}
        self._ranges: dict[str, list[Pages]] = defaultdict(list)
        """Of the files that are cut or split."""
        self._trained_on = {sha256 for sha256, _ in self._records}
        self._dest_fields: dict[str, Field] = {}
        self.fields = {field.path: field for field in fields}
        """Those given, which keep their types, and the new ones that labels speak of."""
        self.modes: dict[str, Mode] = {}
        """Those that a settings file fixes."""
        self.unused: list[str] = []
        """A sentence for each label that has no document."""
        self._read_results(dest)

    @property
    def records(self) -> list[LabelRecord]:
        labelled = (record for record in self._records.values() if record.values and not self._is_bare_xml(record))
        return sorted(labelled, key=lambda record: (record.sha256, record.pages or (0, 0)))

    def add_file(
        self, labels: list[Label], settings: FieldSettings, match_on: Sequence[str], date_order: DateOrder | None
    ) -> None:
        inferred, fixed = resolve_fields(labels, settings, list(self.fields.values()))
        labels = with_blanks_absent(labels, settings.optional)
        self.modes.update((field.path, field.mode) for field in inferred if field.path in fixed)
        fields = [self.fields.setdefault(f.path, self._dest_fields.get(f.path, f)) for f in inferred]
        reader = LabelReader(labels, fields, date_order)
        if any(label.document is None for label in labels):
            labels = self._match(labels, fields, match_on, date_order)
        for label in labels:
            contents = self._contents.get(label.document or "") or self._by_source.get(label.document or "", set())
            where = f"Row {label.row}, {label.document}"
            if len(contents) != 1:
                cause = "several different files had this name" if contents else "it has not been extracted"
                self.unused.append(f"{where}: not usable, as {cause}.")
            elif label.pages and label.pages[1] > self._whole[min(contents)][1]:
                self.unused.append(f"{where}: the file has no page {label.pages[1]}.")
            else:
                self._record(min(contents), label.pages, label.document or "").imported |= settled(
                    label, fields, reader
                )

    def add_reviews(self) -> None:
        """What a DEST's reviewers now say about a file replaces all that reviewers said before, undos included."""
        said = self._verdicts
        for record in self._records.values():
            if record.sha256 in said.reviewed:
                record.reviewed = {}
        for line in said.values:
            self._record(line.sha256, line.pages, line.document).reviewed |= self._values(line.cells)
        for sha256 in said.split & self._ranges.keys():
            self._records.pop((sha256, None), None)
        for line in said.not_invoices:
            self._records.pop(self._record(line.sha256, line.pages, line.document).key)

    def _read_results(self, dest: str) -> None:
        with open_current(dest) as current:
            rows = current.connection.execute("""SELECT source, document, sha256, first_page, last_page,
                sha256 IN (SELECT sha256 FROM _lineages WHERE is_replaced) FROM _rows""").fetchall()
            self._verdicts = verdicts(current)
            parts = "SELECT sha256, first_page, last_page FROM _ranges WHERE is_part ORDER BY ALL"
            for sha256, first, last in current.connection.execute(parts).fetchall():
                self._ranges[sha256].append((first, last))
            self._with_xml = xml_contents(current)
            known = [record.sha256 for record in self._records.values() if record.stated]
            for record in xml_labels(current, list(self.fields.values()), known):
                self._records.setdefault(record.key, record).stated = record.stated
        if not rows:
            raise TcpnError(f"{dest} holds no results: run tcpn extract with --out {dest} first.")
        self._dest_fields = {field.path: field for field in current.fields}
        for source, document, sha256, first, last, is_replaced in rows:
            if not is_replaced:
                self._contents[document_name(document)].add(sha256)
                self._by_source[document_name(source)].add(sha256)
            self.sources[sha256].append(source)
            self._whole[sha256] = first, last

    def _is_bare_xml(self, record: LabelRecord) -> bool:
        """It has no pages of its own to learn from."""
        if record.sha256 not in self._with_xml or record.sha256 in self._trained_on:
            return False
        stored = self.texts.find(record.document, record.sha256)
        return stored is None or is_bare(stored.decode())

    def _match(
        self, labels: list[Label], fields: Sequence[Field], columns: Sequence[str], date_order: DateOrder | None
    ) -> list[Label]:
        if not columns:
            raise TcpnError("A label names no file: add a document column, or find the files with --match-on.")
        texts: dict[str, DocumentText] = {}
        parts: dict[str, tuple[str, Pages]] = {}
        for name, contents in self._contents.items():
            if stored := self.texts.find(name, sha256 := min(contents)):
                text = stored.decode()
                own = {f"{name}, pages {first}-{last}": (first, last) for first, last in self._ranges.get(sha256, ())}
                texts |= {part: text.part(*pages) for part, pages in own.items()} or {name: text}
                parts |= {part: (name, pages) for part, pages in own.items()}
        labels, unmatched = match_labels(labels, texts, columns, fields, date_order)
        self.unused += map(str, unmatched)
        return [
            replace(label, document=part[0], pages=part[1]) if (part := parts.get(label.document or "")) else label
            for label in labels
        ]

    def _record(self, sha256: str, pages: Pages | None, document: str) -> LabelRecord:
        record = LabelRecord(
            sha256=sha256, pages=None if pages == self._whole.get(sha256) else pages, document=document
        )
        return self._records.setdefault(record.key, record)

    def _values(self, cells: decisions.Cells) -> Values:
        groups = {field.group for field in self._dest_fields.values()}
        values: Values = {}
        for name, cell in cells.items():
            if isinstance(cell, list) or (cell is None and name in groups):
                values[name] = [self._row(name, row) for row in cell or ()]
            else:
                values |= self._row(None, {name: cell})
        return values

    def _row(self, group: str | None, row: Mapping[str, decisions.Cell | None]) -> dict[str, Cell]:
        cells: dict[str, Cell] = {}
        for name, cell in row.items():
            field = Field(name, FieldType.TEXT, group=group)
            field = self.fields.setdefault(field.path, self._dest_fields.get(field.path, field))
            if cell and field.type is FieldType.AMOUNT:
                cells[name] = Number(number=f"{Decimal(str(cell.value)).normalize():f}")
            else:
                cells[name] = str(cell.value) if cell else None
        return cells
