"""What a label's text means, judged with the rest of its column."""

import unicodedata
from collections.abc import Sequence

from pipeline.core.fields import DateOrder, Field, FieldType, Value
from pipeline.labels.label import Label
from pipeline.labels.rows import PlainNumber
from pipeline.values.conventions import Conventions, choose_order, decimal_mark_of
from pipeline.values.dates import date_readings
from pipeline.values.parsing import likely_values

_STRAY_SHARE = 0.1


class LabelReader:
    """Reads labels as values. A column that cannot tell follows the others of its type, then `date_order`."""

    def __init__(self, labels: Sequence[Label], fields: Sequence[Field], date_order: DateOrder | None = None) -> None:
        self._conventions: dict[str, Conventions] = {}
        for type in (FieldType.DATE, FieldType.AMOUNT):
            columns = {f.path: [text for label in labels for text in label.texts(f)] for f in fields if f.type is type}
            shared = _infer(
                type, [text for column in columns.values() for text in column], Conventions(None, date_order)
            )
            self._conventions |= {path: _infer(type, column, shared) for path, column in columns.items()}

    def conventions(self, field: Field) -> Conventions:
        """How the field's column is written."""
        return self._conventions.get(field.path, Conventions())

    def values(self, field: Field, text: str) -> frozenset[Value]:
        """Several where the column cannot tell, none where the text does not parse. Comparable with `readings`."""
        conventions = Conventions(decimal_mark=".") if isinstance(text, PlainNumber) else self.conventions(field)
        return likely_values(field.type, _narrowed(text) if field.type is FieldType.CURRENCY else text, conventions)


def _narrowed(text: str) -> str:
    """Full-width letters, as East Asian keyboards type them, become plain ones."""
    return unicodedata.normalize("NFKC", text)


def _infer(type: FieldType, column: list[str], fallback: Conventions) -> Conventions:
    if type is FieldType.DATE:
        return Conventions(date_order=_column_order(column, fallback.date_order))
    typed = (text for text in column if not isinstance(text, PlainNumber))
    return Conventions(decimal_mark=decimal_mark_of(typed) or fallback.decimal_mark)


def _column_order(column: list[str], fallback: DateOrder | None) -> DateOrder | None:
    """A few stray dates do not unsettle a column. One that mixes orders freely has none."""
    dates = [found for found in map(date_readings, set(column)) if found and None not in found]
    misfits = {order: sum(order not in found for found in dates) for order in DateOrder}
    strays = _STRAY_SHARE * max(misfits[DateOrder.DMY], misfits[DateOrder.MDY])
    return choose_order({order for order, count in misfits.items() if count <= strays}, fallback)
