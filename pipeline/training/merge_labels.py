"""Joins the labels that a model was trained on with what label files and a DEST's reviewers have added since."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder, Field, FieldType, Mode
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
        labelled = (record for record in self._records.values() if record.imported or record.reviewed)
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
        for sha256 in said.split:
            self._records.pop((sha256, None), None)
        for line in said.not_invoices:
            self._records.pop(self._record(line.sha256, line.pages, line.document).key)

    def _read_results(self, dest: str) -> None:
        with open_current(dest) as current:
            rows = current.connection.execute("""SELECT source, document, sha256, first_page, last_page,
                sha256 IN (SELECT sha256 FROM _lineages WHERE is_replaced) FROM _rows""").fetchall()
            self._verdicts = verdicts(current)
        if not rows:
            raise TcpnError(f"{dest} holds no results: run tcpn extract with --out {dest} first.")
        self._dest_fields = {field.path: field for field in current.fields}
        for source, document, sha256, first, last, is_replaced in rows:
            if not is_replaced:
                self._contents[document_name(document)].add(sha256)
                self._by_source[document_name(source)].add(sha256)
            self.sources[sha256].append(source)
            self._whole[sha256] = first, last

    def _match(
        self, labels: list[Label], fields: Sequence[Field], columns: Sequence[str], date_order: DateOrder | None
    ) -> list[Label]:
        if not columns:
            raise TcpnError("A label names no file: add a document column, or find the files with --match-on.")
        found = {name: self.texts.find(name, min(contents)) for name, contents in self._contents.items()}
        texts = {name: stored.decode() for name, stored in found.items() if stored}
        labels, unmatched = match_labels(labels, texts, columns, fields, date_order)
        self.unused += map(str, unmatched)
        return labels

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
